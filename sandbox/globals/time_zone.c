/* The calendar, and the commonest time zones. A zone has only the rule that it follows today, so it
 * is refused for a date before the year in which that rule began. */
#include <math.h>

#include "intl.h"

#define DAY_MS 86400000.0
#define MINUTE_MS 60000.0

enum { LAST = 5, ALWAYS = INT32_MIN };

/* The clocks change on a Sunday. */
struct change {
    uint8_t month;
    uint8_t week; /* From 1, or LAST. */
    uint8_t hour; /* In standard time, unless it is UTC. */
};

struct summer {
    struct change begins, ends;
    bool is_utc;
};

static const struct summer america = {{2, 2, 2}, {10, 1, 1}, false};
static const struct summer europe = {{2, LAST, 1}, {9, LAST, 1}, true};
static const struct summer australia = {{9, 1, 2}, {3, 1, 2}, false};
static const struct summer new_zealand = {{8, LAST, 2}, {3, 1, 2}, false};

struct zone_group {
    /* A name that begins with `=` is another for the last one that does not. */
    const char *names;
    int offset_minutes;
    int first_year;
    const struct summer *summer;
    /* Standard and summer, short and then long. Without a short one, the offset is shown. */
    const char *labels;
};

#define NORTH_AMERICAN(initial, region) \
    initial "ST|" initial "DT|" region " Standard Time|" region " Daylight Time"

static const struct zone_group groups[] = {
    {"UTC|=Etc/UTC|=GMT|=Etc/GMT", 0, ALWAYS, NULL, "UTC||Coordinated Universal Time"},
    {"+00:00|=-00:00", 0, 1970, NULL, "GMT||Greenwich Mean Time"},
    {"Pacific/Honolulu", -600, 1970, NULL, "HST"},
    {"America/Anchorage", -540, 2007, &america, NORTH_AMERICAN("AK", "Alaska")},
    {"America/Los_Angeles|=US/Pacific", -480, 2007, &america, NORTH_AMERICAN("P", "Pacific")},
    {"America/Phoenix", -420, 1970, NULL, NORTH_AMERICAN("M", "Mountain")},
    {"America/Denver|=US/Mountain", -420, 2007, &america, NORTH_AMERICAN("M", "Mountain")},
    {"America/Mexico_City", -360, 2023, NULL, NORTH_AMERICAN("C", "Central")},
    {"America/Chicago|=US/Central", -360, 2007, &america, NORTH_AMERICAN("C", "Central")},
    {"America/New_York|=US/Eastern|America/Toronto|America/Detroit", -300, 2007, &america,
     NORTH_AMERICAN("E", "Eastern")},
    {"America/Bogota|America/Lima", -300, 1995, NULL, ""},
    {"America/Sao_Paulo|America/Buenos_Aires|=America/Argentina/Buenos_Aires", -180, 2020, NULL,
     ""},
    {"Europe/London|Europe/Dublin", 0, 1996, &europe, "GMT"},
    {"Europe/Lisbon", 0, 1997, &europe, ""},
    {"Africa/Lagos", 60, 1970, NULL, ""},
    {"Europe/Amsterdam|Europe/Berlin|Europe/Brussels|Europe/Budapest|Europe/Copenhagen|"
     "Europe/Madrid|Europe/Oslo|Europe/Paris|Europe/Prague|Europe/Rome|Europe/Stockholm|"
     "Europe/Vienna|Europe/Warsaw|Europe/Zurich",
     60, 1996, &europe, "||Central European Standard Time|Central European Summer Time"},
    {"Africa/Johannesburg", 120, 1970, NULL, ""},
    {"Europe/Athens|Europe/Bucharest|Europe/Helsinki|Europe/Kiev|=Europe/Kyiv", 120, 1997, &europe,
     "||Eastern European Standard Time|Eastern European Summer Time"},
    {"Africa/Nairobi|Asia/Riyadh|Europe/Istanbul|Europe/Moscow", 180, 2017, NULL, ""},
    {"Asia/Dubai", 240, 1970, NULL, ""},
    {"Asia/Karachi", 300, 2010, NULL, ""},
    {"Asia/Calcutta|=Asia/Kolkata", 330, 1970, NULL, "||India Standard Time"},
    {"Asia/Dhaka", 360, 2010, NULL, ""},
    {"Asia/Bangkok|Asia/Jakarta|Asia/Saigon|=Asia/Ho_Chi_Minh", 420, 1976, NULL, ""},
    {"Asia/Hong_Kong|Asia/Kuala_Lumpur|Asia/Manila|Asia/Shanghai|Asia/Singapore|Asia/Taipei", 480,
     1992, NULL, ""},
    {"Australia/Perth", 480, 2010, NULL, ""},
    {"Asia/Seoul", 540, 1989, NULL, ""},
    {"Asia/Tokyo", 540, 1970, NULL, "||Japan Standard Time"},
    {"Australia/Adelaide", 570, 2008, &australia, ""},
    {"Australia/Brisbane", 600, 1993, NULL, ""},
    {"Australia/Melbourne|Australia/Sydney", 600, 2008, &australia, ""},
    {"Pacific/Auckland", 720, 2008, &new_zealand, ""},
};

