/* Date.parse. The standard defines only the ISO form, and QuickJS guesses at other text differently
 * from V8, so this reads it as V8 does. Local time is UTC. */
#include <math.h>

#include "native.h"

enum { UNSET = -1, KEPT_DIGITS = 9, MAX_OFFSET_SECONDS = INT32_MAX };
enum { HOUR, MINUTE, SECOND, MILLISECOND, CLOCK_FIELDS };

struct reading {
    struct qjs_text text;
    uint32_t at;
    bool has_number; /* Words and signs are ignored only before the first. */
    int date[3];     /* In the order written. */
    int date_count;
    int named_month; /* From 1, or 0. */
    int clock[CLOCK_FIELDS];
    int clock_count;
    int half_day; /* 0 for AM and 1 for PM. */
    int zone_sign, zone_hours, zone_minutes;
};

struct number {
    int value; /* Of its first significant digits. */
    int digits;
};

/* 0 at the end. A NUL ends the text too. */
static int unit_at(const struct reading *in, uint32_t at)
{
    if (at >= in->text.length) return 0;
    return in->text.wide ? ((const uint16_t *)in->text.units)[at]
                         : ((const uint8_t *)in->text.units)[at];
}

static int peek(const struct reading *in)
{
    return unit_at(in, in->at);
}

static bool skip(struct reading *in, int unit)
{
    if (peek(in) != unit) return false;
    in->at++;
    return true;
}

/* Unicode's line and paragraph separators count as letters. */
static bool is_space(int unit)
{
    return lre_is_space(unit) && unit != 0x2028 && unit != 0x2029;
}

static bool is_in_word(int unit)
{
    return unit >= 'A' && !is_space(unit);
}

static bool skip_letter(struct reading *in, int capital)
{
    return !is_in_word(unit_at(in, in->at + 1)) && (skip(in, capital) || skip(in, capital | 0x20));
}

/* 0 if there is none. */
static int take_sign(struct reading *in)
{
    return skip(in, '-') ? -1 : skip(in, '+');
}

static struct number take_number(struct reading *in)
{
    struct number number = {0};
    for (; is_ascii_digit(peek(in)); in->at++, number.digits++) {
        if (number.value < 100000000) number.value = (number.value * 10) + peek(in) - '0';
    }
    return number;
}

/* Takes a number only if it has this many digits and is in range. */
static bool take_field(struct reading *in, int digits, int least, int most, int *field)
{
    uint32_t start = in->at;
    struct number number = take_number(in);
    bool fits = number.digits == digits && number.value >= least && number.value <= most;
    if (fits) *field = number.value;
    if (!fits) in->at = start;
    return fits;
}

static bool take_fraction(struct reading *in, int *milliseconds)
{
    struct number number = take_number(in);
    for (int i = number.digits; i < 3; i++) number.value *= 10;
    for (int i = 3; i < number.digits && i < KEPT_DIGITS; i++) number.value /= 10;
    *milliseconds = number.value;
    return number.digits > 0;
}

/* The ISO form */

/* Takes as much of `yyyy-mm-dd` as there is. False if it breaks off. */
static bool take_iso_date(struct reading *in)
{
    int sign = take_sign(in);
    if (!take_field(in, sign == 0 ? 4 : 6, 0, 999999, &in->date[0])) return false;
    if (sign < 0 && in->date[0] == 0) return false;
    if (sign < 0) in->date[0] = -in->date[0];
    in->has_number = true;
    for (in->date_count = 1; in->date_count < 3 && skip(in, '-'); in->date_count++) {
        if (!take_field(in, 2, 1, in->date_count == 1 ? 12 : 31, &in->date[in->date_count]))
            return false;
    }
    return true;
}

