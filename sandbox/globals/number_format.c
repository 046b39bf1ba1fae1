/* Intl.NumberFormat, and toLocaleString of a number or a BigInt. */
#include "intl.h"

#define STYLES "decimal|percent|currency|unit"
#define NOTATIONS "standard|compact|scientific|engineering"
#define SIGNS "auto|never|always|exceptZero|negative"
#define GROUPINGS "always|auto|min2"
#define CURRENCY_DISPLAYS "symbol|code|narrowSymbol|name"
#define CURRENCY_SIGNS "standard|accounting"
#define WIDTHS "short|long|narrow"

enum { SHORT, LONG, NARROW };
enum { SYMBOL, CODE, NARROW_SYMBOL, NAME };

struct format {
    char locale[LOCALE_BYTES];
    enum { DECIMAL, PERCENT, CURRENCY, UNIT } style;
    enum { STANDARD, COMPACT, SCIENTIFIC, ENGINEERING } notation;
    enum { SIGN_AUTO, SIGN_NEVER, SIGN_ALWAYS, SIGN_EXCEPT_ZERO, SIGN_NEGATIVE } sign;
    enum { GROUP_ALWAYS, GROUP_AUTO, GROUP_MIN2, GROUP_NEVER } grouping;
    char currency[4];
    int currency_display;
    bool is_accounting;
    int unit;
    int unit_width;
    int compact_width;
    struct digits digits;
};

/* Any other currency shows its code. */
static const char marked_currencies[] =
    "USD|EUR|GBP|JPY|INR|KRW|ILS|PHP|VND|AUD|BRL|CAD|CNY|HKD|MXN|NZD|TWD|XCD|XAF|XOF|XPF|XCG|XXX";
static const char symbols[] =
    "$|€|£|¥|₹|₩|₪|₱|₫|A$|R$|CA$|CN¥|HK$|MX$|NZ$|NT$|EC$|FCFA|F\u202FCFA|CFPF|Cg.|¤";
static const char narrow_symbols[] = "$|€|£|¥|₹|₩|₪|₱|₫|$|R$|$|¥|$|$|$|$|$";

static int currency_digits(struct span code)
{
    static const char whole[] =
        "ADP|AFN|ALL|BIF|BYR|CLP|COP|DJF|ESP|GNF|HUF|IDR|IQD|IRR|ISK|ITL|JPY|KMF|KPW|KRW|LAK|LBP|"
        "LUF|MGA|MGF|MMK|MRO|PKR|PYG|RWF|SLL|SOS|STD|SYP|TMM|TRL|UGX|UYI|VND|VUV|XAF|XOF|XPF|YER|"
        "ZMK|ZWD";
    if (word_index(whole, code) >= 0) return 0;
    if (word_index("BHD|JOD|KWD|LYD|OMR|TND", code) >= 0) return 3;
    return word_index("CLF|UYW", code) >= 0 ? 4 : 2;
}

/* A long unit is its name, with an s unless it is one. So is a short one that ends in `*`. */
static const char units[] =
    "byte|kilobyte|megabyte|gigabyte|terabyte|petabyte|millisecond|second|minute|hour|day|week|"
    "month|year|millimeter|centimeter|meter|kilometer|mile|gram|kilogram|pound|milliliter|liter";
static const char short_units[] =
    "byte|kB|MB|GB|TB|PB|ms|sec|min|hr|day*|wk*|mth*|yr*|mm|cm|m|km|mi|g|kg|lb|mL|L";
static const char narrow_units[] = "B|kB|MB|GB|TB|PB|ms|s|m|h|d|w|m|y|mm|cm|m|km|mi|g|kg|#|mL|L";

static struct span currency_symbol(const struct format *format)
{
    int index = word_index(marked_currencies, span_of(format->currency));
    if (format->currency_display == NARROW_SYMBOL)
        return index >= 0 ? word_at(narrow_symbols, index) : span_of("");
    return index >= 0 && format->currency_display == SYMBOL ? word_at(symbols, index)
                                                            : span_of(format->currency);
}

