/* Small built-ins that this QuickJS lacks. Those that deal in promises are JavaScript, which is
 * compiled when it is first used. */
#include "native.h"

enum { FROM_ASYNC, TRY, QUEUE_MICROTASK };

static const char *const sources[] = {
    [FROM_ASYNC] =
        "({ async fromAsync(items, map = undefined, self = undefined) {"
        "  if (map !== undefined && typeof map !== 'function')"
        "    throw new TypeError('what was given to fromAsync is not a function');"
        "  const list = typeof this === 'function' ? new this() : [];"
        "  let index = 0;"
        "  const values = (items[Symbol.asyncIterator] ?? items[Symbol.iterator]) == null"
        "    ? Array.prototype.values.call(items) : items;"
        "  for await (const value of values) {"
        "    list[index] = map ? await map.call(self, value, index) : value;"
        "    index++"
        "  }"
        "  return list"
        "} }).fromAsync",
    [TRY] = "({ try(run, ...rest) { return new this((resolve) => resolve(run(...rest))) } }).try",
    /* If the callback throws, that is a rejection which nobody handles. */
    [QUEUE_MICROTASK] =
        "(function queueMicrotask(run) {"
        "  if (typeof run !== 'function')"
        "    throw new TypeError('what was given to queueMicrotask is not a function');"
        "  Promise.resolve().then(() => { run() })"
        "})",
};

GETTER(compile)
{
    return JS_Eval(ctx, sources[magic], strlen(sources[magic]), QJS_BUILTIN_FILENAME,
                   JS_EVAL_FLAG_STRICT);
}

BOUND(elapsed)
{
    double origin_ms = 0;
    JS_ToFloat64(ctx, &origin_ms, *owner);
    return JS_NewFloat64(ctx, clock_ms() - origin_ms);
}

/* Its time counts from its first use. */
GETTER(make_performance)
{
    JSValue origin = JS_NewFloat64(ctx, clock_ms());
    JSValue performance = JS_NewObject(ctx);
    put_property(ctx, performance, "timeOrigin", origin);
    put_property(ctx, performance, "now", JS_NewCFunctionData(ctx, elapsed, 0, 0, 1, &origin));
    return performance;
}

NATIVE(is_error)
{
    return JS_NewBool(ctx, JS_IsError(ctx, argv[0]));
}

/* An error has its stack already, and this gives one to any other object. */
NATIVE(capture_stack_trace)
{
    if (!JS_IsObject(argv[0])) return JS_ThrowTypeError(ctx, "captureStackTrace takes an object");
    if (JS_IsError(ctx, argv[0])) return JS_UNDEFINED;
    JS_ThrowTypeError(ctx, "a stack");
    OWNED(error, JS_GetException(ctx));
    JSValue stack = JS_GetPropertyStr(ctx, error, "stack");
    bool ok = !JS_IsException(stack) &&
              JS_DefinePropertyValueStr(ctx, argv[0], "stack", stack,
                                        JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE) >= 0;
    return ok ? JS_UNDEFINED : JS_EXCEPTION;
}

static void put_escaped(DynBuf *out, uint32_t point, bool is_first)
{
    int ascii = point < 0x80 ? (int)point : 0;
    if (byte_is_among(ascii, "^$\\.*+?()[]{}|/")) {
        dbuf_printf(out, "\\%c", ascii);
    } else if (ascii >= '\t' && ascii <= '\r') {
        dbuf_printf(out, "\\%c", "tnvfr"[ascii - '\t']);
    } else if (byte_is_among(ascii, ",-=<>#&!%:;@~'`\"") || lre_is_space(point) ||
               is_surrogate(point) ||
               (is_first && (is_ascii_digit(ascii) || is_ascii_letter(ascii)))) {
        dbuf_printf(out, point <= 0xFF ? "\\x%02x" : "\\u%04x", point);
    } else {
        text_put_point(out, point);
    }
}

NATIVE(escape_regexp)
{
    if (!JS_IsString(argv[0])) return JS_ThrowTypeError(ctx, "RegExp.escape takes a string");
    TEXT(text);
    if (!text_put_exact(ctx, &text, argv[0])) return JS_EXCEPTION;
    TEXT(out);
    for (struct span rest = span_in(&text); rest.len > 0;)
        put_escaped(&out, text_take_point(&rest), out.size == 0);
    return text_string(ctx, span_in(&out));
}

const member recent_globals[] = {
    QJS_LAZY_DEF("queueMicrotask", compile, QUEUE_MICROTASK),
    QJS_LAZY_DEF("performance", make_performance, 0),
    {0},
};
const member recent_array_statics[] = {QJS_LAZY_DEF("fromAsync", compile, FROM_ASYNC), {0}};
const member recent_promise_statics[] = {QJS_LAZY_DEF("try", compile, TRY), {0}};
const member recent_regexp_statics[] = {METHOD("escape", 1, escape_regexp, 0), {0}};
const member recent_error_statics[] = {
    METHOD("isError", 1, is_error, 0),
    METHOD("captureStackTrace", 2, capture_stack_trace, 0),
    {0},
};
