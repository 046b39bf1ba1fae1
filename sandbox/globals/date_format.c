/* Intl.DateTimeFormat, and the locale methods of Date. */
#include <math.h>

#include "intl.h"

#define WIDTHS "numeric|2-digit|narrow|short|long"
#define STYLES "full|long|medium|short"
#define CYCLES "h11|h12|h23|h24"

enum width { NUMERIC, TWO_DIGIT, NARROW, SHORT, LONG };
enum style { STYLE_FULL, STYLE_LONG, STYLE_MEDIUM, STYLE_SHORT };
enum cycle { H11, H12, H23, H24 };
enum field { WEEKDAY, YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, FIELD_COUNT };

static const char *const field_names[] = {"weekday", "year",   "month", "day",
                                          "hour",    "minute", "second"};

/* Which fields a method shows unless it is given some. */
enum method { OF_DATE = 1, OF_TIME = 2, OF_BOTH = 3, OF_CLASS };

struct format {
    char locale[LOCALE_BYTES];
    struct zone zone;
    /* Any of the rest may be ABSENT. */
    int widths[FIELD_COUNT];
    int fraction_digits;
    int zone_style;
    int cycle;
    int date_style, time_style;
};

static bool has(const struct format *format, enum field field)
{
    return format->widths[field] != ABSENT;
}

static bool has_date(const struct format *format)
{
    return has(format, WEEKDAY) || has(format, YEAR) || has(format, MONTH) || has(format, DAY);
}

static bool has_time(const struct format *format)
{
    return has(format, HOUR) || has(format, MINUTE) || has(format, SECOND) ||
           format->fraction_digits != ABSENT;
}

/* Options */

static void read_zone(struct options *options, struct zone *zone)
{
    JSContext *ctx = options->ctx;
    TEXT(name);
    if (zone_find(zone, option_text(options, "timeZone", &name) ? span_in(&name) : span_of("UTC")))
        return;
    refuse(ctx,
           "the timeZone \"%.*s\"" NOT_AVAILABLE "use \"UTC\", the zone of a large city such "
           "as \"America/New_York\", or an offset such as \"+05:30\"",
           SHOWN(span_in(&name)));
    options->failed = true;
}

static void read_fields(struct options *options, struct format *format)
{
    for (enum field field = WEEKDAY; field < FIELD_COUNT; field++) {
        const char *words = field == WEEKDAY ? "narrow|short|long"
                            : field == MONTH ? WIDTHS
                                             : "numeric|2-digit";
        int width = option_choice(options, field_names[field], words, ABSENT);
        format->widths[field] = field == WEEKDAY && width != ABSENT ? NARROW + width : width;
    }
    format->fraction_digits = option_number(options, "fractionalSecondDigits", 1, 3, ABSENT);
    format->zone_style = option_choice(options, "timeZoneName", ZONE_STYLES, ABSENT);
    if (format->zone_style > ZONE_LONG_OFFSET)
        options_refuse(options, "a generic timeZoneName", "use \"short\" or \"shortOffset\"");
    option_limit(options, "era", "");
    option_limit(options, "dayPeriod", "");
}

static void apply_styles(struct options *options, struct format *format, enum method method)
{
    int date = format->date_style;
    int time = format->time_style;
    if (has_date(format) || has_time(format) || format->zone_style != ABSENT)
        options_throw(options, true, "dateStyle and timeStyle cannot be mixed with single fields");
    if (method == OF_DATE ? time != ABSENT : method == OF_TIME && date != ABSENT)
        options_throw(options, true, "to show both a date and a time, use toLocaleString");
    if (date != ABSENT) {
        if (date == STYLE_FULL) format->widths[WEEKDAY] = LONG;
        format->widths[YEAR] = date == STYLE_SHORT ? TWO_DIGIT : NUMERIC;
        format->widths[MONTH] = date == STYLE_SHORT ? NUMERIC : date == STYLE_MEDIUM ? SHORT : LONG;
        format->widths[DAY] = NUMERIC;
    }
    if (time != ABSENT) {
        format->widths[HOUR] = format->widths[MINUTE] = NUMERIC;
        if (time != STYLE_SHORT) format->widths[SECOND] = NUMERIC;
        if (time <= STYLE_LONG) format->zone_style = time == STYLE_FULL ? ZONE_LONG : ZONE_SHORT;
    }
}

