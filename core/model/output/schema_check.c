#include "model/output/schema_check.h"

#include "base/text.h"
#include "model/config/regexp.h"
#include "model/config/schema.h"

enum { SHOWN_BYTES = 100 };

enum shape {
    ANY,
    SCHEMA,
    SCHEMAS,
    MAP,
    NAMES,
    TYPES,
    NUMBER,
    LIST,
    FLAG,
    TEXT,
    PATTERN,
    REFERENCE
};

static const struct {
    const char *keywords;
    const char *must_be;
} shapes[] = {
    [ANY] = {"const default example examples id $id $schema $comment $anchor $vocabulary readOnly "
             "writeOnly deprecated discriminator contentEncoding contentMediaType contentSchema "
             "propertyOrdering markdownDescription errorMessage enumNames"},
    [SCHEMA] =
        {"items additionalItems additionalProperties propertyNames contains not if then else",
         "a schema"},
    [SCHEMAS] = {"anyOf oneOf allOf prefixItems", "a list of schemas"},
    [MAP] = {"properties patternProperties $defs definitions dependencies dependentRequired "
             "dependentSchemas",
             "an object"},
    [NAMES] = {"required", "a list of names"},
    [TYPES] = {"type", "one or more of string, number, integer, boolean, null, object and array"},
    [NUMBER] = {"minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength "
                "minItems maxItems minProperties maxProperties minContains maxContains",
                "a number"},
    [LIST] = {"enum", "a list of values"},
    [FLAG] = {"uniqueItems nullable", "true or false"},
    [TEXT] = {"title description format", "a string"},
    [PATTERN] = {"pattern", "a regular expression without \\p or back references"},
    [REFERENCE] = {"$ref", "the path of a schema within this one, such as #/$defs/name"},
};

struct check {
    struct arena *scratch;
    yyjson_val *root;
    struct buffer path;  /* Of what is being checked. It stays at a fault. */
    const char *must_be; /* NULL if the fault is an unknown keyword. */
};

static bool has_shape(struct check *check, yyjson_val *value, enum shape shape);

static bool is_type_name(yyjson_val *value)
{
    return slice_is_among(json_string(value), "string number integer boolean null object array");
}

/* `keyword` is that of the map, or nothing if `object` is a schema. */
static bool check_members(struct check *check, yyjson_val *object, struct slice keyword)
{
    size_t before = check->path.len;
    JSON_EACH_MEMBER (key, object) {
        struct slice name = json_string(key);
        yyjson_val *value = json_member(key);
        check->path.len = before;
        PUT(&check->path, before > 0 ? "." : "", text_head(name, SHOWN_BYTES));
        enum shape shape = keyword.len > 0 ? SCHEMA : ANY;
        while (keyword.len == 0 && !slice_starts_with(name, "x-") &&
               !slice_is_among(name, shapes[shape].keywords)) {
            if (++shape == COUNT_OF(shapes)) return false;
        }
        bool is_list = yyjson_is_arr(value);
        if (is_list && keyword.len == 0 && slice_is(name, "items")) shape = SCHEMAS;
        if (is_list && slice_is_among(keyword, "dependencies dependentRequired")) shape = NAMES;
        if (slice_is(keyword, "patternProperties") && !has_shape(check, key, PATTERN)) return false;
        if (!has_shape(check, value, shape)) return false;
        if (shape == MAP && !check_members(check, value, name)) return false;
    }
    check->path.len = before;
    return true;
}

static bool has_shape(struct check *check, yyjson_val *value, enum shape shape)
{
    bool fits = yyjson_arr_size(value) > 0;
    switch (shape) {
    case ANY:
        return true;
    case SCHEMA:
        if (!check_members(check, value, NO_SLICE)) return false;
        fits = yyjson_is_obj(value) || yyjson_is_bool(value);
        break;
    case SCHEMAS:
        JSON_EACH (item, value) {
            if (!has_shape(check, item, SCHEMA)) return false;
        }
        break;
    case MAP:
        fits = yyjson_is_obj(value);
        break;
    case NAMES:
        fits = yyjson_is_arr(value);
        JSON_EACH (item, value) fits &= yyjson_is_str(item);
        break;
    case TYPES:
        fits |= is_type_name(value);
        JSON_EACH (item, value) fits &= is_type_name(item);
        break;
    case NUMBER:
        fits = yyjson_is_raw(value);
        break;
    case LIST:
        break;
    case FLAG:
        fits = yyjson_is_bool(value);
        break;
    case TEXT:
        fits = yyjson_is_str(value);
        break;
    case PATTERN:
        fits =
            yyjson_is_str(value) && regexp_is_supported(check->scratch->heap, json_string(value));
        break;
    case REFERENCE:
        value = schema_resolve(check->root, json_string(value));
        fits = yyjson_is_obj(value) || yyjson_is_bool(value);
        break;
    }
    if (!fits) check->must_be = shapes[shape].must_be;
    return fits;
}

struct slice output_schema_fault(struct arena *scratch, yyjson_val *schema)
{
    struct check check = {scratch, schema, buffer_in(scratch)};
    if (has_shape(&check, schema, SCHEMA)) return NO_SLICE;
    return JOIN(scratch, "is no JSON Schema that cairn can check: `", buffer_slice(&check.path),
                check.must_be != NULL ? "` must be " : "` is not a keyword that it knows",
                check.must_be != NULL ? check.must_be : "");
}
