/* builtins.h: the parts of QuickJS that its own built-ins use, for those in sandbox/globals. It
 * follows quickjs.c in internals.c. */
#ifndef SANDBOX_BUILTINS_H
#define SANDBOX_BUILTINS_H

static JSValue(JS_InstantiateFunctionListItem2)(JSContext *ctx, JSObject *owner, JSAtom key,
                                                void *opaque)
{
    const JSCFunctionListEntry *entry = opaque;
    if (entry->def_type != QJS_DEF_LAZY) return instantiate_in_full(ctx, owner, key, opaque);
    return entry->u.getset.get.getter_magic(ctx, JS_UNDEFINED, entry->magic);
}

void qjs_define(JSContext *ctx, JSValueConst object, const JSCFunctionListEntry *entries)
{
    if (!JS_IsObject(object)) return;
    for (const JSCFunctionListEntry *entry = entries; entry->name != NULL; entry++) {
        JSAtom key = find_atom(ctx, entry->name);
        if (key == JS_ATOM_NULL) return;
        JS_DeleteProperty(ctx, object, key, 0);
        if (entry->def_type == QJS_DEF_LAZY) {
            JS_DefineAutoInitProperty(ctx, object, key, JS_AUTOINIT_ID_PROP, (void *)entry,
                                      entry->prop_flags);
        } else {
            JS_InstantiateFunctionListItem(ctx, object, key, entry);
        }
        JS_FreeAtom(ctx, key);
    }
}

static bool (*parse_date)(JSContext *ctx, struct qjs_text text, double *time);

void qjs_parse_dates(bool (*parse)(JSContext *ctx, struct qjs_text text, double *time))
{
    parse_date = parse;
}

static JSValue parse_date_shortcut(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)argc;
    JSValue text = JS_ToString(ctx, argv[0]);
    if (JS_IsException(text)) return text;
    double time = NAN;
    bool is_read = parse_date != NULL && parse_date(ctx, qjs_text_of(text), &time);
    JSValue result = is_read ? JS_NewFloat64(ctx, time) : parse_date_in_full(ctx, self, 1, &text);
    JS_FreeValue(ctx, text);
    return result;
}

static JSValue(js_Date_parse)(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    return parse_date_shortcut(ctx, self, argc, argv);
}

double qjs_utc_time(double fields[7])
{
    return set_date_fields(fields, 0);
}

JSValueConst qjs_iterator_prototype(JSContext *ctx)
{
    return ctx->iterator_proto;
}

bool qjs_inherits(JSValueConst value, JSValueConst prototype)
{
    const JSObject *link = JS_IsObject(value) ? JS_VALUE_GET_OBJ(value)->shape->proto : NULL;
    while (link != NULL && link != JS_VALUE_GET_OBJ(prototype)) link = link->shape->proto;
    return link != NULL;
}

bool qjs_check_stack(JSContext *ctx)
{
    if (!js_check_stack_overflow(ctx->rt, 0)) return true;
    JS_ThrowStackOverflow(ctx);
    return false;
}

bool qjs_length_of(JSContext *ctx, JSValueConst object, int64_t *length)
{
    return js_get_length64(ctx, length, object) == 0;
}

JSValue qjs_to_object(JSContext *ctx, JSValueConst value)
{
    return JS_ToObject(ctx, value);
}

JSValue qjs_to_numeric(JSContext *ctx, JSValueConst value)
{
    return JS_ToNumeric(ctx, value);
}

JSValue qjs_iterator_method(JSContext *ctx, JSValueConst iterable)
{
    return JS_GetProperty(ctx, iterable, JS_ATOM_Symbol_iterator);
}

JSValue qjs_iterator_next(JSContext *ctx, JSValueConst iterator, JSValueConst next, bool *done)
{
    BOOL is_done = FALSE;
    JSValue value = JS_IteratorNext(ctx, iterator, next, 0, NULL, &is_done);
    *done = is_done != 0;
    return value;
}

JSValue qjs_iterator_result(JSContext *ctx, JSValue value, bool done)
{
    return JS_IsException(value) ? value : js_create_iterator_result(ctx, value, done);
}