static void apply_defaults(struct format *format, enum method method)
{
    if ((method != OF_TIME && has_date(format)) || (method != OF_DATE && has_time(format))) return;
    /* For an hour that was not asked for, V8 heeds only whether the clock has 12 hours. */
    if (!has(format, HOUR)) format->cycle = format->cycle <= H12 ? H12 : H23;
    for (enum field field = YEAR; field < FIELD_COUNT; field++) {
        bool is_shown = field < HOUR ? method != OF_TIME : method == OF_TIME || method == OF_BOTH;
        if (is_shown) format->widths[field] = NUMERIC;
    }
}

/* For fields with a gap between them, ICU makes up text such as "2024 (day: 5)". */
static bool has_gap(const struct format *format)
{
    bool lacks_day = !has(format, DAY) && (has(format, YEAR) || has(format, MONTH));
    return (has(format, YEAR) && has(format, DAY) && !has(format, MONTH)) ||
           (has(format, WEEKDAY) && lacks_day) ||
           (has(format, HOUR) && has(format, SECOND) && !has(format, MINUTE)) ||
           (format->fraction_digits != ABSENT && !(has(format, SECOND) && has(format, MINUTE)));
}

/* English has no pattern for some widths, and uses the nearest. */
static void settle_widths(struct format *format)
{
    int *widths = format->widths;
    if (has(format, HOUR) && format->cycle >= H23) widths[HOUR] = TWO_DIGIT;
    if (has(format, MINUTE))
        widths[MINUTE] = has(format, HOUR) || has(format, SECOND) ? TWO_DIGIT : NUMERIC;
    if (has(format, SECOND)) widths[SECOND] = has(format, MINUTE) ? TWO_DIGIT : NUMERIC;
}

static struct options read_format(JSContext *ctx, int argc, JSValueConst *argv, enum method method,
                                  struct format *format)
{
    struct options opened =
        options_open(ctx, argc, argv, NULL, "build the text from toISOString or formatToParts");
    struct options *options = &opened;
    memcpy(format->locale, options->locale, LOCALE_BYTES);
    option_limit(options, "calendar", "gregory");
    option_limit(options, "numberingSystem", "latn");
    int is_twelve = option_flag(options, "hour12", ABSENT);
    format->cycle = option_choice(options, "hourCycle", CYCLES, H12);
    if (is_twelve != ABSENT) format->cycle = is_twelve ? H12 : H23;
    read_zone(options, &format->zone);
    read_fields(options, format);
    format->date_style = option_choice(options, "dateStyle", STYLES, ABSENT);
    format->time_style = option_choice(options, "timeStyle", STYLES, ABSENT);
    if (format->date_style != ABSENT || format->time_style != ABSENT) {
        apply_styles(options, format, method);
    } else {
        apply_defaults(format, method);
    }
    if (has_gap(format)) {
        options_refuse(options, "that mix of date and time fields",
                       "add the fields between them, or format each on its own");
    }
    settle_widths(format);
    return opened;
}

/* Formatting */

struct writer {
    struct parts parts;
    const struct format *format;
    int values[FIELD_COUNT];
    const char *separator; /* Goes before the next part, if there is one. */
};

static void put_part(struct writer *writer, const char *type, struct span text, const char *after)
{
    parts_add(&writer->parts, "literal", span_of(writer->separator));
    parts_add(&writer->parts, type, text);
    writer->separator = after;
}

