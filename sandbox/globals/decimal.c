#include <math.h>

#include "intl.h"

static void trim(struct decimal *number)
{
    while (number->count > 0 && number->digits[number->count - 1] == 0) number->count--;
    if (number->count == 0) number->point = 0;
}

/* `text` is a valid decimal number, perhaps with spaces around it. False if it has too many digits.
 */
static bool read_digits(struct span text, struct decimal *number)
{
    bool in_fraction = false;
    for (struct span digits = span_take_until(&text, "eE"); digits.len > 0;
         digits.ptr++, digits.len--) {
        char byte = *digits.ptr;
        in_fraction |= byte == '.';
        if (!is_ascii_digit(byte)) continue;
        if (number->count == DECIMAL_DIGITS) return false;
        if (byte != '0' || number->count > 0)
            number->digits[number->count++] = (uint8_t)(byte - '0');
        number->point += (number->count > 0) - in_fraction;
    }
    int exponent = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (is_ascii_digit(text.ptr[i])) exponent = (exponent * 10) + (text.ptr[i] - '0');
    }
    number->point += text.len > 1 && text.ptr[1] == '-' ? -exponent : exponent;
    trim(number);
    return true;
}

bool decimal_read(JSContext *ctx, JSValueConst value, struct decimal *number)
{
    *number = (struct decimal){0};
    OWNED(numeric, qjs_to_numeric(ctx, value));
    TEXT(text);
    if (!text_put_value(ctx, &text, numeric)) return false;
    number->is_negative = text.size > 0 && text.buf[0] == '-';
    double approximate = 0;
    if (JS_IsNumber(numeric) && JS_ToFloat64(ctx, &approximate, numeric) == 0) {
        number->is_negative = signbit(approximate) && !isnan(approximate);
        if (!isfinite(approximate))
            number->kind = isnan(approximate) ? DECIMAL_NAN : DECIMAL_INFINITE;
        if (!isfinite(approximate) || approximate == 0) return true;
    }
    /* A decimal string is exact, though no double may be. */
    TEXT(exact);
    if (JS_IsString(value) && !text_put_value(ctx, &exact, value)) return false;
    struct span rest = span_in(&exact);
    bool is_decimal = span_take_until(&rest, "xXoObB").len > 0 && rest.len == 0;
    if (read_digits(span_in(is_decimal ? &exact : &text), number)) return true;
    refuse(ctx, "formatting over %d digits" NOT_AVAILABLE "use toString", DECIMAL_DIGITS);
    return false;
}

static int digit_at(const struct decimal *number, int index)
{
    return index >= 0 && index < number->count ? number->digits[index] : 0;
}

void decimal_round(struct decimal *number, int fraction_digits, enum rounding mode)
{
    int kept = number->point + fraction_digits;
    if (kept >= number->count || number->count == 0) return;
    enum rounding direction = mode % HALF_CEIL;
    bool grows = mode == HALF_EVEN
                     ? digit_at(number, kept - 1) % 2 == 1
                     : direction == EXPAND || direction == (number->is_negative ? FLOOR : CEIL);
    bool is_tie = digit_at(number, kept) == 5 && number->count == kept + 1;
    if (mode >= HALF_CEIL && !is_tie) grows = digit_at(number, kept) >= 5;

    number->count = max_int(kept, 0);
    while (grows && digit_at(number, number->count - 1) == 9) number->count--;
    if (grows && number->count > 0) {
        number->digits[number->count - 1]++;
    } else if (grows) {
        number->digits[number->count++] = 1;
        number->point += 1 - min_int(kept, 0);
    }
    trim(number);
}

struct digits digits_read(struct options *options, int least_fraction, int most_fraction,
                          bool is_compact)
{
    struct digits digits = {
        .least_integer = option_number(options, "minimumIntegerDigits", 1, 21, 1),
        .least_significant = option_number(options, "minimumSignificantDigits", 1, 21, ABSENT),
        .least_fraction = ABSENT,
        .most_fraction = ABSENT,
    };
    digits.most_significant = option_number(options, "maximumSignificantDigits",
                                            max_int(digits.least_significant, 1), 21, ABSENT);
    digits.mode = option_choice(options, "roundingMode", ROUNDING_MODES, HALF_EXPAND);
    digits.strips_zeros = option_choice(options, "trailingZeroDisplay", "auto|stripIfInteger", 0);
    option_limit(options, "roundingIncrement", "1");
    option_limit(options, "roundingPriority", "auto");
    if (digits.least_significant != ABSENT || digits.most_significant != ABSENT) {
        if (digits.least_significant == ABSENT) digits.least_significant = 1;
        if (digits.most_significant == ABSENT) digits.most_significant = 21;
        return digits;
    }
    int least = option_number(options, "minimumFractionDigits", 0, 100, ABSENT);
    int most = option_number(options, "maximumFractionDigits", max_int(least, 0), 100, ABSENT);
    if (is_compact && least == ABSENT && most == ABSENT) {
        /* A whole number, unless that leaves fewer than two digits. */
        least = most = 0;
        digits.least_significant = 1;
        digits.most_significant = 2;
    }
    digits.most_fraction = most != ABSENT ? most : max_int(most_fraction, least);
    digits.least_fraction = least != ABSENT ? least : min_int(least_fraction, digits.most_fraction);
    return digits;
}

int digits_apply(const struct digits *digits, struct decimal *number)
{
    int most = digits->most_fraction;
    if (digits->most_significant != ABSENT) {
        int significant = digits->most_significant - number->point;
        most = most == ABSENT ? significant : max_int(most, significant);
    }
    decimal_round(number, most, digits->mode);
    int needed = max_int(number->count - number->point, 0);
    if (digits->strips_zeros && needed == 0) return 0;
    if (digits->least_fraction != ABSENT) return max_int(needed, digits->least_fraction);
    return max_int(needed, digits->least_significant - (number->count > 0 ? number->point : 1));
}

bool decimal_is_one(const struct decimal *number, int fraction_digits)
{
    return number->count == 1 && number->point == 1 && number->digits[0] == 1 &&
           fraction_digits == 0;
}

static void put_run(struct parts *parts, const char *type, const struct decimal *number, int from,
                    int until)
{
    JSContext *ctx = parts->ctx;
    TEXT(run);
    for (int i = from; i < until; i++) dbuf_putc(&run, (uint8_t)('0' + digit_at(number, i)));
    parts_add(parts, type, span_in(&run));
}

void decimal_put(struct parts *parts, const struct decimal *number, int least_integer,
                 int fraction_digits, int least_grouped)
{
    if (number->kind != DECIMAL_FINITE) {
        bool is_nan = number->kind == DECIMAL_NAN;
        parts_add(parts, is_nan ? "nan" : "infinity", span_of(is_nan ? "NaN" : "\u221E"));
        return;
    }
    int point = number->point;
    int length = max_int(point, least_integer);
    for (int left = length; left > 0;) {
        int run = length >= least_grouped ? ((left - 1) % 3) + 1 : left;
        put_run(parts, "integer", number, point - left, point - left + run);
        left -= run;
        if (left > 0) parts_add(parts, "group", span_of(","));
    }
    if (fraction_digits > 0) parts_add(parts, "decimal", span_of("."));
    put_run(parts, "fraction", number, point, point + fraction_digits);
}