bool qjs_iterator_close(JSContext *ctx, JSValueConst iterator, bool is_throwing)
{
    return JS_IteratorClose(ctx, iterator, is_throwing) == 0;
}

JSValue qjs_change_case(JSContext *ctx, JSValueConst value, bool to_lower)
{
    return js_string_toLowerCase(ctx, value, 0, NULL, to_lower);
}

int qjs_decompose(JSContext *ctx, JSValueConst string, uint32_t **points)
{
    return js_string_normalize1(ctx, points, string, UNICODE_NFD);
}

int qjs_compare_strings(JSContext *ctx, JSValueConst a, JSValueConst b)
{
    return js_string_compare(ctx, JS_VALUE_GET_STRING(a), JS_VALUE_GET_STRING(b));
}

enum qjs_kind qjs_class_of(JSValueConst value)
{
    static const uint8_t kinds[JS_CLASS_INIT_COUNT] = {
        [JS_CLASS_OBJECT] = QJS_PLAIN,
        [JS_CLASS_ARRAY] = QJS_ARRAY,
        [JS_CLASS_ERROR] = QJS_ERROR,
        [JS_CLASS_NUMBER... JS_CLASS_BOOLEAN] = QJS_BOXED,
        [JS_CLASS_DATE] = QJS_DATE,
        [JS_CLASS_REGEXP] = QJS_REGEXP,
        [JS_CLASS_ARRAY_BUFFER] = QJS_BUFFER,
        [JS_CLASS_UINT8C_ARRAY... JS_CLASS_DATAVIEW] = QJS_VIEW,
        [JS_CLASS_BIG_INT] = QJS_BOXED,
        [JS_CLASS_MAP] = QJS_MAP,
        [JS_CLASS_SET] = QJS_SET,
    };
    JSClassID id = JS_GetClassID(value);
    return id < JS_CLASS_INIT_COUNT ? kinds[id] : QJS_OTHER;
}

JSValue qjs_unbox(JSContext *ctx, JSValueConst boxed)
{
    return JS_DupValue(ctx, JS_VALUE_GET_OBJ(boxed)->u.object_data);
}

JSValue qjs_collection_get(JSContext *ctx, JSValueConst collection, JSValueConst key)
{
    if (JS_GetClassID(collection) == JS_CLASS_MAP) return js_map_get(ctx, collection, 1, &key, 0);
    return js_map_has(ctx, collection, 1, &key, MAGIC_SET);
}

void qjs_collection_delete(JSContext *ctx, JSValueConst collection, JSValueConst key)
{
    js_map_delete(ctx, collection, 1, &key,
                  JS_GetClassID(collection) == JS_CLASS_SET ? MAGIC_SET : 0);
}

uint32_t qjs_collection_size(JSValueConst collection)
{
    return JS_VALUE_GET_OBJ(collection)->u.map_state->record_count;
}

struct qjs_view qjs_view_of(JSValueConst view)
{
    const JSObject *stored = JS_VALUE_GET_OBJ(view);
    const JSTypedArray *array = stored->u.typed_array;
    return (struct qjs_view){
        .buffer = JS_MKPTR(JS_TAG_OBJECT, array->buffer),
        .bytes = array->buffer->u.array_buffer->data + array->offset,
        .size = array->length,
        .has_integers = stored->class_id < JS_CLASS_FLOAT32_ARRAY,
    };
}

JSValue qjs_new_view_like(JSContext *ctx, JSValueConst model, JSValueConst buffer)
{
    const JSObject *stored = JS_VALUE_GET_OBJ(model);
    const JSTypedArray *array = stored->u.typed_array;
    bool is_typed = stored->class_id != JS_CLASS_DATAVIEW;
    JSValueConst arguments[] = {
        buffer, JS_NewUint32(ctx, array->offset),
        JS_NewUint32(ctx, is_typed ? stored->u.array.count : array->length)};
    if (!is_typed) return js_dataview_constructor(ctx, JS_UNDEFINED, 3, arguments);
    return js_typed_array_constructor(ctx, JS_UNDEFINED, 3, arguments, stored->class_id);
}

#endif
