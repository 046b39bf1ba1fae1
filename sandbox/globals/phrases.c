/* The three small classes of Intl that choose English words: PluralRules, ListFormat and
 * RelativeTimeFormat. */
#include <math.h>

#include "intl.h"

#define WIDTHS "long|short|narrow"
#define INSTEAD "write the words out"

enum width { LONG, SHORT, NARROW };

static bool read_number(JSContext *ctx, JSValueConst value, struct decimal *number)
{
    double approximate = 0;
    return JS_ToFloat64(ctx, &approximate, value) == 0 &&
           decimal_read(ctx, JS_NewFloat64(ctx, approximate), number);
}

/* PluralRules */

struct plurals {
    bool is_ordinal;
    struct digits digits;
};

NATIVE(construct_plurals)
{
    struct options options = options_open(ctx, argc, argv, NULL, INSTEAD);
    struct plurals plurals = {option_choice(&options, "type", "cardinal|ordinal", 0),
                              digits_read(&options, 0, 3, false)};
    return intl_new(&options, CLASS_plural_rules, self, &plurals, sizeof plurals);
}

NATIVE(select_plural)
{
    const struct plurals *plurals = instance_data(ctx, self, CLASS_plural_rules);
    struct decimal number;
    if (plurals == NULL || !read_number(ctx, argv[0], &number)) return JS_EXCEPTION;
    int category = decimal_is_one(&number, digits_apply(&plurals->digits, &number));
    if (plurals->is_ordinal) {
        bool ends_in_ones = number.count > 0 && number.count == number.point;
        bool is_teen = number.count > 1 && number.digits[number.count - 2] == 1;
        category = ends_in_ones && !is_teen ? number.digits[number.count - 1] : 0;
    }
    return text_string(ctx, word_at("other|one|two|few", category <= 3 ? category : 0));
}

static const member plural_members[] = {
    PROTOTYPE_OF("Intl.PluralRules", CLASS_plural_rules),
    METHOD("select", 1, select_plural, 0),
    {0},
};

const struct native_class plural_rules_class = {"PluralRules", construct_plurals,
                                                .data_bytes = sizeof(struct plurals),
                                                .members = plural_members};

/* ListFormat */

struct list {
    enum { CONJUNCTION, DISJUNCTION, UNIT } type;
    enum width width;
};

NATIVE(construct_list)
{
    struct options options = options_open(ctx, argc, argv, NULL, INSTEAD);
    struct list list = {
        option_choice(&options, "type", "conjunction|disjunction|unit", CONJUNCTION),
        option_choice(&options, "style", WIDTHS, LONG)};
    return intl_new(&options, CLASS_list_format, self, &list, sizeof list);
}

static struct span separator(const struct list *list, bool is_last, bool is_pair)
{
    if (list->type == UNIT && list->width == NARROW) return span_of(" ");
    if (!is_last || list->type == UNIT || (list->type == CONJUNCTION && list->width == NARROW))
        return span_of(", ");
    const char *word = list->type == DISJUNCTION ? ", or "
                       : list->width == LONG     ? ", and "
                                                 : ", & ";
    return span_of(word + is_pair);
}

/* With `magic` set, to parts. */
NATIVE(format_list)
{
    const struct list *list = instance_data(ctx, self, CLASS_list_format);
    if (list == NULL) return JS_EXCEPTION;
    OWNED(values, JS_IsUndefined(argv[0]) ? JS_UNDEFINED : list_values(ctx, argv[0]));
    if (JS_IsException(values)) return values;
    uint32_t count = 0;
    const JSValue *items = qjs_array_elements(ctx, values, &count);
    for (uint32_t i = 0; i < count; i++) {
        if (!JS_IsString(items[i])) return JS_ThrowTypeError(ctx, "a list's items must be strings");
    }
    struct parts parts = parts_begin(ctx, magic != 0);
    for (uint32_t i = 0; i < count; i++) {
        TEXT(item);
        text_put_exact(ctx, &item, items[i]);
        if (i > 0) parts_add(&parts, "literal", separator(list, i == count - 1, count == 2));
        parts_add(&parts, "element", span_in(&item));
    }
    return parts_end(&parts);
}

