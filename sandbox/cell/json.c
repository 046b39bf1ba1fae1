/* Values as JSON. Left alone, JSON.stringify writes `{}` for a Map, a Set or a promise. */
#include <math.h>

#include "../engine/integers.h"
#include "../engine/internals.h"
#include "../globals/globals.h"
#include "cell.h"

/* What JSON would empty, drop or turn into null, and what to do instead. NULL for anything else. */
static const char *loss_in(JSContext *ctx, JSValueConst value)
{
    enum qjs_kind kind = JS_IsObject(value) ? qjs_kind_of(ctx, value) : QJS_OTHER;
    if (qjs_is_promise(value)) return "a promise: await it";
    if (kind == QJS_MAP) return "a Map: use Object.fromEntries";
    if (kind == QJS_SET) return "a Set: use Array.from";
    if (kind == QJS_REGEXP) return "a RegExp: use its source";
    if (cell_of(ctx)->language == CELL_LANGUAGE_1) return NULL;
    if (kind == QJS_ERROR) return "an Error: use its message";
    if (globals_is_url(value)) return "URLSearchParams: use its toString"; /* A URL has toJSON. */
    if (globals_is_iterator(ctx, value)) return "an iterator: use its toArray";
    if (JS_IsFunction(ctx, value)) return "a function: call it";
    bool is_float = JS_TAG_IS_FLOAT64(JS_VALUE_GET_TAG(value));
    return is_float && !isfinite(JS_VALUE_GET_FLOAT64(value)) ? "NaN or Infinity" : NULL;
}

/* The replacer for what a tool or a later cell will act on. */
static JSValue refuse_loss(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self, (void)argc;
    JSValueConst value = argv[1];
    int64_t number = 0;
    bool is_short = JS_IsBigInt(ctx, value) && cell_of(ctx)->language != CELL_LANGUAGE_1 &&
                    !integers_is_long(ctx, value);
    if (is_short && JS_ToBigInt64(ctx, &number, value) == 0) return JS_NewInt64(ctx, number);
    const char *fault = loss_in(ctx, value);
    if (fault == NULL) return JS_DupValue(ctx, value);
    const char *key = JS_ToCString(ctx, argv[0]);
    if (key == NULL) return JS_EXCEPTION;
    if (*key == '\0') {
        JS_ThrowTypeError(ctx, "JSON cannot hold %s", fault);
    } else {
        JS_ThrowTypeError(ctx, "at \"%.64s\", JSON cannot hold %s", key, fault);
    }
    JS_FreeCString(ctx, key);
    return JS_EXCEPTION;
}

/* A Set's members, or a Map's entries as pairs. */
static JSValue list_items(JSContext *ctx, JSValueConst collection, bool in_pairs)
{
    JSValue items = qjs_collection_items(ctx, collection);
    if (!in_pairs || JS_IsException(items)) return items;
    uint32_t count = 0;
    const JSValue *flat = qjs_array_elements(ctx, items, &count);
    JSValue *pairs = NULL;
    JSValue list = qjs_new_array(ctx, count / 2, &pairs);
    for (size_t i = 0; i < count / 2 && !JS_IsException(list); i++) {
        JSValue *members = NULL;
        JSValue pair = qjs_new_array(ctx, 2, &members);
        if (JS_IsException(pair)) break; /* Out of memory, which has stopped the engine. */
        members[0] = JS_DupValue(ctx, flat[2 * i]);
        members[1] = JS_DupValue(ctx, flat[(2 * i) + 1]);
        pairs[i] = pair;
    }
    JS_FreeValue(ctx, items);
    return list;
}

/* The replacer for what only the model will read. */
static JSValue make_readable(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self, (void)argc;
    JSValueConst value = argv[1];
    enum qjs_kind kind = JS_IsObject(value) ? qjs_kind_of(ctx, value) : QJS_OTHER;
    if (qjs_is_promise(value)) return JS_NewString(ctx, "[a promise: await it]");
    if (globals_is_iterator(ctx, value)) return JS_NewString(ctx, "[an iterator: use its toArray]");
    if (globals_is_url(value)) return JS_ToString(ctx, value);
    if (kind == QJS_MAP || kind == QJS_SET) return list_items(ctx, value, kind == QJS_MAP);
    bool is_bigint = JS_IsBigInt(ctx, value) && !integers_is_long(ctx, value);
    if (kind == QJS_REGEXP || is_bigint) return JS_ToString(ctx, value);
    if (kind == QJS_ERROR) return engine_describe(engine_of(ctx), value, CELL_FILENAME);
    return JS_DupValue(ctx, value);
}

static JSValue write_with(JSContext *ctx, JSValueConst value, JSCFunction *replace)
{
    JSValue replacer = JS_NewCFunction(ctx, replace, "", 2);
    if (JS_IsException(replacer)) return replacer;
    JSValue json = JS_JSONStringify(ctx, value, replacer, JS_UNDEFINED);
    JS_FreeValue(ctx, replacer);
    return json;
}

JSValue json_exact(JSContext *ctx, JSValueConst value)
{
    return integers_check(ctx, value) ? write_with(ctx, value, refuse_loss) : JS_EXCEPTION;
}

JSValue json_readable(JSContext *ctx, JSValueConst value)
{
    return write_with(ctx, value, make_readable);
}