static void read_currency(struct options *options, struct format *format)
{
    JSContext *ctx = options->ctx;
    TEXT(code);
    bool is_given = option_text(options, "currency", &code);
    for (size_t i = 0; code.size == 3 && i < 3 && is_ascii_letter(code.buf[i]); i++)
        format->currency[i] = (char)(code.buf[i] & ~0x20);
    if (is_given && strlen(format->currency) != 3)
        options_throw(options, false, "the option currency must be three letters, such as USD");
    format->currency_display = option_choice(options, "currencyDisplay", CURRENCY_DISPLAYS, SYMBOL);
    format->is_accounting = option_choice(options, "currencySign", CURRENCY_SIGNS, 0);
    if (format->style != CURRENCY) return;
    if (!is_given) options_throw(options, true, "the style currency needs the option currency");
    if (format->currency_display == NAME || currency_symbol(format).len == 0)
        options_refuse(options, "that currencyDisplay", "use \"symbol\" or \"code\"");
}

static void read_unit(struct options *options, struct format *format)
{
    JSContext *ctx = options->ctx;
    TEXT(name);
    bool is_given = option_text(options, "unit", &name);
    format->unit = word_index(units, span_in(&name));
    format->unit_width = option_choice(options, "unitDisplay", WIDTHS, SHORT);
    if (format->style != UNIT) return;
    if (!is_given) options_throw(options, true, "the style unit needs the option unit");
    if (format->unit < 0)
        options_refuse(options, "that unit", "format the number, and add the unit");
}

static void read_grouping(struct options *options, struct format *format)
{
    JSContext *ctx = options->ctx;
    int usual = format->notation == COMPACT ? GROUP_MIN2 : GROUP_AUTO;
    OWNED(value, option_value(options, "useGrouping"));
    if (JS_IsUndefined(value) || JS_IsBool(value) || !JS_ToBool(ctx, value)) {
        format->grouping = JS_IsUndefined(value)   ? usual
                           : JS_ToBool(ctx, value) ? GROUP_ALWAYS
                                                   : GROUP_NEVER;
        return;
    }
    int choice = option_choice(options, "useGrouping", GROUPINGS "|true|false", usual);
    format->grouping = choice <= GROUP_MIN2 ? choice : usual;
}

static struct options read_format(JSContext *ctx, int argc, JSValueConst *argv,
                                  struct format *format)
{
    struct options opened = options_open(ctx, argc, argv, NULL, "build the text from toFixed");
    struct options *options = &opened;
    *format = (struct format){.style = option_choice(options, "style", STYLES, DECIMAL)};
    memcpy(format->locale, options->locale, LOCALE_BYTES);
    option_limit(options, "numberingSystem", "latn");
    read_currency(options, format);
    read_unit(options, format);
    format->notation = option_choice(options, "notation", NOTATIONS, STANDARD);
    bool is_money = format->style == CURRENCY && format->notation == STANDARD;
    int least = is_money ? currency_digits(span_of(format->currency)) : 0;
    format->digits = digits_read(options, least, is_money || format->style == PERCENT ? least : 3,
                                 format->notation == COMPACT);
    format->compact_width = option_choice(options, "compactDisplay", "short|long", SHORT);
    read_grouping(options, format);
    format->sign = option_choice(options, "signDisplay", SIGNS, SIGN_AUTO);
    if (format->notation == COMPACT && format->style == CURRENCY && format->is_accounting)
        options_refuse(options, "compact notation with an accounting sign", "leave one out");
    return opened;
}

/* The power of ten that the notation takes out of the number. */
static int exponent_for(const struct format *format, const struct decimal *number)
{
    enum { LARGEST_COMPACT = 12 };
    int magnitude = number->count > 0 ? number->point - 1 : 0;
    int thousands = magnitude - (((magnitude % 3) + 3) % 3);
    if (format->notation == COMPACT) return min_int(max_int(thousands, 0), LARGEST_COMPACT);
    return format->notation == STANDARD     ? 0
           : format->notation == SCIENTIFIC ? magnitude
                                            : thousands;
}