static void put_field(struct writer *writer, enum field field, const char *after)
{
    static const char weekdays[] = "Sunday|Monday|Tuesday|Wednesday|Thursday|Friday|Saturday";
    static const char months[] = "|January|February|March|April|May|June|July|August|September|"
                                 "October|November|December";
    JSContext *ctx = writer->parts.ctx;
    int width = writer->format->widths[field];
    int value = writer->values[field];
    if (width == ABSENT) return;
    TEXT(text);
    if (width >= NARROW) {
        put_span(&text, word_at(field == MONTH ? months : weekdays, value));
        if (width != LONG) text.size = min_uint32(text.size, width == NARROW ? 1 : 3);
    } else {
        if (width == TWO_DIGIT) value %= 100;
        put_number(&text, width == TWO_DIGIT && value < 10 ? "0" : "", (uint64_t)value);
    }
    put_part(writer, field_names[field], span_in(&text), after);
}

static void put_date(struct writer *writer)
{
    const struct format *format = writer->format;
    int month = format->widths[MONTH];
    bool is_spelled = month >= NARROW;
    if (month == ABSENT) put_field(writer, DAY, " ");
    put_field(writer, WEEKDAY, ", ");
    put_field(writer, MONTH, is_spelled ? " " : "/");
    if (month != ABSENT) put_field(writer, DAY, is_spelled ? ", " : "/");
    put_field(writer, YEAR, "");

    if (!has_date(format)) return;
    bool is_weekday_alone = has(format, WEEKDAY) && !has(format, DAY);
    bool is_clock_time = has(format, HOUR) && (has(format, MINUTE) || format->cycle <= H12) &&
                         format->zone_style == ABSENT && format->fraction_digits == ABSENT;
    writer->separator = month == LONG ? " at " : is_weekday_alone && is_clock_time ? " " : ", ";
}

static void put_time(struct writer *writer, int hour, int milliseconds)
{
    JSContext *ctx = writer->parts.ctx;
    const struct format *format = writer->format;
    if (!has_time(format)) return;
    put_field(writer, HOUR, ":");
    put_field(writer, MINUTE, ":");
    put_field(writer, SECOND, ".");
    if (format->fraction_digits != ABSENT) {
        TEXT(digits);
        dbuf_printf(&digits, "%03d", milliseconds);
        digits.size = min_uint32(digits.size, (uint32_t)format->fraction_digits);
        put_part(writer, "fractionalSecond", span_in(&digits), "");
    }
    /* ICU has a narrow space here, which V8 replaces except in parts. */
    writer->separator = JS_IsUndefined(writer->parts.list) ? " " : "\u202F";
    if (has(format, HOUR) && format->cycle <= H12)
        put_part(writer, "dayPeriod", span_of(hour < 12 ? "AM" : "PM"), "");
    writer->separator = " ";
}

static JSValue format_time(JSContext *ctx, const struct format *format, double epoch_ms,
                           bool is_list)
{
    struct zone_moment moment;
    TEXT(zone_name);
    if (!zone_at(ctx, &format->zone, epoch_ms, &moment) ||
        (format->zone_style != ABSENT &&
         !zone_put_name(ctx, &zone_name, &format->zone, moment, format->zone_style))) {
        return JS_EXCEPTION;
    }
    double local_ms = epoch_ms + (moment.offset_minutes * 60000.0);
    struct civil_date date = civil_date_at(local_ms);
    int ms = (int)(local_ms - (floor(local_ms / 86400000) * 86400000));
    int hour = ms / 3600000;
    int hours = format->cycle <= H12 ? 12 : 24;
    bool has_zero = format->cycle == H11 || format->cycle == H23;
    struct writer writer = {
        parts_begin(ctx, is_list),
        format,
        {date.weekday, date.year > 0 ? date.year : 1 - date.year, date.month + 1, date.day,
         hour % hours == 0 && !has_zero ? hours : hour % hours, ms / 60000 % 60, ms / 1000 % 60},
        "",
    };
    put_date(&writer);
    put_time(&writer, hour, ms % 1000);
    if (zone_name.size > 0) put_part(&writer, "timeZoneName", span_in(&zone_name), "");
    return parts_end(&writer.parts);
}

