/* structuredClone. `copies` maps each object met so far to its copy, which keeps shared parts
 * shared and lets cycles close. */
#include "native.h"

static JSValue clone(JSContext *ctx, JSValueConst copies, JSValueConst value);

static JSValue throw_uncloneable(JSContext *ctx, JSValueConst value)
{
    return throw_dom_exception(ctx, "DataCloneError",
                               JS_IsFunction(ctx, value) ? "a function could not be cloned"
                               : JS_IsSymbol(value)      ? "a symbol could not be cloned"
                               : qjs_is_promise(value)   ? "a promise could not be cloned"
                                                         : "an object could not be cloned");
}

static JSValue copy_error(JSContext *ctx, JSValueConst error)
{
    OWNED(name, JS_GetPropertyStr(ctx, error, "name"));
    return JS_IsException(name) ? name : qjs_new_error(ctx, name);
}

static JSValue copy_array(JSContext *ctx, JSValueConst array)
{
    JSValue copy = JS_NewArray(ctx);
    JS_SetPropertyStr(ctx, copy, "length", JS_GetPropertyStr(ctx, array, "length"));
    return copy;
}

/* The copy, without the parts that may lead back to it. */
static JSValue copy_shell(JSContext *ctx, JSValueConst copies, JSValueConst value)
{
    enum qjs_kind kind = qjs_class_of(value);
    switch (kind) {
    case QJS_PLAIN:
        return JS_NewObject(ctx);
    case QJS_ARRAY:
        return copy_array(ctx, value);
    case QJS_DATE:
        return JS_NewDate(ctx, qjs_date_time(ctx, value));
    case QJS_REGEXP:
        return qjs_new_regexp(ctx, value, JS_UNDEFINED);
    case QJS_MAP:
    case QJS_SET:
        return qjs_new_collection(ctx, kind);
    case QJS_ERROR:
        return copy_error(ctx, value);
    case QJS_BOXED: {
        OWNED(primitive, qjs_unbox(ctx, value));
        return qjs_to_object(ctx, primitive);
    }
    case QJS_BUFFER: {
        size_t size = 0;
        const uint8_t *bytes = JS_GetArrayBuffer(ctx, &size, value);
        return JS_NewArrayBufferCopy(ctx, bytes, size);
    }
    case QJS_VIEW: {
        OWNED(buffer, clone(ctx, copies, qjs_view_of(value).buffer));
        return JS_IsException(buffer) ? buffer : qjs_new_view_like(ctx, value, buffer);
    }
    default:
        return throw_uncloneable(ctx, value);
    }
}

/* Does nothing if `source` lacks it, as when a getter has deleted it. */
static bool copy_property(JSContext *ctx, JSValueConst copies, JSValueConst source,
                          JSValueConst copy, JSAtom key, int flags)
{
    int has = JS_GetOwnProperty(ctx, NULL, source, key);
    if (has <= 0) return has == 0;
    OWNED(original, JS_GetProperty(ctx, source, key));
    JSValue value = JS_IsException(original) ? original : clone(ctx, copies, original);
    return !JS_IsException(value) && JS_DefinePropertyValue(ctx, copy, key, value, flags) >= 0;
}

static bool copy_properties(JSContext *ctx, JSValueConst copies, JSValueConst source,
                            JSValueConst copy)
{
    JSPropertyEnum *keys = NULL;
    uint32_t count = 0;
    bool ok = JS_GetOwnPropertyNames(ctx, &keys, &count, source,
                                     JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY) == 0;
    for (uint32_t i = 0; i < count; i++) {
        ok = ok && copy_property(ctx, copies, source, copy, keys[i].atom, JS_PROP_C_W_E);
        JS_FreeAtom(ctx, keys[i].atom);
    }
    js_free(ctx, keys);
    return ok;
}

static bool copy_error_parts(JSContext *ctx, JSValueConst copies, JSValueConst error,
                             JSValueConst copy)
{
    static const char *const names[] = {"stack", "message", "cause"};
    bool ok = true;
    for (size_t i = 0; i < countof(names) && ok; i++) {
        JSAtom key = JS_NewAtom(ctx, names[i]);
        ok = copy_property(ctx, copies, error, copy, key, JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE);
        JS_FreeAtom(ctx, key);
    }
    return ok;
}

static bool copy_entries(JSContext *ctx, JSValueConst copies, JSValueConst source,
                         JSValueConst copy)
{
    OWNED(list, qjs_collection_items(ctx, source));
    uint32_t count = 0;
    const JSValue *items = qjs_array_elements(ctx, list, &count);
    uint32_t width = qjs_class_of(source) == QJS_MAP ? 2 : 1;
    for (uint32_t i = 0; i < count; i += width) {
        OWNED(key, clone(ctx, copies, items[i]));
        if (JS_IsException(key)) return false;
        OWNED(value, width == 2 ? clone(ctx, copies, items[i + 1]) : JS_UNDEFINED);
        if (JS_IsException(value) || !qjs_collection_add(ctx, copy, key, value)) return false;
    }
    return true;
}

static JSValue clone(JSContext *ctx, JSValueConst copies, JSValueConst value)
{
    if (JS_IsSymbol(value)) return throw_uncloneable(ctx, value);
    if (!JS_IsObject(value)) return JS_DupValue(ctx, value);
    JSValue known = qjs_collection_get(ctx, copies, value);
    if (!JS_IsUndefined(known)) return known;
    if (!qjs_check_stack(ctx)) return JS_EXCEPTION;

    OWNED(copy, copy_shell(ctx, copies, value));
    bool ok = !JS_IsException(copy) && qjs_collection_add(ctx, copies, value, copy);
    enum qjs_kind kind = qjs_class_of(value);
    if (kind == QJS_PLAIN || kind == QJS_ARRAY) {
        ok = ok && copy_properties(ctx, copies, value, copy);
    } else if (kind == QJS_MAP || kind == QJS_SET) {
        ok = ok && copy_entries(ctx, copies, value, copy);
    } else if (kind == QJS_ERROR) {
        ok = ok && copy_error_parts(ctx, copies, value, copy);
    }
    return ok ? JS_DupValue(ctx, copy) : JS_EXCEPTION;
}

NATIVE(structured_clone)
{
    if (!require_arguments(ctx, argc, 1)) return JS_EXCEPTION;
    OWNED(moved, JS_IsObject(ARG(1)) ? JS_GetPropertyStr(ctx, argv[1], "transfer") : JS_UNDEFINED);
    if (JS_IsException(moved)) return moved;
    if (!JS_IsUndefined(moved))
        return refuse(ctx,
                      "structuredClone's transfer is not available in this sandbox: leave it out");
    OWNED(copies, qjs_new_collection(ctx, QJS_MAP));
    return JS_IsException(copies) ? copies : clone(ctx, copies, argv[0]);
}

const member clone_globals[] = {METHOD("structuredClone", 1, structured_clone, 0), {0}};
