/* integer_detours.h: as shortcuts.h, for the places where QuickJS reads, rounds or writes an
 * integer. integers.h has the rules. */
#ifndef SANDBOX_INTEGER_DETOURS_H
#define SANDBOX_INTEGER_DETOURS_H

#include "integers.h"

static JSValue parse_any_number(JSContext *ctx, const char *text, const char **end, int radix,
                                int flags)
{
    JSValue number = parse_number_in_full(ctx, text, end, radix, flags);
    if (radix != 0 && radix != 10) return number;
    bool is_json = radix == 10 && end != NULL; /* No other caller passes both. */
    number = integers_read(ctx, number, text, is_json);
    /* The JSON parser both keeps a token's number and frees it. */
    return is_json ? JS_DupValue(ctx, number) : number;
}

static double round_bigint_shortcut(JSContext *ctx, const JSBigInt *bigint)
{
    double number = round_bigint_in_full(ctx, bigint);
    integers_convert(ctx, number, JS_MKPTR(JS_TAG_BIG_INT, (JSBigInt *)bigint));
    return number;
}

static int write_json_shortcut(JSContext *ctx, JSONStringifyContext *json, JSValueConst holder,
                               JSValue value, JSValueConst indent)
{
    if (integers_is_long(ctx, value)) return string_buffer_concat_value_free(json->b, value);
    if (rejects_json_value(ctx, value)) {
        JS_FreeValue(ctx, value);
        return -1;
    }
    return write_json_in_full(ctx, json, holder, value, indent);
}

#endif
