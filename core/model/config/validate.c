#include "model/config/validate.h"

#include "base/text.h"
#include "model/config/schema.h"

/* References and combinations can multiply the work, so past these the value is refused. */
enum { MOST_DEPTH = 96, MOST_STEPS = 1 << 18, SHOWN_BYTES = 200 };

struct validation {
    struct arena *scratch;
    yyjson_val *root;
    unsigned depth;
    unsigned steps;
};

/* The way to a value, from its end. */
struct path {
    const struct path *parent;
    struct slice key;
    size_t index; /* If `key` has no pointer. */
};

static struct slice validate(struct validation *job, yyjson_val *schema, yyjson_val *value,
                             const struct path *path);

static void put_path(struct buffer *out, const struct path *path)
{
    if (path == NULL) return;
    put_path(out, path->parent);
    if (path->parent != NULL) PUT(out, ".");
    if (path->key.ptr != NULL) PUT(out, text_head(path->key, SHOWN_BYTES));
    if (path->key.ptr == NULL) PUT(out, path->index);
}

static struct slice fault(struct validation *job, const struct path *path, const char *complaint,
                          yyjson_val *rule)
{
    struct buffer out = buffer_in(job->scratch);
    put_path(&out, path);
    PUT(&out, path != NULL ? ": " : "", complaint);
    if (rule != NULL) PUT(&out, " ", text_head(JOIN(job->scratch, rule), SHOWN_BYTES));
    return buffer_slice(&out);
}

static bool is_type(yyjson_val *value, struct slice type)
{
    if (yyjson_is_raw(value)) {
        double number = json_to_double(value);
        bool is_whole = !(number > -0x1p53 && number < 0x1p53) || number == (double)(int64_t)number;
        return slice_is(type, "number") || (slice_is(type, "integer") && is_whole);
    }
    return slice_is(type, yyjson_is_str(value)    ? "string"
                          : yyjson_is_obj(value)  ? "object"
                          : yyjson_is_arr(value)  ? "array"
                          : yyjson_is_bool(value) ? "boolean"
                                                  : "null");
}

static bool has_type(yyjson_val *schema, yyjson_val *value)
{
    yyjson_val *type = json_get(schema, "type");
    bool matches = type == NULL || is_type(value, json_string(type)) ||
                   (yyjson_is_null(value) && json_get_true(schema, "nullable"));
    JSON_EACH (one, type) matches |= is_type(value, json_string(one));
    return matches;
}

static bool is_same(yyjson_val *a, yyjson_val *b)
{
    if (yyjson_is_raw(a) && yyjson_is_raw(b)) return json_to_double(a) == json_to_double(b);
    return yyjson_equals(a, b);
}

static double size_of(yyjson_val *value)
{
    if (yyjson_is_raw(value)) return json_to_double(value);
    struct slice text = json_string(value);
    size_t characters = 0;
    for (size_t i = 0; i < text.len; i++) characters += ((uint8_t)text.ptr[i] & 0xC0U) != 0x80;
    return (double)(characters + yyjson_arr_size(value));
}

static struct slice validate_bounds(struct validation *job, yyjson_val *schema, yyjson_val *value,
                                    const struct path *path)
{
    static const struct {
        const char *keyword, *type, *complaint;
        bool is_upper, is_exclusive;
    } bounds[] = {
        {"minimum", "number", "must be at least", false, false},
        {"maximum", "number", "must be at most", true, false},
        {"exclusiveMinimum", "number", "must be above", false, true},
        {"exclusiveMaximum", "number", "must be below", true, true},
        {"minLength", "string", "must have a length of at least", false, false},
        {"maxLength", "string", "must have a length of at most", true, false},
        {"minItems", "array", "must have a length of at least", false, false},
        {"maxItems", "array", "must have a length of at most", true, false},
    };
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        yyjson_val *bound = json_get(schema, bounds[i].keyword);
        if (!yyjson_is_raw(bound) || !is_type(value, slice_of(bounds[i].type))) continue;
        double excess = (size_of(value) - json_to_double(bound)) * (bounds[i].is_upper ? 1 : -1);
        if (excess < 0 || (excess == 0 && !bounds[i].is_exclusive)) continue;
        return fault(job, path, bounds[i].complaint, bound);
    }
    return NO_SLICE;
}

