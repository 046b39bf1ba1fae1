#include "native.h"

#include <sys/time.h>

void owner_free(struct owner *owner)
{
    JS_FreeValue(owner->ctx, *owner->value);
}

void replace(JSContext *ctx, JSValue *place, JSValue value)
{
    JSValue old = *place;
    *place = value;
    JS_FreeValue(ctx, old);
}

bool push(JSContext *ctx, JSValueConst array, JSValue value)
{
    uint32_t count = 0;
    qjs_array_elements(ctx, array, &count);
    return !JS_IsException(value) &&
           JS_DefinePropertyValueUint32(ctx, array, count, value, JS_PROP_C_W_E) > 0;
}

void put_property(JSContext *ctx, JSValueConst object, const char *key, JSValue value)
{
    if (!JS_IsException(value)) JS_DefinePropertyValueStr(ctx, object, key, value, JS_PROP_C_W_E);
}

bool require_arguments(JSContext *ctx, int argc, int count)
{
    if (argc < count) JS_ThrowTypeError(ctx, "%d argument(s) required, but %d given", count, argc);
    return argc >= count;
}

double clock_ms(void)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    return ((double)now.tv_sec * 1000) + ((double)now.tv_usec / 1000);
}

JSValue list_values(JSContext *ctx, JSValueConst iterable)
{
    OWNED(method, qjs_iterator_method(ctx, iterable));
    if (JS_IsException(method)) return method;
    if (!JS_IsFunction(ctx, method)) return JS_ThrowTypeError(ctx, "value is not iterable");
    OWNED(iterator, JS_Call(ctx, method, iterable, 0, NULL));
    if (JS_IsException(iterator)) return iterator;
    OWNED(next, JS_GetPropertyStr(ctx, iterator, "next"));
    if (JS_IsException(next)) return next;
    OWNED(list, JS_NewArray(ctx));
    for (bool done = false;;) {
        JSValue value = qjs_iterator_next(ctx, iterator, next, &done);
        if (done) return JS_DupValue(ctx, list);
        if (!push(ctx, list, value)) return JS_EXCEPTION;
    }
}