/* Scales and rounds it. Rounding may carry it into the next exponent, as 999,999 becomes 1M. */
static int scale(const struct format *format, struct decimal *number, int *fraction_digits)
{
    if (format->style == PERCENT && number->count > 0) number->point += 2;
    int exponent = exponent_for(format, number);
    number->point -= exponent;
    *fraction_digits = digits_apply(&format->digits, number);
    if (number->count == 0) return exponent;
    number->point += exponent;
    exponent = exponent_for(format, number);
    number->point -= exponent;
    *fraction_digits = digits_apply(&format->digits, number);
    return exponent;
}

static void put_exponent(struct parts *parts, const struct format *format, int exponent)
{
    JSContext *ctx = parts->ctx;
    if (format->notation == COMPACT && exponent > 0) {
        bool is_long = format->compact_width == LONG && format->style != CURRENCY;
        if (is_long) parts_add(parts, "literal", span_of(" "));
        parts_add(
            parts, "compact",
            word_at(is_long ? "|thousand|million|billion|trillion" : "|K|M|B|T", exponent / 3));
    } else if (format->notation >= SCIENTIFIC) {
        TEXT(digits);
        put_number(&digits, "", (uint64_t)(exponent < 0 ? -exponent : exponent));
        parts_add(parts, "exponentSeparator", span_of("E"));
        if (exponent < 0) parts_add(parts, "exponentMinusSign", span_of("-"));
        parts_add(parts, "exponentInteger", span_in(&digits));
    }
}

static void put_unit(struct parts *parts, const struct format *format, bool is_one)
{
    JSContext *ctx = parts->ctx;
    int width = format->unit_width;
    struct span name = word_at(width == LONG    ? units
                               : width == SHORT ? short_units
                                                : narrow_units,
                               format->unit);
    TEXT(unit);
    put_span(&unit, span_take_until(&name, "*"));
    if (!is_one && (width == LONG || name.len > 0)) dbuf_putc(&unit, 's');
    if (width != NARROW) parts_add(parts, "literal", span_of(" "));
    parts_add(parts, "unit", span_in(&unit));
}

static JSValue format_number(JSContext *ctx, const struct format *format, JSValueConst value,
                             bool is_list)
{
    struct decimal number;
    if (format == NULL || !decimal_read(ctx, value, &number)) return JS_EXCEPTION;
    int fraction_digits = 0;
    bool is_finite = number.kind == DECIMAL_FINITE;
    int exponent = scale(format, &number, &fraction_digits);
    bool is_zero = number.count == 0 && number.kind != DECIMAL_INFINITE;
    bool has_sign =
        format->sign != SIGN_NEVER && !(is_zero && format->sign >= SIGN_EXCEPT_ZERO) &&
        (number.is_negative || format->sign == SIGN_ALWAYS || format->sign == SIGN_EXCEPT_ZERO);
    bool is_bracketed =
        has_sign && number.is_negative && format->style == CURRENCY && format->is_accounting;

    struct parts parts = parts_begin(ctx, is_list);
    if (is_bracketed) {
        parts_add(&parts, "literal", span_of("("));
    } else if (has_sign) {
        parts_add(&parts, number.is_negative ? "minusSign" : "plusSign",
                  span_of(number.is_negative ? "-" : "+"));
    }
    if (format->style == CURRENCY) {
        struct span symbol = currency_symbol(format);
        char last = symbol.ptr[symbol.len - 1];
        parts_add(&parts, "currency", symbol);
        if (is_finite && (is_ascii_letter(last) || last == '.'))
            parts_add(&parts, "literal", span_of("\u00A0"));
    }
    decimal_put(&parts, &number, format->digits.least_integer, fraction_digits,
                format->grouping == GROUP_NEVER ? INT32_MAX : 4 + (format->grouping == GROUP_MIN2));
    if (is_finite) put_exponent(&parts, format, exponent);
    if (format->style == PERCENT)
        parts_add(&parts, format->notation == COMPACT ? "unit" : "percentSign", span_of("%"));
    if (format->style == UNIT)
        put_unit(&parts, format, exponent == 0 && decimal_is_one(&number, fraction_digits));
    if (is_bracketed) parts_add(&parts, "literal", span_of(")"));
    return parts_end(&parts);
}

