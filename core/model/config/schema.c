#include "model/config/schema.h"

#include "model/config/config.h"

/* Bounds on recursion, and on references that lead in circles or multiply. */
enum { MOST_DEPTH = 32, MOST_BRANCHES = 1024, LONGEST_PROPERTY = 64 };

#define UNIONS "anyOf oneOf"
#define REFUSED_AT_ROOT UNIONS " allOf $ref enum const not if then else"
#define HOLDS_SCHEMAS "items prefixItems additionalProperties contains anyOf oneOf allOf"
#define HOLDS_NAMED_SCHEMAS "properties patternProperties $defs definitions"

static void put_schema(struct buffer *out, yyjson_val *schema, size_t depth);

bool schema_has_type(yyjson_val *schema, const char *name)
{
    JSON_EACH (type, json_get(schema, "type")) {
        if (slice_is(json_string(type), name)) return true;
    }
    return json_get_is(schema, "type", name);
}

const char *schema_type_of(yyjson_val *value)
{
    return yyjson_is_raw(value)    ? "number"
           : yyjson_is_str(value)  ? "string"
           : yyjson_is_obj(value)  ? "object"
           : yyjson_is_arr(value)  ? "array"
           : yyjson_is_bool(value) ? "boolean"
                                   : "null";
}

static void put_member(struct buffer *out, yyjson_val *key, size_t depth)
{
    struct slice name = json_string(key);
    yyjson_val *value = json_member(key);
    /* Older drafts have a flag for an exclusive bound, and write a tuple as a list of `items`. */
    if (slice_starts_with(name, "exclusiveM") && yyjson_is_bool(value)) return;
    buffer_comma(out);
    bool is_tuple = slice_is(name, "items") && yyjson_is_arr(value);
    PUT(out, quoted(is_tuple ? slice_of("prefixItems") : name), ":");
    if (slice_is_among(name, HOLDS_SCHEMAS)) {
        put_schema(out, value, depth + 1);
    } else if (slice_is_among(name, HOLDS_NAMED_SCHEMAS) && yyjson_is_obj(value)) {
        PUT(out, "{");
        JSON_EACH_MEMBER (property, value) {
            buffer_comma(out);
            PUT(out, property, ":");
            put_schema(out, json_member(property), depth + 1);
        }
        PUT(out, "}");
    } else {
        PUT(out, value);
    }
}

/* Takes a schema or a list of them. */
static void put_schema(struct buffer *out, yyjson_val *schema, size_t depth)
{
    if (!yyjson_is_ctn(schema) || depth > MOST_DEPTH) {
        PUT(out, schema);
    } else if (yyjson_is_arr(schema)) {
        PUT(out, "[");
        JSON_EACH (item, schema) {
            buffer_comma(out);
            put_schema(out, item, depth + 1);
        }
        PUT(out, "]");
    } else {
        /* OpenAI refuses an array whose `items` is no schema object. */
        yyjson_val *items = json_get(schema, "items");
        bool lacks_items = schema_has_type(schema, "array") && !yyjson_is_obj(items);
        PUT(out, "{");
        JSON_EACH_MEMBER (key, schema) {
            bool is_replaced = lacks_items && json_member(key) == items && !yyjson_is_arr(items);
            if (!is_replaced) put_member(out, key, depth);
        }
        PUT(out, lacks_items ? ",\"items\":{}}" : "}");
    }
}

/* The root and the schemas that it combines, each of which describes the input object. */
struct branches {
    yyjson_val *root;
    size_t count;
    struct branch {
        yyjson_val *schema;
        bool always; /* It is not one alternative among others. */
    } *items;
};

yyjson_val *schema_resolve(yyjson_val *root, struct slice reference)
{
    if (!slice_is(slice_split(&reference, '/'), "#")) return NULL;
    while (reference.len > 0) {
        struct slice key = slice_split(&reference, '/');
        uint64_t index;
        bool is_item = yyjson_is_arr(root) && slice_to_number(key, &index);
        root = is_item ? yyjson_arr_get(root, as_size(index))
                       : yyjson_obj_getn(root, key.ptr, key.len);
    }
    return root;
}

static void gather(struct branches *all, yyjson_val *schema, bool always, size_t depth)
{
    if (!yyjson_is_obj(schema) || depth > MOST_DEPTH || all->count == MOST_BRANCHES) return;
    all->items[all->count++] = (struct branch){schema, always};
    gather(all, schema_resolve(all->root, json_get_string(schema, "$ref")), always, depth + 1);
    JSON_EACH (part, json_get(schema, "allOf")) gather(all, part, always, depth + 1);
    JSON_EACH (option, json_get(schema, "anyOf")) gather(all, option, false, depth + 1);
    JSON_EACH (option, json_get(schema, "oneOf")) gather(all, option, false, depth + 1);
}

/* Anthropic's rule for the names at the root. */
static bool is_plain_name(struct slice name)
{
    if (name.len == 0 || name.len > LONGEST_PROPERTY) return false;
    while (name.len > 0) {
        if (!config_is_word(slice_split(&name, '.'))) return false;
    }
    return true;
}

