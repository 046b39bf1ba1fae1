#include <cutils.h>

#include "../engine/engine.h"
#include "../engine/internals.h"
#include "../engine/meter.h"
#include "../globals/globals.h"
#include "value.h"

/* What was sent is remembered by hash, the newest winning: what is forgotten is sent again. */
enum { SHAPE_SLOTS = 16, LITERAL_SLOTS = 13 };

struct shape {
    JSPropertyEnum *keys;
    uint32_t count;
    uint32_t id;
};

/* A template's strings. Every use of one literal has the same array. */
struct literal {
    JSValue strings; /* zeroed, it is a number */
    uint32_t id;
};

/* A container being written, and the part of it that is: a key, or else an index. */
struct level {
    const struct level *parent;
    const void *object;
    uint32_t depth;
    JSAtom key;
    uint32_t index;
};

struct writer {
    JSContext *ctx;
    struct value_buffer *out;
    const struct value_rules *rules;
    struct level *level;
    uint32_t shape_count;
    struct shape shapes[SHAPE_SLOTS];
    uint32_t literal_count;
    struct literal literals[LITERAL_SLOTS];
};

static bool write_value(struct writer *w, JSValueConst value);

static bool put_tag(struct writer *w, uint8_t tag)
{
    return value_put_bytes(w->ctx, w->out, &tag, 1);
}

static bool put_tagged(struct writer *w, uint8_t tag, const void *bytes, size_t size)
{
    return put_tag(w, tag) && value_put_bytes(w->ctx, w->out, bytes, size);
}

static bool put_text(struct writer *w, struct qjs_text text)
{
    if (!value_put_count(w->ctx, w->out, text.wide ? VALUE_UTF16 : VALUE_LATIN1, text.length)) {
        return false;
    }
    if (text.wide && w->out->size % 2 != 0 && !put_tag(w, 0)) return false;
    return value_put_bytes(w->ctx, w->out, text.units, text.wide ? 2 * text.length : text.length);
}

static bool write_as_string(struct writer *w, JSValueConst value)
{
    JSValue string = JS_ToString(w->ctx, value);
    bool ok = !JS_IsException(string) && put_text(w, qjs_text_of(string));
    JS_FreeValue(w->ctx, string);
    return ok;
}

/* These two take `value`, which may be an exception. */
static bool write_owned(struct writer *w, JSValue value)
{
    bool ok = !JS_IsException(value) && write_value(w, value);
    JS_FreeValue(w->ctx, value);
    return ok;
}

static bool write_owned_as_string(struct writer *w, JSValue value)
{
    bool ok = !JS_IsException(value) && write_as_string(w, value);
    JS_FreeValue(w->ctx, value);
    return ok;
}

/* Refusals */

/* Appends to a fixed buffer; an error's message is short in any case. */
static void append_path(JSContext *ctx, const struct level *level, char *path, int size)
{
    if (level == NULL) return;
    append_path(ctx, level->parent, path, size);
    if (level->key == JS_ATOM_NULL) {
        char index[16];
        (void)snprintf(index, sizeof index, "[%u]", level->index);
        pstrcat(path, size, index);
        return;
    }
    const char *key = JS_AtomToCString(ctx, level->key);
    pstrcat(path, size, ".");
    pstrcat(path, size, key != NULL ? key : "");
    JS_FreeCString(ctx, key);
}

static bool refuse(struct writer *w, const char *reason, const char *in_a_log)
{
    if (w->rules->lenient) return put_text(w, (struct qjs_text){in_a_log, strlen(in_a_log), false});
    char path[160];
    pstrcpy(path, sizeof path, w->rules->name);
    append_path(w->ctx, w->level, path, sizeof path);
    JS_ThrowTypeError(w->ctx, "Cannot copy %s: %s", path, reason);
    return false;
}

/* Containers */

static bool write_array(struct writer *w, JSValueConst array)
{
    uint32_t length = 0;
    JSValue stated = JS_GetPropertyStr(w->ctx, array, "length");
    if (JS_ToUint32(w->ctx, &length, stated) < 0) return false;
    bool ok = value_put_count(w->ctx, w->out, VALUE_ARRAY, length);
    for (uint32_t i = 0; ok && i < length; i++) {
        w->level->index = i;
        JSValue element = JS_GetPropertyUint32(w->ctx, array, i);
        bool is_hole = false;
        if (JS_IsUndefined(element)) {
            JSAtom index = JS_NewAtomUInt32(w->ctx, i);
            is_hole = JS_HasProperty(w->ctx, array, index) == 0;
            JS_FreeAtom(w->ctx, index);
        }
        ok = is_hole ? put_tag(w, VALUE_HOLE) : write_owned(w, element);
    }
    return ok;
}