/* The calendar */

static bool is_leap(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static int month_length(int year, int month)
{
    static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return lengths[month] + (month == 1 && is_leap(year));
}

/* Days from the epoch to the first of the month. */
static int first_day(int year, int month)
{
    int days =
        (365 * (year - 1970)) + (int)(floor((year - 1969) / 4.0) - floor((year - 1901) / 100.0) +
                                      floor((year - 1601) / 400.0));
    for (int i = 0; i < month; i++) days += month_length(year, i);
    return days;
}

static int weekday_of(int day)
{
    return ((day % 7) + 11) % 7; /* The epoch was a Thursday. */
}

struct civil_date civil_date_at(double epoch_ms)
{
    int day = (int)floor(epoch_ms / DAY_MS);
    struct civil_date date = {.year = 1971 + (int)floor(day / 365.2425),
                              .weekday = weekday_of(day)};
    while (first_day(date.year, 0) > day) date.year--;
    date.day = day - first_day(date.year, 0) + 1;
    while (date.day > month_length(date.year, date.month))
        date.day -= month_length(date.year, date.month++);
    return date;
}

/* Zones */

/* Of the form +05:30. */
static bool read_offset(struct zone *zone, struct span text)
{
    static const char least[] = "+00:00";
    static const char most[] = "-29:59";
    if (text.len != strlen(least) || text.ptr[0] == ',') return false;
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] < least[i] || text.ptr[i] > most[i]) return false;
    }
    const char *at = text.ptr;
    int minutes =
        ((at[1] - '0') * 600) + ((at[2] - '0') * 60) + ((at[4] - '0') * 10) + (at[5] - '0');
    *zone = (struct zone){.offset_minutes = *at == '-' ? -minutes : minutes};
    memcpy(zone->name, at, text.len);
    return minutes < 24 * 60;
}

bool zone_find(struct zone *zone, struct span name)
{
    for (const struct zone_group *group = groups; group < groups + countof(groups); group++) {
        struct span main_name = span_of("");
        for (struct span rest = span_of(group->names); rest.len > 0; span_skip(&rest, "|")) {
            bool is_alias = span_skip(&rest, "=");
            struct span known = span_take_until(&rest, "|");
            if (!is_alias) main_name = known;
            if (!span_is_like(known, name)) continue;
            *zone = (struct zone){.group = group, .offset_minutes = group->offset_minutes};
            memcpy(zone->name, main_name.ptr, main_name.len);
            return true;
        }
    }
    return read_offset(zone, name);
}

static double time_of(struct change change, int year)
{
    int first = first_day(year, change.month);
    int day = ((7 - weekday_of(first)) % 7) + (7 * (change.week - 1));
    if (day >= month_length(year, change.month)) day -= 7;
    return ((first + day) * DAY_MS) + (change.hour * 60 * MINUTE_MS);
}

bool zone_at(JSContext *ctx, const struct zone *zone, double epoch_ms, struct zone_moment *moment)
{
    *moment = (struct zone_moment){zone->offset_minutes, false};
    if (zone->group == NULL) return true;
    int year = civil_date_at(epoch_ms).year;
    if (year < zone->group->first_year) {
        refuse(ctx,
               "the timeZone %s before %d" NOT_AVAILABLE "use \"UTC\", or an offset such as "
               "\"-05:00\"",
               zone->name, zone->group->first_year);
        return false;
    }
    const struct summer *summer = zone->group->summer;
    if (summer == NULL) return true;
    double time = epoch_ms + (summer->is_utc ? 0 : zone->offset_minutes * MINUTE_MS);
    bool has_begun = time >= time_of(summer->begins, year);
    bool has_ended = time >= time_of(summer->ends, year);
    bool is_southern = summer->begins.month > summer->ends.month;
    moment->is_summer = is_southern ? has_begun || !has_ended : has_begun && !has_ended;
    moment->offset_minutes += moment->is_summer ? 60 : 0;
    return true;
}

bool zone_put_name(JSContext *ctx, DynBuf *out, const struct zone *zone, struct zone_moment moment,
                   enum zone_style style)
{
    struct span label = {0};
    if (zone->group != NULL && style <= ZONE_LONG)
        label = word_at(zone->group->labels, (2 * (int)style) + moment.is_summer);
    if (label.len > 0) {
        put_span(out, label);
        return true;
    }
    if (style == ZONE_LONG && zone->group != NULL) {
        refuse(ctx, "the long name of the timeZone %s" NOT_AVAILABLE "use the short one",
               zone->name);
        return false;
    }
    bool is_long = style == ZONE_LONG || style == ZONE_LONG_OFFSET;
    int minutes = moment.offset_minutes < 0 ? -moment.offset_minutes : moment.offset_minutes;
    dbuf_printf(out, is_long ? "GMT%c%02d" : "GMT%c%d", moment.offset_minutes < 0 ? '-' : '+',
                minutes / 60);
    if (is_long || minutes % 60 != 0) dbuf_printf(out, ":%02d", minutes % 60);
    return true;
}
