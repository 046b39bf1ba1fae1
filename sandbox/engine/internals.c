/* QuickJS is compiled as part of this file, unchanged, which puts its static names in reach. */
#include "internals.h"

/* clang-format off */
#include "detours.h"
#include <quickjs.c> /* NOLINT(bugprone-suspicious-include) */
#include "faults.h"
#include "integer_detours.h"
#include "regexp_shortcuts.h"
#include "shortcuts.h"
#include "builtins.h"
/* clang-format on */

void qjs_set_random_state(JSContext *ctx, uint64_t state)
{
    ctx->random_state = state;
}

void qjs_poll_soon(JSContext *ctx)
{
    ctx->interrupt_counter = 0;
}

void qjs_collect_by(JSRuntime *rt, size_t bytes)
{
    if (bytes < rt->malloc_gc_threshold) rt->malloc_gc_threshold = bytes;
}

bool qjs_is_promise(JSValueConst value)
{
    return JS_GetClassID(value) == JS_CLASS_PROMISE;
}

bool qjs_promise_then(JSContext *ctx, JSValueConst promise, JSValueConst handlers[2])
{
    JSValueConst no_result[] = {JS_UNDEFINED, JS_UNDEFINED};
    return perform_promise_then(ctx, promise, handlers, no_result) == 0;
}

JSValueConst qjs_function_prototype(JSContext *ctx)
{
    return ctx->function_proto;
}

bool qjs_promise_is_handled(JSValueConst promise)
{
    const JSPromiseData *data = JS_GetOpaque(promise, JS_CLASS_PROMISE);
    return data->is_handled != 0;
}

struct qjs_text qjs_text_of(JSValueConst string)
{
    const JSString *stored = JS_VALUE_GET_STRING(string);
    return (struct qjs_text){stored->u.str8, stored->len, stored->is_wide_char};
}

JSValue qjs_new_string(JSContext *ctx, struct qjs_text text)
{
    if (text.length > JS_STRING_LEN_MAX) return JS_ThrowRangeError(ctx, "string too long");
    if (text.wide) return js_new_string16_len(ctx, text.units, (int)text.length);
    return js_new_string8_len(ctx, text.units, (int)text.length);
}

JSValue qjs_concat(JSContext *ctx, JSValue left, JSValue right)
{
    return JS_ToStringFree(ctx, JS_ConcatString(ctx, left, right));
}

JSValue qjs_new_bigint(JSContext *ctx, JSValue digits)
{
    return JS_StringToBigIntErr(ctx, digits);
}

enum qjs_kind qjs_kind_of(JSContext *ctx, JSValueConst object)
{
    const JSObject *stored = JS_VALUE_GET_OBJ(object);
    const JSObject *prototype = stored->shape->proto;
    if (stored->class_id == JS_CLASS_ERROR) return QJS_ERROR;
    if (stored->class_id == JS_CLASS_OBJECT && prototype == NULL) return QJS_BARE;
    /* An instance of a subclass would lose its methods. */
    if (prototype != JS_VALUE_GET_OBJ(ctx->class_proto[stored->class_id])) return QJS_OTHER;
    switch (stored->class_id) {
    case JS_CLASS_OBJECT:
        return QJS_PLAIN;
    case JS_CLASS_ARRAY:
        return QJS_ARRAY;
    case JS_CLASS_DATE:
        return QJS_DATE;
    case JS_CLASS_REGEXP:
        return QJS_REGEXP;
    case JS_CLASS_MAP:
        return QJS_MAP;
    case JS_CLASS_SET:
        return QJS_SET;
    case JS_CLASS_UINT8_ARRAY:
        return QJS_BYTES;
    default:
        return QJS_OTHER;
    }
}

double qjs_date_time(JSContext *ctx, JSValueConst date)
{
    double time = NAN;
    return JS_ThisTimeValue(ctx, &time, date) == 0 ? time : NAN;
}

static int collection_magic(JSValueConst collection)
{
    return JS_GetClassID(collection) == JS_CLASS_SET ? MAGIC_SET : 0;
}