static void free_keys(JSContext *ctx, struct shape shape)
{
    for (uint32_t i = 0; i < shape.count; i++) JS_FreeAtom(ctx, shape.keys[i].atom);
    js_free(ctx, shape.keys);
}

static bool same_keys(const struct shape *a, const struct shape *b)
{
    if (a->keys == NULL || a->count != b->count) return false;
    for (uint32_t i = 0; i < a->count; i++) {
        if (a->keys[i].atom != b->keys[i].atom) return false;
    }
    return true;
}

/* Refers to an earlier shape with these keys, or sends them and remembers a copy. */
static bool write_shape(struct writer *w, const struct shape *shape)
{
    uint32_t hash = 0;
    for (uint32_t i = 0; i < shape->count; i++) hash = (hash * 31) + shape->keys[i].atom;
    struct shape *slot = &w->shapes[hash % SHAPE_SLOTS];
    if (same_keys(slot, shape)) return value_put_count(w->ctx, w->out, VALUE_OBJECT, slot->id);

    JSPropertyEnum *keys = js_malloc(w->ctx, (shape->count + 1) * sizeof *keys);
    if (keys == NULL) return false;
    for (uint32_t i = 0; i < shape->count; i++)
        keys[i].atom = JS_DupAtom(w->ctx, shape->keys[i].atom);
    free_keys(w->ctx, *slot);
    *slot = (struct shape){keys, shape->count, w->shape_count++};

    bool ok = value_put_count(w->ctx, w->out, VALUE_SHAPE, shape->count);
    for (uint32_t i = 0; ok && i < shape->count; i++) {
        ok = write_owned(w, JS_AtomToString(w->ctx, keys[i].atom));
    }
    return ok;
}

static bool write_fields(struct writer *w, JSValueConst object)
{
    struct shape shape = {0};
    if (JS_GetOwnPropertyNames(w->ctx, &shape.keys, &shape.count, object,
                               JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY) < 0) {
        return false;
    }
    bool ok = write_shape(w, &shape);
    for (uint32_t i = 0; ok && i < shape.count; i++) {
        w->level->key = shape.keys[i].atom;
        ok = write_owned(w, JS_GetProperty(w->ctx, object, shape.keys[i].atom));
    }
    free_keys(w->ctx, shape);
    return ok;
}

static bool write_collection(struct writer *w, JSValueConst collection, enum value_tag tag)
{
    JSValue items = qjs_collection_items(w->ctx, collection);
    bool ok = !JS_IsException(items) && put_tag(w, tag) && write_array(w, items);
    JS_FreeValue(w->ctx, items);
    return ok;
}

static bool write_bytes(struct writer *w, JSValueConst view)
{
    size_t offset = 0;
    size_t length = 0;
    size_t buffer_size = 0;
    JSValue buffer = JS_GetTypedArrayBuffer(w->ctx, view, &offset, &length, NULL);
    if (JS_IsException(buffer)) return false;
    const uint8_t *bytes = JS_GetArrayBuffer(w->ctx, &buffer_size, buffer);
    bool ok = bytes != NULL && value_put_count(w->ctx, w->out, VALUE_BYTES, length) &&
              value_put_bytes(w->ctx, w->out, bytes + offset, length);
    JS_FreeValue(w->ctx, buffer);
    return ok;
}

static bool write_named_string(struct writer *w, JSValueConst object, const char *key)
{
    return write_owned_as_string(w, JS_GetPropertyStr(w->ctx, object, key));
}

static bool write_error(struct writer *w, JSValueConst error)
{
    if (!put_tag(w, VALUE_ERROR) || !write_named_string(w, error, "name") ||
        !write_named_string(w, error, "message")) {
        return false;
    }
    JSAtom cause = JS_NewAtom(w->ctx, "cause");
    bool has_cause = JS_HasProperty(w->ctx, error, cause) > 0;
    w->level->key = cause;
    bool ok = value_put_count(w->ctx, w->out, VALUE_ARRAY, has_cause) &&
              (!has_cause || write_owned(w, JS_GetProperty(w->ctx, error, cause)));
    JS_FreeAtom(w->ctx, cause);
    return ok && write_fields(w, error);
}

static bool write_container(struct writer *w, JSValueConst object, enum qjs_kind kind)
{
    switch (kind) {
    case QJS_OTHER: /* in a log */
    case QJS_PLAIN:
        return write_fields(w, object);
    case QJS_BARE:
        return put_tag(w, VALUE_BARE) && write_fields(w, object);
    case QJS_ARRAY:
        return write_array(w, object);
    case QJS_DATE: {
        double time = qjs_date_time(w->ctx, object);
        return put_tagged(w, VALUE_DATE, &time, sizeof time);
    }
    case QJS_REGEXP:
        return put_tag(w, VALUE_REGEXP) && write_named_string(w, object, "source") &&
               write_named_string(w, object, "flags");
    case QJS_MAP:
        return write_collection(w, object, VALUE_MAP);
    case QJS_SET:
        return write_collection(w, object, VALUE_SET);
    case QJS_BYTES:
        return write_bytes(w, object);
    case QJS_ERROR:
        return write_error(w, object);
    default:
        return false;
    }
}