static yyjson_val *property_of(const struct branch *branch, yyjson_val *name)
{
    return yyjson_obj_getn(json_get(branch->schema, "properties"), yyjson_get_str(name),
                           yyjson_get_len(name));
}

/* Writes a property where it first occurs, as any of its definitions. */
static void put_property(struct buffer *out, const struct branches *all, size_t first,
                         yyjson_val *name)
{
    for (size_t i = 0; i < first; i++) {
        if (property_of(&all->items[i], name) != NULL) return;
    }
    struct buffer options = buffer_in(out->arena);
    size_t first_len = 0;
    for (size_t i = first; i < all->count; i++) {
        yyjson_val *definition = property_of(&all->items[i], name);
        if (definition == NULL) continue;
        size_t before = options.len;
        buffer_comma(&options);
        put_schema(&options, definition, 1);
        if (before == 0) {
            first_len = options.len;
        } else if (slice_equals(slice_from(buffer_slice(&options), before + 1),
                                (struct slice){options.ptr, first_len})) {
            options.len = before;
        }
    }
    bool is_union = options.len > first_len;
    buffer_comma(out);
    PUT(out, name, is_union ? ":{\"anyOf\":[" : ":", buffer_slice(&options), is_union ? "]}" : "");
}

bool schema_requires(yyjson_val *schema, yyjson_val *name)
{
    JSON_EACH (item, json_get(schema, "required")) {
        if (slice_equals(json_string(item), json_string(name))) return true;
    }
    return false;
}

/* By a branch that always holds, or by every alternative that has properties. */
static bool is_required(const struct branches *all, yyjson_val *name)
{
    size_t with = 0;
    size_t without = 0;
    for (const struct branch *branch = all->items; branch < all->items + all->count; branch++) {
        bool listed = schema_requires(branch->schema, name);
        if (branch->always && listed) return true;
        if (branch->always || json_get(branch->schema, "$ref") != NULL) continue;
        with += listed;
        without += !listed;
    }
    return with > 0 && without == 0;
}

static void put_merged(struct buffer *out, const struct branches *all)
{
    struct buffer properties = buffer_in(out->arena);
    struct buffer required = buffer_in(out->arena);
    for (size_t i = 0; i < all->count; i++) {
        JSON_EACH_MEMBER (name, json_get(all->items[i].schema, "properties")) {
            size_t before = properties.len;
            if (is_plain_name(json_string(name))) put_property(&properties, all, i, name);
            if (properties.len == before || !is_required(all, name)) continue;
            buffer_comma(&required);
            PUT(&required, name);
        }
    }
    PUT(out, ",\"properties\":{", buffer_slice(&properties), "}");
    if (required.len > 0) PUT(out, ",\"required\":[", buffer_slice(&required), "]");
}

static struct slice flatten(struct arena *arena, yyjson_val *schema)
{
    struct branches all = {schema, 0, ARENA_ARRAY(arena, struct branch, MOST_BRANCHES)};
    gather(&all, schema, true, 0);
    struct buffer out = buffer_in(arena);
    struct buffer rules = buffer_in(arena);
    PUT(&out, "{\"type\":\"object\"");
    put_merged(&out, &all);
    JSON_EACH_MEMBER (key, schema) {
        if (slice_is_among(json_string(key), "$defs definitions")) {
            put_member(&out, key, 0);
        } else if (!slice_is_among(json_string(key), "description $schema")) {
            buffer_comma(&rules);
            PUT(&rules, key, ":", json_member(key));
        }
    }
    struct slice description = json_get_string(schema, "description");
    PUT(&out, ",\"description\":\"", escaped(description), description.len > 0 ? "\\n" : "",
        "The input must match this JSON Schema: {", escaped(buffer_slice(&rules)), "}\"}");
    return buffer_slice(&out);
}

static bool needs_flattening(yyjson_val *schema)
{
    JSON_EACH_MEMBER (key, schema) {
        if (slice_is_among(json_string(key), REFUSED_AT_ROOT)) return true;
    }
    JSON_EACH_MEMBER (name, json_get(schema, "properties")) {
        if (!is_plain_name(json_string(name))) return true;
    }
    return yyjson_is_arr(json_get(schema, "type"));
}

struct slice schema_for_providers(struct arena *arena, yyjson_val *schema)
{
    if (needs_flattening(schema)) return flatten(arena, schema);
    struct buffer out = buffer_in(arena);
    PUT(&out, json_get(schema, "type") == NULL ? "{\"type\":\"object\"" : "{");
    JSON_EACH_MEMBER (key, schema) put_member(&out, key, 0);
    PUT(&out, json_get(schema, "properties") == NULL ? ",\"properties\":{}}" : "}");
    return buffer_slice(&out);
}

bool schema_admits_objects(yyjson_val *schema)
{
    return json_get(schema, "type") == NULL || schema_has_type(schema, "object");
}