static yyjson_val *member(yyjson_val *object, struct slice key)
{
    return yyjson_obj_getn(object, key.ptr, key.len);
}

static struct slice validate_members(struct validation *job, yyjson_val *schema, yyjson_val *value,
                                     const struct path *path)
{
    JSON_EACH (name, yyjson_is_obj(value) ? json_get(schema, "required") : NULL) {
        if (member(value, json_string(name)) != NULL) continue;
        return fault(job, &(struct path){path, json_string(name)}, "is required", NULL);
    }
    struct slice error = NO_SLICE;
    bool has_patterns = json_get(schema, "patternProperties") != NULL;
    JSON_EACH_MEMBER (key, value) {
        yyjson_val *rule = member(json_get(schema, "properties"), json_string(key));
        if (rule == NULL && !has_patterns) rule = json_get(schema, "additionalProperties");
        error = validate(job, rule, json_member(key), &(struct path){path, json_string(key)});
        if (error.len > 0) return error;
    }
    size_t index = 0;
    yyjson_val *first = json_get(schema, "prefixItems");
    JSON_EACH (item, value) {
        yyjson_val *rule = yyjson_arr_get(first, index);
        if (rule == NULL) rule = json_get(schema, "items");
        error = validate(job, rule, item, &(struct path){path, NO_SLICE, index++});
        if (error.len > 0) return error;
    }
    return error;
}

/* `oneOf` counts as `anyOf`: a keyword that is not known here may be what tells its forms apart. */
static struct slice validate_forms(struct validation *job, yyjson_val *forms, yyjson_val *value,
                                   const struct path *path)
{
    struct slice first = NO_SLICE;
    JSON_EACH (form, forms) {
        struct slice error = validate(job, form, value, path);
        if (error.len == 0) return NO_SLICE;
        if (first.len == 0) first = error;
    }
    return first.len > 0 ? JOIN(job->scratch, first, ", and no other form fits") : NO_SLICE;
}

static struct slice validate_all(struct validation *job, yyjson_val *schema, yyjson_val *value,
                                 const struct path *path)
{
    yyjson_val *constant = json_get(schema, "const");
    yyjson_val *choices = json_get(schema, "enum");
    bool is_chosen = choices == NULL;
    JSON_EACH (choice, choices) is_chosen |= is_same(choice, value);
    if (!has_type(schema, value))
        return fault(job, path, "must be of type", json_get(schema, "type"));
    if (constant != NULL && !is_same(constant, value)) return fault(job, path, "must be", constant);
    if (!is_chosen) return fault(job, path, "must be one of", choices);

    struct slice error = validate_bounds(job, schema, value, path);
    if (error.len == 0) error = validate_members(job, schema, value, path);
    if (error.len == 0) error = validate_forms(job, json_get(schema, "anyOf"), value, path);
    if (error.len == 0) error = validate_forms(job, json_get(schema, "oneOf"), value, path);
    JSON_EACH (part, json_get(schema, "allOf")) {
        if (error.len == 0) error = validate(job, part, value, path);
    }
    yyjson_val *named = schema_resolve(job->root, json_get_string(schema, "$ref"));
    return error.len == 0 ? validate(job, named, value, path) : error;
}

static struct slice validate(struct validation *job, yyjson_val *schema, yyjson_val *value,
                             const struct path *path)
{
    if (yyjson_is_false(schema)) return fault(job, path, "is not allowed", NULL);
    if (!yyjson_is_obj(schema)) return NO_SLICE;
    if (job->depth == MOST_DEPTH || job->steps == MOST_STEPS) {
        return slice_of("it is too intricate to check");
    }
    job->steps++;
    job->depth++;
    struct slice error = validate_all(job, schema, value, path);
    job->depth--;
    return error;
}

struct slice validate_json(struct arena *scratch, yyjson_val *schema, yyjson_val *value)
{
    return validate(&(struct validation){scratch, schema}, schema, value, NULL);
}