JSValue qjs_collection_items(JSContext *ctx, JSValueConst collection)
{
    JSMapState *map = JS_VALUE_GET_OBJ(collection)->u.map_state;
    bool has_values = collection_magic(collection) != MAGIC_SET;
    JSValue *item = NULL;
    JSValue items = qjs_new_array(ctx, map->record_count * (has_values ? 2 : 1), &item);
    if (JS_IsException(items)) return items;
    for (struct list_head *at = map->records.next; at != &map->records; at = at->next) {
        const JSMapRecord *record = list_entry(at, JSMapRecord, link);
        if (record->empty) continue;
        *item++ = JS_DupValue(ctx, record->key);
        if (has_values) *item++ = JS_DupValue(ctx, record->value);
    }
    return items;
}

JSValue qjs_new_collection(JSContext *ctx, enum qjs_kind kind)
{
    return js_map_constructor(ctx, JS_UNDEFINED, 0, NULL, kind == QJS_SET ? MAGIC_SET : 0);
}

bool qjs_collection_add(JSContext *ctx, JSValueConst collection, JSValueConst key,
                        JSValueConst value)
{
    JSValueConst entry[] = {key, value};
    JSValue result = js_map_set(ctx, collection, 2, entry, collection_magic(collection));
    JS_FreeValue(ctx, result);
    return !JS_IsException(result);
}

JSValue qjs_new_regexp(JSContext *ctx, JSValueConst source, JSValueConst flags)
{
    JSValueConst arguments[] = {source, flags};
    return JS_CallConstructor(ctx, ctx->regexp_ctor, 2, arguments);
}

JSValue qjs_new_error(JSContext *ctx, JSValueConst name)
{
    JSValueConst prototype = ctx->class_proto[JS_CLASS_ERROR];
    const char *text = JS_ToCString(ctx, name);
    if (text == NULL) return JS_EXCEPTION;
    for (int i = 0; i < JS_NATIVE_ERROR_COUNT; i++) {
        if (strcmp(text, native_error_name[i]) == 0) prototype = ctx->native_error_proto[i];
    }
    JS_FreeCString(ctx, text);
    return JS_NewObjectProtoClass(ctx, prototype, JS_CLASS_ERROR);
}

JSValue qjs_new_array(JSContext *ctx, uint32_t length, JSValue **elements)
{
    if (length > INT32_MAX / sizeof(JSValue)) return JS_ThrowRangeError(ctx, "array too long");
    JSValue array = js_allocate_fast_array(ctx, length);
    if (JS_IsException(array)) return array;
    JSObject *stored = JS_VALUE_GET_OBJ(array);
    for (uint32_t i = 0; i < length; i++) stored->u.array.u.values[i] = JS_UNDEFINED;
    stored->prop[0].u.value = JS_NewInt32(ctx, (int32_t)length); /* `length` comes first */
    *elements = stored->u.array.u.values;
    return array;
}

JSValue *qjs_array_elements(JSContext *ctx, JSValueConst array, uint32_t *count)
{
    JSValue *elements = NULL;
    if (!js_get_fast_array(ctx, array, &elements, count)) *count = 0;
    return elements;
}

JSValue qjs_new_like(JSContext *ctx, JSValueConst model, uint32_t count, JSValue **values)
{
    _Static_assert(sizeof(JSProperty) == sizeof(JSValue), "properties must be an array of values");
    JSShape *shape = JS_VALUE_GET_OBJ(model)->shape;
    if (!shape->is_hashed || (uint32_t)shape->prop_count != count) {
        return JS_ThrowTypeError(ctx, "an object repeats a key");
    }
    JSValue object = JS_NewObjectFromShape(ctx, js_dup_shape(shape), JS_CLASS_OBJECT);
    if (JS_IsException(object)) return object;
    *values = &JS_VALUE_GET_OBJ(object)->prop->u.value;
    for (uint32_t i = 0; i < count; i++) (*values)[i] = JS_UNDEFINED;
    return object;
}

void qjs_keep_iterator_shapes(JSContext *ctx)
{
    static const JSClassID classes[] = {JS_CLASS_ARRAY_ITERATOR, JS_CLASS_MAP_ITERATOR,
                                        JS_CLASS_SET_ITERATOR, JS_CLASS_STRING_ITERATOR};
    for (size_t i = 0; i < countof(classes); i++)
        js_new_shape(ctx, JS_VALUE_GET_OBJ(ctx->class_proto[classes[i]]));
}