static bool take_iso_zone(struct reading *in)
{
    if (skip_letter(in, 'Z')) return true;
    in->zone_sign = take_sign(in);
    if (in->zone_sign == 0) return true;
    int joined = 0;
    if (take_field(in, 4, 0, 2359, &joined)) {
        in->zone_hours = joined / 100;
        in->zone_minutes = joined % 100;
        return in->zone_minutes < 60;
    }
    return take_field(in, 2, 0, 23, &in->zone_hours) && skip(in, ':') &&
           take_field(in, 2, 0, 59, &in->zone_minutes);
}

static bool take_iso_time(struct reading *in)
{
    int *clock = in->clock;
    if (!take_field(in, 2, 0, 24, &clock[HOUR]) || !skip(in, ':') ||
        !take_field(in, 2, 0, 59, &clock[MINUTE])) {
        return false;
    }
    if (skip(in, ':')) {
        if (!take_field(in, 2, 0, 59, &clock[SECOND])) return false;
        struct reading ahead = *in;
        if (clock[HOUR] == 24 && skip(&ahead, '.') && take_number(&ahead).value > 0) return false;
        if (skip(in, '.') && !take_fraction(in, &clock[MILLISECOND])) return false;
    }
    return take_iso_zone(in) && peek(in) == 0;
}

/* Any other form. Each of these gives false if the text can be no date. */

static bool continues_clock(const struct reading *in, int value)
{
    if (in->clock_count == HOUR || in->clock_count == CLOCK_FIELDS) return false;
    return value < (in->clock_count == MILLISECOND ? 1000 : 60);
}

static bool add_to_clock(struct reading *in, int value)
{
    if (in->clock_count == CLOCK_FIELDS) return false;
    in->clock[in->clock_count++] = value;
    return true;
}

static bool read_number(struct reading *in)
{
    int value = take_number(in).value;
    in->has_number = true;
    if (skip(in, ':')) {
        if (skip(in, ':'))
            return in->clock_count == 0 && add_to_clock(in, value) && add_to_clock(in, 0);
        skip(in, '.');
        return add_to_clock(in, value);
    }
    bool has_point = skip(in, '.');
    bool is_zone_open = in->zone_hours != UNSET && in->zone_minutes == UNSET && value < 60;
    if (continues_clock(in, value) && (has_point || !is_zone_open)) {
        add_to_clock(in, value);
        if (has_point && !take_fraction(in, &value)) return false;
        if (has_point) add_to_clock(in, value);
        in->clock_count = CLOCK_FIELDS;
        struct reading ahead = *in;
        return has_point || peek(in) == 0 || is_space(peek(in)) || take_sign(&ahead) != 0 ||
               skip_letter(&ahead, 'Z');
    }
    if (is_zone_open) {
        in->zone_minutes = value;
        return true;
    }
    if (in->date_count == 3) return false;
    in->date[in->date_count++] = value;
    skip(in, '-');
    return true;
}

static bool read_word(struct reading *in)
{
    static const uint8_t hours_west[] = {0, 0, 0, 0, 4, 5, 5, 6, 6, 7, 7, 8};
    char start[4];
    struct span word = {start, 0};
    for (; is_in_word(peek(in)); in->at++) {
        if (word.len < sizeof start) start[word.len++] = peek(in) < 0x80 ? peek(in) | 0x20 : '?';
    }
    int half_day = word_index("am|pm", word);
    int zone = word_index("z|ut|utc|gmt|edt|est|cdt|cst|mdt|mst|pdt|pst", word);
    if (word.len > 3) word.len = 3;
    int month = word_index("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", word);
    if (month >= 0) {
        in->named_month = month + 1;
        skip(in, '-');
    } else if (half_day >= 0 && in->clock_count > 0) {
        in->half_day = half_day;
    } else if (zone >= 0 && in->has_number) {
        in->zone_sign = -1;
        in->zone_hours = hours_west[zone];
        in->zone_minutes = 0;
    } else {
        return !in->has_number && !is_ascii_digit(peek(in)); /* "Q3" is not March. */
    }
    return true;
}

