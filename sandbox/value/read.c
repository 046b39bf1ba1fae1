#include "../engine/internals.h"
#include "value.h"

struct shape {
    JSValue model;
    uint32_t count;
};

struct reader {
    JSContext *ctx;
    const uint8_t *at, *end;
    JSValue (*host_function)(JSContext *ctx, uint32_t id);
    struct shape *shapes;
    uint32_t shape_count, shape_capacity;
    uint32_t depth;
};

static JSValue read_value(struct reader *in);

static JSValue malformed(struct reader *in)
{
    return JS_ThrowTypeError(in->ctx, "the host sent a malformed value");
}

static size_t remaining(const struct reader *in)
{
    return (size_t)(in->end - in->at);
}

static bool read_count(struct reader *in, uint32_t *count)
{
    *count = 0;
    for (uint32_t shift = 0; shift < 32 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        *count |= (byte & 0x7FU) << shift;
        if (byte < 0x80U) return true;
    }
    return false;
}

/* A count of things that take a byte or more each. */
static bool read_length(struct reader *in, uint32_t *length)
{
    return read_count(in, length) && *length <= remaining(in);
}

static JSValue read_number(struct reader *in, enum value_tag tag)
{
    if (tag == VALUE_INT) {
        int32_t integer = 0;
        if (remaining(in) < sizeof integer) return malformed(in);
        memcpy(&integer, in->at, sizeof integer);
        in->at += sizeof integer;
        return JS_NewInt32(in->ctx, integer);
    }
    double number = 0;
    if (remaining(in) < sizeof number) return malformed(in);
    memcpy(&number, in->at, sizeof number);
    in->at += sizeof number;
    return tag == VALUE_DATE ? JS_NewDate(in->ctx, number) : JS_NewFloat64(in->ctx, number);
}

static JSValue read_text(struct reader *in, bool wide)
{
    uint32_t length = 0;
    if (!read_length(in, &length)) return malformed(in);
    size_t padding = wide ? (uintptr_t)in->at % 2 : 0;
    size_t size = wide ? 2 * length : length;
    if (padding + size > remaining(in)) return malformed(in);
    const uint8_t *units = in->at + padding;
    in->at = units + size;
    return qjs_new_string(in->ctx, (struct qjs_text){units, length, wide});
}

static JSValue read_string(struct reader *in)
{
    bool is_string = in->at < in->end && (*in->at == VALUE_LATIN1 || *in->at == VALUE_UTF16);
    return is_string ? read_text(in, *in->at++ == VALUE_UTF16) : malformed(in);
}

/* Frees `partial` and passes the exception on. */
static JSValue abandon(struct reader *in, JSValue partial)
{
    JS_FreeValue(in->ctx, partial);
    return JS_EXCEPTION;
}

static bool read_into(struct reader *in, JSValue *slot)
{
    JSValue value = read_value(in);
    if (JS_IsException(value)) return false;
    *slot = value;
    return true;
}

static bool take_hole(struct reader *in)
{
    bool is_hole = in->at < in->end && *in->at == VALUE_HOLE;
    if (is_hole) in->at++;
    return is_hole;
}

/* Deleting an element changes how the array is stored, so what follows a hole goes the slow way. */
static JSValue read_from_hole(struct reader *in, JSValue array, uint32_t hole, uint32_t length)
{
    for (uint32_t i = hole; i < length; i++) {
        JSValue element = JS_UNDEFINED;
        int outcome = -1;
        if (i == hole || take_hole(in)) {
            JSAtom index = JS_NewAtomUInt32(in->ctx, i);
            outcome = JS_DeleteProperty(in->ctx, array, index, 0);
            JS_FreeAtom(in->ctx, index);
        } else if (read_into(in, &element)) {
            outcome = JS_DefinePropertyValueUint32(in->ctx, array, i, element, JS_PROP_C_W_E);
        }
        if (outcome < 0) return abandon(in, array);
    }
    return array;
}

static JSValue read_array(struct reader *in)
{
    uint32_t length = 0;
    if (!read_length(in, &length)) return malformed(in);
    JSValue *elements = NULL;
    JSValue array = qjs_new_array(in->ctx, length, &elements);
    if (JS_IsException(array)) return array;
    for (uint32_t i = 0; i < length; i++) {
        if (take_hole(in)) return read_from_hole(in, array, i, length);
        if (!read_into(in, &elements[i])) return abandon(in, array);
    }
    return array;
}

