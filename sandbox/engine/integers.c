#include "integers.h"

#include <math.h>
#include <string.h>

#include "engine.h"
#include "internals.h"
#include "meter.h"

#define DIGITS "0123456789"

enum { FEWEST_DIGITS = 16, MOST_DIGITS = 310 };

static const double max_safe_integer = 9007199254740991.0;

static bool is_unsafe(JSContext *ctx, double number)
{
    return fabs(number) > max_safe_integer && isfinite(number) &&
           engine_rounded(engine_of(ctx)) != NULL;
}

/* Whether `number` is written with other digits than `text`, an integer. If so, and it `rounds`,
 * that is remembered. */
static bool changes(JSContext *ctx, double number, const char *text, bool rounds)
{
    char digits[MOST_DIGITS + 1];
    size_t count = 0;
    for (text += strspn(text, "+-0"); count < MOST_DIGITS; text++) {
        if (*text >= '0' && *text <= '9')
            digits[count++] = *text;
        else if (*text != '_')
            break;
    }
    digits[count] = '\0';
    bool has_fraction = text[0] == '.' && text[1] >= '0' && text[1] <= '9';
    if (count < FEWEST_DIGITS || has_fraction || *text == 'e' || *text == 'E') return false;

    const char *written = JS_ToCString(ctx, JS_NewFloat64(ctx, fabs(number)));
    bool differs = written != NULL && strcmp(written, digits) != 0;
    JSValue *rounded = engine_rounded(engine_of(ctx));
    if (differs && rounds) {
        if (!JS_IsObject(*rounded)) *rounded = JS_NewObjectProto(ctx, JS_NULL);
        JS_SetPropertyStr(ctx, *rounded, written, JS_NewString(ctx, digits));
    }
    JS_FreeCString(ctx, written);
    return differs;
}

JSValue integers_read(JSContext *ctx, JSValue number, const char *text, bool is_json)
{
    if (!JS_TAG_IS_FLOAT64(JS_VALUE_GET_TAG(number))) return number;
    double value = JS_VALUE_GET_FLOAT64(number);
    if (!is_unsafe(ctx, value) || !changes(ctx, value, text, !is_json) || !is_json) return number;
    return qjs_new_bigint(ctx, JS_NewStringLen(ctx, text, 1 + strspn(text + 1, DIGITS)));
}

void integers_convert(JSContext *ctx, double number, JSValueConst bigint)
{
    const char *text = is_unsafe(ctx, number) ? JS_ToCString(ctx, bigint) : NULL;
    if (text != NULL) changes(ctx, number, text, true);
    JS_FreeCString(ctx, text);
}

bool integers_is_long(JSContext *ctx, JSValueConst value)
{
    if (!JS_IsBigInt(ctx, value) || engine_rounded(engine_of(ctx)) == NULL) return false;
    const char *text = JS_ToCString(ctx, value);
    if (text == NULL) return false;
    const char *digits = text + (*text == '-');
    size_t count = strlen(digits);
    bool is_long =
        count == FEWEST_DIGITS ? strcmp(digits, "9007199254740991") > 0 : count > FEWEST_DIGITS;
    JS_FreeCString(ctx, text);
    return is_long;
}

/* The length of the number that begins `text`, as QuickJS writes a large one. */
static size_t number_length(const char *text)
{
    size_t length = strspn(text, DIGITS ".");
    if (text[length] != 'e' || text[length + 1] != '+') return strspn(text, DIGITS);
    return length + 2 + strspn(text + length + 2, DIGITS);
}

/* A BigInt of any size is exact, and the standard would throw for some. */
static JSValue skip_bigint(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self, (void)argc;
    return JS_IsBigInt(ctx, argv[1]) ? JS_NULL : JS_DupValue(ctx, argv[1]);
}

bool integers_check(JSContext *ctx, JSValueConst input)
{
    const JSValue *rounded = engine_rounded(engine_of(ctx));
    if (rounded == NULL || !JS_IsObject(*rounded)) return true;
    JSValue replacer = JS_NewCFunction(ctx, skip_bigint, "", 2);
    JSValue json = JS_JSONStringify(ctx, input, replacer, JS_UNDEFINED);
    const char *text = JS_IsException(json) ? NULL : JS_ToCString(ctx, json);
    JS_FreeValue(ctx, replacer);
    JS_FreeValue(ctx, json);
    if (text == NULL) return false;

    JSValue exact = JS_UNDEFINED;
    for (const char *at = text; *at != '\0' && JS_IsUndefined(exact); at++) {
        meter_step();
        if (*at < '0' || *at > '9') continue;
        size_t length = number_length(at);
        JSAtom key = JS_NewAtomLen(ctx, at, length);
        exact = JS_GetProperty(ctx, *rounded, key);
        JS_FreeAtom(ctx, key);
        at += length - 1;
    }
    JS_FreeCString(ctx, text);
    if (JS_IsUndefined(exact)) return true;
    const char *digits = JS_ToCString(ctx, exact);
    JS_ThrowRangeError(ctx, "a Number cannot hold %.64s exactly: keep it a BigInt or a string",
                       digits != NULL ? digits : "an integer");
    JS_FreeCString(ctx, digits);
    JS_FreeValue(ctx, exact);
    return false;
}