static bool write_template(struct writer *w, JSValueConst strings, JSValueConst values)
{
    struct literal *slot = &w->literals[(uintptr_t)JS_VALUE_GET_PTR(strings) % LITERAL_SLOTS];
    bool is_known = JS_VALUE_GET_PTR(slot->strings) == JS_VALUE_GET_PTR(strings);
    if (!is_known) {
        JS_FreeValue(w->ctx, slot->strings);
        *slot = (struct literal){JS_DupValue(w->ctx, strings), w->literal_count++};
    }
    return value_put_count(w->ctx, w->out, VALUE_TEMPLATE, slot->id) &&
           (is_known || write_array(w, strings)) && write_array(w, values);
}

static bool write_function(struct writer *w, JSValueConst function)
{
    if (w->rules->keep_function == NULL) return refuse(w, "it is a function", "[Function]");
    uint32_t id = 0;
    return w->rules->keep_function(w->ctx, function, &id) &&
           value_put_count(w->ctx, w->out, VALUE_FUNCTION, id);
}

static bool write_object(struct writer *w, JSValueConst object)
{
    if (JS_IsFunction(w->ctx, object)) return write_function(w, object);
    if (globals_is_url(object)) {
        return w->rules->lenient ? write_owned(w, JS_ToString(w->ctx, object))
                                 : refuse(w, "it is not plain data; use its toString()", "");
    }
    JSValueConst parts[2];
    enum qjs_kind kind = qjs_kind_of(w->ctx, object);
    bool is_template = kind == QJS_OTHER && w->rules->open_template != NULL &&
                       w->rules->open_template(object, parts);
    if (kind == QJS_OTHER && !is_template && !w->rules->lenient) {
        bool is_promise = qjs_is_promise(object);
        return refuse(w, is_promise ? "it is a promise; await it first" : "it is not plain data",
                      "");
    }

    struct level *parent = w->level;
    struct level level = {.parent = parent, .object = JS_VALUE_GET_PTR(object)};
    for (const struct level *above = parent; above != NULL; above = above->parent) {
        if (above->object == level.object) return refuse(w, "it is circular", "[Circular]");
        level.depth++;
    }
    if (level.depth >= VALUE_MAX_DEPTH) return refuse(w, "it is nested too deeply", "[Object]");

    w->level = &level;
    bool ok =
        is_template ? write_template(w, parts[0], parts[1]) : write_container(w, object, kind);
    w->level = parent;
    return ok;
}

static bool write_value(struct writer *w, JSValueConst value)
{
    meter_step();
    struct engine *engine = engine_of(w->ctx);
    if (engine_stopped(engine) != ENGINE_LIVE) {
        engine_throw_stop(engine);
        return false;
    }
    switch (JS_VALUE_GET_NORM_TAG(value)) {
    case JS_TAG_UNDEFINED:
        return put_tag(w, VALUE_UNDEFINED);
    case JS_TAG_NULL:
        return put_tag(w, VALUE_NULL);
    case JS_TAG_BOOL:
        return put_tag(w, JS_VALUE_GET_BOOL(value) ? VALUE_TRUE : VALUE_FALSE);
    case JS_TAG_INT: {
        int32_t integer = JS_VALUE_GET_INT(value);
        return put_tagged(w, VALUE_INT, &integer, sizeof integer);
    }
    case JS_TAG_FLOAT64: {
        double number = JS_VALUE_GET_FLOAT64(value);
        return put_tagged(w, VALUE_FLOAT, &number, sizeof number);
    }
    case JS_TAG_BIG_INT:
    case JS_TAG_SHORT_BIG_INT:
        return put_tag(w, VALUE_BIGINT) && write_as_string(w, value);
    case JS_TAG_STRING:
    case JS_TAG_STRING_ROPE:
        return write_as_string(w, value);
    case JS_TAG_OBJECT:
        return write_object(w, value);
    default:
        return refuse(w, "it is a symbol", "[Symbol]");
    }
}

bool value_write(JSContext *ctx, struct value_buffer *out, JSValueConst value,
                 const struct value_rules *rules)
{
    struct writer w = {.ctx = ctx, .out = out, .rules = rules};
    bool ok = write_value(&w, value);
    for (size_t i = 0; i < SHAPE_SLOTS; i++) {
        if (w.shapes[i].keys != NULL) free_keys(ctx, w.shapes[i]);
    }
    for (size_t i = 0; i < LITERAL_SLOTS; i++) JS_FreeValue(ctx, w.literals[i].strings);
    return ok;
}
