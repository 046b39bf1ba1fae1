#include "tools/signature.h"

/* NOLINTBEGIN(misc-no-recursion): MOST_DEPTH bounds it. */

enum { MOST_DEPTH = 24, GROWTH_BYTES = 16384 };

struct writer {
    struct buffer *out;
    struct arena *scratch;
    yyjson_val *root;
    size_t ref_limit; /* The length of `out` at which references stop being followed. */
    size_t depth;
    size_t indent;
    yyjson_val *path[MOST_DEPTH]; /* The schemas being written, outermost first. */
};

static void put_type(struct writer *writer, yyjson_val *schema);

static void begin_line(struct writer *writer)
{
    for (size_t i = 0; i < writer->indent; i++) PUT(writer->out, "  ");
}

static void put_comment(struct writer *writer, struct slice text)
{
    while (text.len > 0) {
        struct slice line = slice_split(&text, '\n');
        if (line.len > 0 && line.ptr[line.len - 1] == '\r') line.len--;
        begin_line(writer);
        PUT(writer->out, "// ", line, "\n");
    }
}

static void put_name(struct writer *writer, struct slice name)
{
    bool is_identifier =
        name.len > 0 && name.ptr[0] > '9' && config_is_word(name) && !slice_contains(name, "-");
    begin_line(writer);
    if (is_identifier) {
        PUT(writer->out, name);
    } else {
        PUT(writer->out, quoted(name));
    }
}

/* What a caller needs to know and a type cannot say. */
static void put_remarks(struct writer *writer, yyjson_val *schema)
{
    static const char *const keywords[] = {"default",   "format",   "pattern",
                                           "minimum",   "maximum",  "minLength",
                                           "maxLength", "minItems", "maxItems"};
    struct buffer remarks = buffer_in(writer->scratch);
    if (slice_is(json_get_string(schema, "type"), "integer")) PUT(&remarks, "integer");
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        yyjson_val *value = json_get(schema, keywords[i]);
        if (value != NULL) PUT(&remarks, remarks.len > 0 ? ", " : "", keywords[i], " ", value);
    }
    put_comment(writer, json_get_string(schema, "description"));
    put_comment(writer, buffer_slice(&remarks));
}

static bool is_required(yyjson_val *schema, yyjson_val *key)
{
    JSON_EACH (name, json_get(schema, "required")) {
        if (slice_equals(json_string(name), json_string(key))) return true;
    }
    return false;
}

static void put_object(struct writer *writer, yyjson_val *schema)
{
    yyjson_val *properties = json_get(schema, "properties");
    yyjson_val *others = json_get(schema, "additionalProperties");
    if (yyjson_obj_size(properties) == 0) {
        if (!yyjson_is_obj(others) && (properties != NULL || yyjson_is_false(others))) {
            PUT(writer->out, "{}");
            return;
        }
        PUT(writer->out, "Record<string, ");
        put_type(writer, others);
        PUT(writer->out, ">");
        return;
    }
    PUT(writer->out, "{\n");
    writer->indent++;
    JSON_EACH_MEMBER (key, properties) {
        put_remarks(writer, json_member(key));
        put_name(writer, json_string(key));
        PUT(writer->out, is_required(schema, key) ? ": " : "?: ");
        put_type(writer, json_member(key));
        PUT(writer->out, ";\n");
    }
    writer->indent--;
    begin_line(writer);
    PUT(writer->out, "}");
}

static void put_list(struct writer *writer, yyjson_val *schemas, const char *before,
                     const char *between, const char *after)
{
    JSON_EACH (schema, schemas) {
        PUT(writer->out, before);
        put_type(writer, schema);
        before = between;
    }
    PUT(writer->out, after);
}