NATIVE(to_locale_string)
{
    OWNED(value, qjs_class_of(self) == QJS_BOXED ? qjs_unbox(ctx, self) : JS_DupValue(ctx, self));
    if (!JS_IsNumber(value) && !JS_IsBigInt(ctx, value))
        return JS_ThrowTypeError(ctx, "`this` is not a number");
    struct format format;
    if (read_format(ctx, argc, argv, &format).failed) return JS_EXCEPTION;
    return format_number(ctx, &format, value, false);
}

const member locale_number_methods[] = {METHOD("toLocaleString", 0, to_locale_string, 0), {0}};

NATIVE(construct)
{
    struct format format;
    struct options options = read_format(ctx, argc, argv, &format);
    return intl_new(&options, CLASS_number_format, self, &format, sizeof format);
}

BOUND(format_bound)
{
    return format_number(ctx, instance_data(ctx, *owner, CLASS_number_format), argv[0], false);
}

GETTER(get_format)
{
    return intl_bind(ctx, self, format_bound, 1);
}

NATIVE(format_to_parts)
{
    return format_number(ctx, instance_data(ctx, self, CLASS_number_format), argv[0], true);
}

NATIVE(resolved_options)
{
    const struct format *format = instance_data(ctx, self, CLASS_number_format);
    if (format == NULL) return JS_EXCEPTION;
    const struct digits *digits = &format->digits;
    JSValue out = resolved_new(ctx, format->locale);
    resolved_word(ctx, out, "numberingSystem", "latn", 0);
    resolved_word(ctx, out, "style", STYLES, format->style);
    if (format->style == CURRENCY) {
        resolved_word(ctx, out, "currency", format->currency, 0);
        resolved_word(ctx, out, "currencyDisplay", CURRENCY_DISPLAYS, format->currency_display);
        resolved_word(ctx, out, "currencySign", CURRENCY_SIGNS, format->is_accounting);
    } else if (format->style == UNIT) {
        resolved_word(ctx, out, "unit", units, format->unit);
        resolved_word(ctx, out, "unitDisplay", WIDTHS, format->unit_width);
    }
    resolved_number(ctx, out, "minimumIntegerDigits", digits->least_integer);
    resolved_number(ctx, out, "minimumFractionDigits", digits->least_fraction);
    resolved_number(ctx, out, "maximumFractionDigits", digits->most_fraction);
    resolved_number(ctx, out, "minimumSignificantDigits", digits->least_significant);
    resolved_number(ctx, out, "maximumSignificantDigits", digits->most_significant);
    resolved_word(ctx, out, "useGrouping", GROUPINGS, format->grouping);
    if (format->grouping == GROUP_NEVER) put_property(ctx, out, "useGrouping", JS_FALSE);
    resolved_word(ctx, out, "notation", NOTATIONS, format->notation);
    if (format->notation == COMPACT)
        resolved_word(ctx, out, "compactDisplay", WIDTHS, format->compact_width);
    resolved_word(ctx, out, "signDisplay", SIGNS, format->sign);
    resolved_number(ctx, out, "roundingIncrement", 1);
    resolved_word(ctx, out, "roundingMode", ROUNDING_MODES, digits->mode);
    resolved_word(ctx, out, "roundingPriority", "auto|morePrecision",
                  digits->most_fraction != ABSENT && digits->most_significant != ABSENT);
    resolved_word(ctx, out, "trailingZeroDisplay", "auto|stripIfInteger", digits->strips_zeros);
    return out;
}

static const member members[] = {
    PROTOTYPE_OF("Intl.NumberFormat", CLASS_number_format),
    ACCESSOR("format", get_format, NULL, 0),
    METHOD("formatToParts", 1, format_to_parts, 0),
    METHOD("resolvedOptions", 0, resolved_options, 0),
    {0},
};

const struct native_class number_format_class = {"NumberFormat", construct, .is_callable = true,
                                                 .data_bytes = sizeof(struct format),
                                                 .members = members};