static JSValue read_fields(struct reader *in, struct shape shape)
{
    JSValue *values = NULL;
    JSValue object = qjs_new_like(in->ctx, shape.model, shape.count, &values);
    if (JS_IsException(object)) return object;
    for (uint32_t i = 0; i < shape.count; i++) {
        if (!read_into(in, &values[i])) return abandon(in, object);
    }
    return object;
}

static bool add_key(struct reader *in, JSValueConst model)
{
    JSValue name = read_string(in);
    if (JS_IsException(name)) return false;
    JSAtom key = JS_ValueToAtom(in->ctx, name);
    JS_FreeValue(in->ctx, name);
    if (key == JS_ATOM_NULL) return false;
    int outcome = JS_DefinePropertyValue(in->ctx, model, key, JS_UNDEFINED, JS_PROP_C_W_E);
    JS_FreeAtom(in->ctx, key);
    return outcome >= 0;
}

static JSValue read_shape(struct reader *in)
{
    struct shape shape = {0};
    if (!read_length(in, &shape.count)) return malformed(in);
    if (in->shape_count == in->shape_capacity) {
        uint32_t capacity = (2 * in->shape_capacity) + 4;
        struct shape *shapes = js_realloc(in->ctx, in->shapes, capacity * sizeof *shapes);
        if (shapes == NULL) return JS_EXCEPTION;
        in->shapes = shapes;
        in->shape_capacity = capacity;
    }
    shape.model = JS_NewObject(in->ctx);
    if (JS_IsException(shape.model)) return JS_EXCEPTION;
    in->shapes[in->shape_count++] = shape;
    for (uint32_t i = 0; i < shape.count; i++) {
        if (!add_key(in, shape.model)) return JS_EXCEPTION;
    }
    return read_fields(in, shape);
}

/* Reads a plain object and gives it another prototype. */
static JSValue read_bare(struct reader *in)
{
    JSValue object = read_value(in);
    if (JS_IsException(object)) return object;
    return JS_SetPrototype(in->ctx, object, JS_NULL) < 0 ? abandon(in, object) : object;
}

static JSValue read_regexp(struct reader *in)
{
    JSValue source = read_string(in);
    if (JS_IsException(source)) return source;
    JSValue flags = read_string(in);
    JSValue regexp = JS_IsException(flags) ? flags : qjs_new_regexp(in->ctx, source, flags);
    JS_FreeValue(in->ctx, source);
    JS_FreeValue(in->ctx, flags);
    return regexp;
}

static bool read_array_head(struct reader *in, uint32_t *length)
{
    return in->at < in->end && *in->at++ == VALUE_ARRAY && read_length(in, length);
}

static JSValue read_collection(struct reader *in, enum qjs_kind kind)
{
    uint32_t length = 0;
    if (!read_array_head(in, &length)) return malformed(in);
    JSValue collection = qjs_new_collection(in->ctx, kind);
    if (JS_IsException(collection)) return collection;
    for (uint32_t i = 0; i < length; i += kind == QJS_MAP ? 2 : 1) {
        JSValue key = JS_UNDEFINED;
        JSValue value = JS_UNDEFINED;
        bool added = read_into(in, &key) && (kind == QJS_SET || read_into(in, &value)) &&
                     qjs_collection_add(in->ctx, collection, key, value);
        JS_FreeValue(in->ctx, key);
        JS_FreeValue(in->ctx, value);
        if (!added) return abandon(in, collection);
    }
    return collection;
}

static JSValue read_bytes(struct reader *in)
{
    uint32_t length = 0;
    if (!read_length(in, &length)) return malformed(in);
    JSValue arguments[] = {JS_NewArrayBufferCopy(in->ctx, in->at, length), JS_UNDEFINED,
                           JS_UNDEFINED};
    in->at += length;
    if (JS_IsException(arguments[0])) return JS_EXCEPTION;
    JSValue bytes = JS_NewTypedArray(in->ctx, 3, arguments, JS_TYPED_ARRAY_UINT8);
    JS_FreeValue(in->ctx, arguments[0]);
    return bytes;
}

/* Takes `value`, which may be an exception. */
static bool define_hidden(struct reader *in, JSValueConst error, const char *key, JSValue value)
{
    return !JS_IsException(value) &&
           JS_DefinePropertyValueStr(in->ctx, error, key, value,
                                     JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE) >= 0;
}