static bool read_offset(struct reading *in)
{
    int sign = take_sign(in);
    bool follows_utc = in->zone_hours == 0 && in->zone_minutes == 0;
    if (!follows_utc && in->clock_count == 0) return !in->has_number;
    struct number number = take_number(in);
    in->zone_sign = sign;
    in->zone_hours = number.value;
    in->zone_minutes = UNSET;
    if (peek(in) == ':') return true;
    if (number.digits > 2) in->zone_hours /= 100;
    in->zone_minutes = number.digits > 2 ? number.value % 100 : 0;
    return number.digits >= 1 && number.digits <= 4;
}

/* Passes one character, or a comment in parentheses. */
static bool read_filler(struct reading *in)
{
    if (skip(in, ')')) return !in->has_number;
    int depth = 0;
    do {
        depth += (peek(in) == '(') - (peek(in) == ')');
        in->at++;
    } while (depth > 0 && peek(in) != 0);
    return true;
}

static bool read_loosely(struct reading *in)
{
    for (int unit = peek(in); unit != 0; unit = peek(in)) {
        bool (*read)(struct reading *) = read_filler;
        if (is_ascii_digit(unit)) read = read_number;
        if (is_in_word(unit)) read = read_word;
        if (unit == '+' || unit == '-') read = read_offset;
        if (!read(in)) return false;
    }
    return in->date_count > 0;
}

/* Puts the date's numbers in the order year, month, day. */
static void order_date(struct reading *in)
{
    int *date = in->date;
    bool is_year_first = date[0] < 1 || date[0] > 31;
    int year = date[0];
    if (in->named_month != 0) {
        year = date[!is_year_first];
        date[2] = date[is_year_first];
        date[1] = in->named_month;
    } else if (!is_year_first) {
        year = date[2];
        date[2] = date[1];
        date[1] = date[0];
    }
    if (year >= 0 && year < 100) year += year < 50 ? 2000 : 1900;
    date[0] = year;
}

static double time_of(struct reading *in)
{
    int *clock = in->clock;
    if (in->half_day != UNSET) {
        if (clock[HOUR] > 12) return NAN;
        clock[HOUR] = (clock[HOUR] % 12) + (12 * in->half_day);
    }
    bool is_midnight = clock[HOUR] == 24 && clock[MINUTE] + clock[SECOND] + clock[MILLISECOND] == 0;
    bool is_time =
        clock[HOUR] < 24 && clock[MINUTE] < 60 && clock[SECOND] < 60 && clock[MILLISECOND] < 1000;
    bool is_day = in->date[1] >= 1 && in->date[1] <= 12 && in->date[2] >= 1 && in->date[2] <= 31;
    uint32_t offset = in->zone_hours == UNSET ? 0 : (uint32_t)in->zone_hours * 3600; /* It wraps. */
    if (in->zone_minutes != UNSET) offset += in->zone_minutes * 60;
    if (!is_day || !(is_time || is_midnight) || offset > MAX_OFFSET_SECONDS) return NAN;
    return qjs_utc_time((double[]){in->date[0], in->date[1] - 1, in->date[2], clock[HOUR],
                                   clock[MINUTE], clock[SECOND] - ((double)in->zone_sign * offset),
                                   clock[MILLISECOND]});
}

bool date_parse(JSContext *ctx, struct qjs_text text, double *time)
{
    if (globals_of(ctx) == NULL) return false;
    struct reading in = {.text = text,
                         .date = {1, 1, 1},
                         .half_day = UNSET,
                         .zone_hours = UNSET,
                         .zone_minutes = UNSET};
    bool is_iso = take_iso_date(&in);
    bool is_valid = true;
    if (is_iso && skip_letter(&in, 'T')) {
        is_valid = take_iso_time(&in);
    } else if (!is_iso || peek(&in) != 0) {
        is_valid = read_loosely(&in);
        order_date(&in);
    }
    *time = is_valid ? time_of(&in) : NAN;
    return true;
}