static const member list_members[] = {
    PROTOTYPE_OF("Intl.ListFormat", CLASS_list_format),
    METHOD("format", 1, format_list, 0),
    METHOD("formatToParts", 1, format_list, 1),
    {0},
};

const struct native_class list_format_class = {
    "ListFormat", construct_list, .data_bytes = sizeof(struct list), .members = list_members};

/* RelativeTimeFormat */

enum unit { SECOND, MINUTE, HOUR, DAY, WEEK, MONTH, QUARTER, YEAR };

static const char *const unit_names[] = {
    [LONG] = "second|minute|hour|day|week|month|quarter|year",
    [SHORT] = "sec.|min.|hr.|day|wk.|mo.|qtr.|yr.",
    [NARROW] = "s|m|h|d|w|mo|q|y",
};

struct relative {
    enum width width;
    bool prefers_words;
};

NATIVE(construct_relative)
{
    struct options options = options_open(ctx, argc, argv, NULL, INSTEAD);
    option_limit(&options, "numberingSystem", "latn");
    struct relative relative = {option_choice(&options, "style", WIDTHS, LONG),
                                option_choice(&options, "numeric", "always|auto", 0)};
    return intl_new(&options, CLASS_relative_format, self, &relative, sizeof relative);
}

/* Such as "yesterday". False if English has none for that amount. */
static bool put_words(DynBuf *out, double amount, enum unit unit, enum width width)
{
    /* ICU takes an amount that is within half a hundredth for the whole number. */
    double hundredths = round(amount * 100);
    if (hundredths != 0 && (fabs(hundredths) != 100 || unit < DAY)) return false;
    int step = (int)(hundredths / 100) + 1;
    if (unit == SECOND || unit == DAY) {
        put_span(out, word_at(unit == DAY ? "yesterday|today|tomorrow" : "|now", step));
        return true;
    }
    put_span(out, word_at("last |this |next ", step));
    put_span(out, word_at(unit_names[width == LONG || unit < DAY ? LONG : SHORT], unit));
    return true;
}

static void put_amount(struct parts *parts, struct decimal *number, enum unit unit,
                       enum width width)
{
    static const struct digits usual = {1, 0, 3, ABSENT, ABSENT, HALF_EVEN, false};
    int fraction_digits = digits_apply(&usual, number);
    bool is_plural = !decimal_is_one(number, fraction_digits);
    struct span name = word_at(unit_names[width], unit);
    DynBuf *out = &parts->text;
    if (!number->is_negative) dbuf_putstr(out, "in ");
    decimal_put(parts, number, 1, fraction_digits, 4);
    if (width != NARROW) dbuf_putc(out, ' ');
    put_span(out, span_take_until(&name, "."));
    if (is_plural && (width == LONG || (width == SHORT && (unit == DAY || unit == QUARTER))))
        dbuf_putc(out, 's');
    put_span(out, name);
    if (number->is_negative) dbuf_putstr(out, " ago");
}

NATIVE(format_relative)
{
    const struct relative *relative = instance_data(ctx, self, CLASS_relative_format);
    double amount = 0;
    struct decimal number;
    TEXT(name);
    if (relative == NULL || JS_ToFloat64(ctx, &amount, argv[0]) != 0 ||
        !read_number(ctx, JS_NewFloat64(ctx, amount), &number) ||
        !text_put_value(ctx, &name, argv[1])) {
        return JS_EXCEPTION;
    }
    if (name.size > 0 && name.buf[name.size - 1] == 's') name.size--;
    int unit = word_index(unit_names[LONG], span_in(&name));
    if (!isfinite(amount)) return JS_ThrowRangeError(ctx, "the amount must be finite");
    if (unit < 0) return JS_ThrowRangeError(ctx, "the unit must be one of %s", unit_names[LONG]);
    struct parts parts = parts_begin(ctx, false);
    if (!relative->prefers_words || !put_words(&parts.text, amount, unit, relative->width))
        put_amount(&parts, &number, unit, relative->width);
    return parts_end(&parts);
}

static const member relative_members[] = {
    PROTOTYPE_OF("Intl.RelativeTimeFormat", CLASS_relative_format),
    METHOD("format", 2, format_relative, 0),
    {0},
};

const struct native_class relative_format_class = {"RelativeTimeFormat", construct_relative,
                                                   .data_bytes = sizeof(struct relative),
                                                   .members = relative_members};