static bool read_error_fields(struct reader *in, JSValueConst error)
{
    JSValue fields = JS_UNDEFINED;
    JSPropertyEnum *keys = NULL;
    uint32_t count = 0;
    bool ok = read_into(in, &fields) &&
              JS_GetOwnPropertyNames(in->ctx, &keys, &count, fields, JS_GPN_STRING_MASK) == 0;
    for (uint32_t i = 0; i < count; i++) {
        JSAtom key = keys[i].atom;
        ok = ok && JS_DefinePropertyValue(in->ctx, error, key, JS_GetProperty(in->ctx, fields, key),
                                          JS_PROP_C_W_E) >= 0;
        JS_FreeAtom(in->ctx, key);
    }
    js_free(in->ctx, keys);
    JS_FreeValue(in->ctx, fields);
    return ok;
}

/* The error has no stack, so QuickJS gives it that of the line where it is first thrown. */
static JSValue read_error(struct reader *in)
{
    JSValue name = read_string(in);
    if (JS_IsException(name)) return name;
    JSValue error = qjs_new_error(in->ctx, name);
    if (JS_IsException(error)) return abandon(in, name);
    if (!define_hidden(in, error, "name", name) ||
        !define_hidden(in, error, "message", read_string(in))) {
        return abandon(in, error);
    }
    uint32_t causes = 0;
    if (!read_array_head(in, &causes)) {
        JS_FreeValue(in->ctx, error);
        return malformed(in);
    }
    if (causes > 0 && !define_hidden(in, error, "cause", read_value(in))) return abandon(in, error);
    return read_error_fields(in, error) ? error : abandon(in, error);
}

static JSValue read_container(struct reader *in, enum value_tag tag)
{
    uint32_t id = 0;
    switch (tag) {
    case VALUE_ARRAY:
        return read_array(in);
    case VALUE_SHAPE:
        return read_shape(in);
    case VALUE_OBJECT:
        if (!read_count(in, &id) || id >= in->shape_count) return malformed(in);
        return read_fields(in, in->shapes[id]);
    case VALUE_BARE:
        return read_bare(in);
    case VALUE_MAP:
        return read_collection(in, QJS_MAP);
    case VALUE_SET:
        return read_collection(in, QJS_SET);
    case VALUE_ERROR:
        return read_error(in);
    default:
        return malformed(in);
    }
}

static JSValue read_value(struct reader *in)
{
    if (in->at == in->end) return malformed(in);
    enum value_tag tag = *in->at++;
    uint32_t id = 0;
    switch (tag) {
    case VALUE_UNDEFINED:
        return JS_UNDEFINED;
    case VALUE_NULL:
        return JS_NULL;
    case VALUE_FALSE:
    case VALUE_TRUE:
        return JS_NewBool(in->ctx, tag == VALUE_TRUE);
    case VALUE_INT:
    case VALUE_FLOAT:
    case VALUE_DATE:
        return read_number(in, tag);
    case VALUE_BIGINT: {
        JSValue digits = read_string(in);
        return JS_IsException(digits) ? digits : qjs_new_bigint(in->ctx, digits);
    }
    case VALUE_LATIN1:
    case VALUE_UTF16:
        return read_text(in, tag == VALUE_UTF16);
    case VALUE_REGEXP:
        return read_regexp(in);
    case VALUE_BYTES:
        return read_bytes(in);
    case VALUE_FUNCTION:
        if (in->host_function == NULL || !read_count(in, &id)) return malformed(in);
        return in->host_function(in->ctx, id);
    default:
        break;
    }
    /* One level of a value can take two here: a wrapper and its object. */
    if (in->depth > 2 * VALUE_MAX_DEPTH) return malformed(in);
    in->depth++;
    JSValue container = read_container(in, tag);
    in->depth--;
    return container;
}

JSValue value_read(JSContext *ctx, const uint8_t *bytes, size_t size,
                   JSValue (*host_function)(JSContext *ctx, uint32_t id))
{
    struct reader in = {
        .ctx = ctx, .at = bytes, .end = bytes + size, .host_function = host_function};
    JSValue value = read_value(&in);
    for (uint32_t i = 0; i < in.shape_count; i++) JS_FreeValue(ctx, in.shapes[i].model);
    js_free(ctx, in.shapes);
    return value;
}