static void put_named_type(struct writer *writer, yyjson_val *schema, struct slice type)
{
    yyjson_val *items = json_get(schema, "items");
    yyjson_val *tuple = yyjson_is_arr(items) ? items : json_get(schema, "prefixItems");
    if (slice_is(type, "object") || (type.len == 0 && json_get(schema, "properties") != NULL)) {
        put_object(writer, schema);
    } else if (slice_is(type, "array") && yyjson_arr_size(tuple) > 0) {
        put_list(writer, tuple, "[", ", ", "]");
    } else if (slice_is(type, "array")) {
        PUT(writer->out, "Array<");
        put_type(writer, items);
        PUT(writer->out, ">");
    } else if (slice_is(type, "integer") || slice_is(type, "number")) {
        PUT(writer->out, "number");
    } else if (slice_is(type, "string") || slice_is(type, "boolean") || slice_is(type, "null")) {
        PUT(writer->out, type);
    } else {
        PUT(writer->out, "unknown");
    }
}

/* NULL unless `pointer` is like `#/$defs/name`, and names a schema that is not being written. */
static yyjson_val *resolve(const struct writer *writer, struct slice pointer)
{
    bool is_local = slice_is(slice_split(&pointer, '/'), "#");
    yyjson_val *target = is_local && writer->out->len < writer->ref_limit ? writer->root : NULL;
    while (target != NULL && pointer.len > 0) {
        struct slice key = slice_split(&pointer, '/');
        target = yyjson_obj_getn(target, key.ptr, key.len);
    }
    for (size_t i = 0; i < writer->depth; i++) {
        if (writer->path[i] == target) return NULL;
    }
    return target;
}

static void put_combined(struct writer *writer, yyjson_val *schema)
{
    static const char *const combiners[] = {"anyOf", "oneOf", "allOf"};
    yyjson_val *type = json_get(schema, "type");
    const char *joiner = "";
    if (yyjson_arr_size(type) > 0) {
        JSON_EACH (name, type) {
            PUT(writer->out, joiner);
            put_named_type(writer, schema, json_string(name));
            joiner = " | ";
        }
        return;
    }
    if (json_get(schema, "properties") != NULL) {
        put_named_type(writer, schema, json_string(type));
        joiner = " & ";
    }
    for (size_t i = 0; i < COUNT_OF(combiners); i++) {
        yyjson_val *schemas = json_get(schema, combiners[i]);
        if (yyjson_arr_size(schemas) == 0) continue;
        PUT(writer->out, joiner);
        put_list(writer, schemas, "(", i == 2 ? " & " : " | ", ")");
        joiner = " & ";
    }
    if (*joiner == '\0') put_named_type(writer, schema, json_string(type));
}

static void put_type(struct writer *writer, yyjson_val *schema)
{
    if (writer->depth == MOST_DEPTH) {
        PUT(writer->out, "unknown");
        return;
    }
    writer->path[writer->depth++] = schema;
    if (json_get(schema, "$ref") != NULL) {
        put_type(writer, resolve(writer, json_get_string(schema, "$ref")));
    } else if (json_get(schema, "const") != NULL) {
        PUT(writer->out, json_get(schema, "const"));
    } else if (yyjson_arr_size(json_get(schema, "enum")) > 0) {
        const char *joiner = "";
        JSON_EACH (value, json_get(schema, "enum")) {
            PUT(writer->out, joiner, value);
            joiner = " | ";
        }
    } else {
        put_combined(writer, schema);
    }
    writer->depth--;
}

/* NOLINTEND(misc-no-recursion) */

void signature_put(struct buffer *out, struct arena *scratch, const struct tool *tool)
{
    struct writer writer = {
        .out = out,
        .scratch = scratch,
        .root = json_parse(scratch, tool->parameters),
        .indent = 1,
    };
    put_comment(&writer,
                json_string(json_parse(scratch, JOIN(scratch, "\"", tool->description, "\""))));
    writer.ref_limit = out->len + (2 * tool->parameters.len) + GROWTH_BYTES;
    put_name(&writer, tool->name);
    PUT(out, "(input: ");
    put_type(&writer, writer.root);
    PUT(out, "): Promise<any>;\n");
}