NATIVE(to_locale_string)
{
    if (qjs_class_of(self) != QJS_DATE) return JS_ThrowTypeError(ctx, "`this` is not a Date");
    double epoch_ms = qjs_date_time(ctx, self);
    if (isnan(epoch_ms)) return JS_NewString(ctx, "Invalid Date");
    struct format format;
    if (read_format(ctx, argc, argv, magic, &format).failed) return JS_EXCEPTION;
    return format_time(ctx, &format, epoch_ms, false);
}

const member locale_date_methods[] = {
    METHOD("toLocaleString", 0, to_locale_string, OF_BOTH),
    METHOD("toLocaleDateString", 0, to_locale_string, OF_DATE),
    METHOD("toLocaleTimeString", 0, to_locale_string, OF_TIME),
    {0},
};

/* The class */

NATIVE(construct)
{
    struct format format;
    struct options options = read_format(ctx, argc, argv, OF_CLASS, &format);
    return intl_new(&options, CLASS_date_format, self, &format, sizeof format);
}

static JSValue format_value(JSContext *ctx, JSValueConst object, JSValueConst value, bool is_list)
{
    const struct format *format = instance_data(ctx, object, CLASS_date_format);
    double epoch_ms = clock_ms();
    if (format == NULL || (!JS_IsUndefined(value) && JS_ToFloat64(ctx, &epoch_ms, value) != 0))
        return JS_EXCEPTION;
    if (!(fabs(epoch_ms) <= 8.64e15)) return JS_ThrowRangeError(ctx, "Invalid time value");
    return format_time(ctx, format, trunc(epoch_ms), is_list);
}

BOUND(format_bound)
{
    return format_value(ctx, *owner, argv[0], false);
}

GETTER(get_format)
{
    return intl_bind(ctx, self, format_bound, 1);
}

NATIVE(format_to_parts)
{
    return format_value(ctx, self, argv[0], true);
}

NATIVE(resolved_options)
{
    const struct format *format = instance_data(ctx, self, CLASS_date_format);
    if (format == NULL) return JS_EXCEPTION;
    JSValue out = resolved_new(ctx, format->locale);
    resolved_word(ctx, out, "calendar", "gregory", 0);
    resolved_word(ctx, out, "numberingSystem", "latn", 0);
    resolved_word(ctx, out, "timeZone", format->zone.name, 0);
    if (has(format, HOUR)) {
        resolved_word(ctx, out, "hourCycle", CYCLES, format->cycle);
        put_property(ctx, out, "hour12", JS_NewBool(ctx, format->cycle <= H12));
    }
    resolved_word(ctx, out, "dateStyle", STYLES, format->date_style);
    resolved_word(ctx, out, "timeStyle", STYLES, format->time_style);
    if (format->date_style != ABSENT || format->time_style != ABSENT) return out;
    for (enum field field = WEEKDAY; field < FIELD_COUNT; field++)
        resolved_word(ctx, out, field_names[field], WIDTHS, format->widths[field]);
    resolved_number(ctx, out, "fractionalSecondDigits", format->fraction_digits);
    resolved_word(ctx, out, "timeZoneName", ZONE_STYLES, format->zone_style);
    return out;
}

static const member members[] = {
    PROTOTYPE_OF("Intl.DateTimeFormat", CLASS_date_format),
    ACCESSOR("format", get_format, NULL, 0),
    METHOD("formatToParts", 1, format_to_parts, 0),
    METHOD("resolvedOptions", 0, resolved_options, 0),
    {0},
};

const struct native_class date_format_class = {"DateTimeFormat", construct, .is_callable = true,
                                               .data_bytes = sizeof(struct format),
                                               .members = members};
