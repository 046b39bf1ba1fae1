#include "model/config/validate.h"

#include "base/text.h"
#include "model/config/formats.h"
#include "model/config/regexp.h"
#include "model/config/schema.h"

/* References and combinations can multiply the work, so past these the value is refused. */
enum {
    MOST_DEPTH = 96,
    SCHEMA_FUEL = 16,
    FUEL = 1 << 22,
    EXACT_FUEL = 1 << 25,
    SHOWN_BYTES = 200,
    FORMS_BYTES = 600
};

#define TOO_INTRICATE "it is too intricate to check"

struct validation {
    struct arena *scratch;
    yyjson_val *root;
    unsigned depth;
    unsigned trials; /* Within one, nobody reads an error, so none is written. */
    int64_t fuel;
    bool is_exact;
    struct buffer *absent;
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
    if (job->trials > 0) return slice_of(complaint);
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
    return slice_is(type, schema_type_of(value));
}

static bool has_type(yyjson_val *schema, yyjson_val *value)
{
    yyjson_val *type = json_get(schema, "type");
    bool matches = type == NULL || is_type(value, json_string(type)) ||
                   (yyjson_is_null(value) && json_get_true(schema, "nullable"));
    JSON_EACH (one, type) matches |= is_type(value, json_string(one));
    return matches;
}

static yyjson_val *member(yyjson_val *object, struct slice key)
{
    return yyjson_obj_getn(object, key.ptr, key.len);
}

static bool is_same(yyjson_val *a, yyjson_val *b)
{
    if (yyjson_is_raw(a) && yyjson_is_raw(b)) return json_to_double(a) == json_to_double(b);
    if (!yyjson_is_ctn(a) || yyjson_get_type(a) != yyjson_get_type(b)) return yyjson_equals(a, b);
    bool same = yyjson_get_len(a) == yyjson_get_len(b);
    yyjson_arr_iter others = yyjson_arr_iter_with(b);
    JSON_EACH (item, a) same = same && is_same(item, yyjson_arr_iter_next(&others));
    JSON_EACH_MEMBER (key, a) same = same && is_same(json_member(key), member(b, json_string(key)));
    return same;
}

/* Values that are the same have the same. */
static uint64_t hash_of(yyjson_val *value)
{
    double number = json_to_double(value) + 0.0; /* Not -0. */
    uint64_t hash =
        slice_hash(yyjson_is_raw(value) ? (struct slice){(const char *)&number, sizeof number}
                                        : json_string(value));
    JSON_EACH (item, value) hash = hash * 31 + hash_of(item);
    JSON_EACH_MEMBER (key, value) hash += hash_of(key) * (hash_of(json_member(key)) | 1);
    return hash + yyjson_get_type(value);
}

static double size_of(yyjson_val *value)
{
    if (yyjson_is_raw(value)) return json_to_double(value);
    struct slice text = json_string(value);
    size_t characters = 0;
    for (size_t i = 0; i < text.len; i++) characters += ((uint8_t)text.ptr[i] & 0xC0U) != 0x80;
    return (double)(characters + yyjson_arr_size(value) + yyjson_obj_size(value));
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
        {"minProperties", "object", "must have a number of members of at least", false, false},
        {"maxProperties", "object", "must have a number of members of at most", true, false},
    };
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        yyjson_val *bound = json_get(schema, bounds[i].keyword);
        if (!yyjson_is_raw(bound) || !is_type(value, slice_of(bounds[i].type))) continue;
        if (yyjson_is_obj(value) && (!job->is_exact || job->absent != NULL)) continue;
        double excess = (size_of(value) - json_to_double(bound)) * (bounds[i].is_upper ? 1 : -1);
        if (excess < 0 || (excess == 0 && !bounds[i].is_exclusive)) continue;
        return fault(job, path, bounds[i].complaint, bound);
    }
    return NO_SLICE;
}

static bool matches(struct validation *job, struct slice pattern, yyjson_val *text)
{
    return regexp_matches(job->scratch->heap, pattern, json_string(text), &job->fuel);
}

/* What a schema that fails has listed as absent does not count. */
static bool fits(struct validation *job, yyjson_val *schema, yyjson_val *value)
{
    size_t listed = job->absent != NULL ? job->absent->len : 0;
    job->trials++;
    bool is_fit = validate(job, schema, value, NULL).len == 0;
    job->trials--;
    if (!is_fit && job->absent != NULL) job->absent->len = listed;
    return is_fit;
}

/* A keyword that only validate_exactly knows. */
static yyjson_val *exact_rule(const struct validation *job, yyjson_val *schema, const char *keyword)
{
    return job->is_exact ? json_get(schema, keyword) : NULL;
}

static struct slice validate_required(struct validation *job, yyjson_val *names, yyjson_val *object,
                                      const struct path *path)
{
    JSON_EACH (name, names) {
        if (member(object, json_string(name)) != NULL) continue;
        return fault(job, &(struct path){path, json_string(name)}, "is required", NULL);
    }
    return NO_SLICE;
}

static struct slice validate_member(struct validation *job, yyjson_val *schema, yyjson_val *key,
                                    const struct path *path)
{
    yyjson_val *value = json_member(key);
    yyjson_val *rule = member(json_get(schema, "properties"), json_string(key));
    struct slice error = validate(job, rule, value, path);
    if (error.len > 0 && job->absent != NULL && yyjson_is_null(value) &&
        !schema_requires(schema, key)) {
        buffer_put_bytes(job->absent, (const char *)&value, sizeof(yyjson_val *));
        return NO_SLICE;
    }
    yyjson_val *patterns = json_get(schema, "patternProperties");
    bool is_known = rule != NULL || (patterns != NULL && !job->is_exact);
    JSON_EACH_MEMBER (pattern, job->is_exact ? patterns : NULL) {
        if (error.len > 0 || !matches(job, json_string(pattern), key)) continue;
        is_known = true;
        error = validate(job, json_member(pattern), value, path);
    }
    if (!is_known) error = validate(job, json_get(schema, "additionalProperties"), value, path);
    yyjson_val *names = exact_rule(job, schema, "propertyNames");
    return fits(job, names, key) ? error : fault(job, path, "its name must fit", names);
}

static struct slice validate_members(struct validation *job, yyjson_val *schema, yyjson_val *object,
                                     const struct path *path)
{
    static const char *const dependents[] = {"dependencies", "dependentRequired",
                                             "dependentSchemas"};
    struct slice error = validate_required(job, json_get(schema, "required"), object, path);
    JSON_EACH_MEMBER (key, object) {
        if (error.len > 0) break;
        error = validate_member(job, schema, key, &(struct path){path, json_string(key)});
        for (size_t i = 0; i < COUNT_OF(dependents) && error.len == 0; i++) {
            yyjson_val *rule = member(exact_rule(job, schema, dependents[i]), json_string(key));
            error = yyjson_is_arr(rule) ? validate_required(job, rule, object, path)
                                        : validate(job, rule, object, path);
        }
    }
    return error;
}

static struct slice validate_items(struct validation *job, yyjson_val *schema, yyjson_val *array,
                                   const struct path *path)
{
    yyjson_val *first = json_get(schema, "prefixItems");
    yyjson_val *others = json_get(schema, "items");
    if (job->is_exact && yyjson_is_arr(others)) { /* A tuple, in older drafts. */
        first = others;
        others = json_get(schema, "additionalItems");
    }
    yyjson_val *wanted = exact_rule(job, schema, "contains");
    size_t index = 0;
    uint64_t found = 0;
    JSON_EACH (item, array) {
        yyjson_val *rule = yyjson_arr_get(first, index);
        struct slice error = validate(job, rule != NULL ? rule : others, item,
                                      &(struct path){path, NO_SLICE, index++});
        if (error.len > 0) return error;
        found += fits(job, wanted, item);
    }
    uint64_t least = 1;
    uint64_t most = UINT64_MAX;
    json_to_number(json_get(schema, "minContains"), &least);
    json_to_number(json_get(schema, "maxContains"), &most);
    if (wanted != NULL && (found < least || found > most)) {
        return fault(job, path,
                     found < least ? "has too few items that fit" : "has too many items that fit",
                     wanted);
    }
    bool is_set = yyjson_is_true(exact_rule(job, schema, "uniqueItems"));
    yyjson_val *repeat = is_set ? validate_find_repeat(job->scratch->heap, array) : NULL;
    return repeat != NULL ? fault(job, path, "must not repeat", repeat) : NO_SLICE;
}

/* Decimal fractions are not exact as doubles: 19.99 / 0.01 is a little below 1,999. */
static bool is_multiple(double number, double factor)
{
    double times = __builtin_fabs(number / factor);
    return times >= 0x1p53 ||
           __builtin_fabs(times - (double)(int64_t)(times + 0.5)) <= times * 0x1p-51;
}

static struct slice validate_scalar(struct validation *job, yyjson_val *schema, yyjson_val *value,
                                    const struct path *path)
{
    yyjson_val *factor = json_get(schema, "multipleOf");
    if (yyjson_is_raw(value) && json_to_double(factor) > 0 &&
        !is_multiple(json_to_double(value), json_to_double(factor))) {
        return fault(job, path, "must be a multiple of", factor);
    }
    if (!yyjson_is_str(value)) return NO_SLICE;
    /* A pattern outweighs a format: Zod has both for a time without a zone. */
    yyjson_val *pattern = json_get(schema, "pattern");
    yyjson_val *format = json_get(schema, "format");
    const char *standard = format_pattern(json_string(format));
    if (pattern != NULL ? matches(job, json_string(pattern), value)
                        : standard == NULL || matches(job, slice_of(standard), value)) {
        return NO_SLICE;
    }
    return standard != NULL ? fault(job, path, "must have the format", format)
                            : fault(job, path, "must match", pattern);
}

/* Unless it is exact, `oneOf` counts as `anyOf`: a keyword that is skipped may be what tells its
 * forms apart. */
static struct slice validate_forms(struct validation *job, yyjson_val *schema, const char *keyword,
                                   yyjson_val *value, const struct path *path)
{
    yyjson_val *forms = json_get(schema, keyword);
    bool has_fit = false;
    JSON_EACH (form, forms) {
        if (!fits(job, form, value)) continue;
        if (!job->is_exact || keyword[0] == 'a') return NO_SLICE;
        if (has_fit) return fault(job, path, "must fit only one form", NULL);
        has_fit = true;
    }
    if (has_fit || yyjson_arr_size(forms) == 0) return NO_SLICE;
    if (job->trials > 0) return slice_of("fits no form");
    /* Any of them may be the one that was meant. */
    struct buffer errors = buffer_in(job->scratch);
    JSON_EACH (form, forms) {
        if (errors.len > (job->is_exact ? FORMS_BYTES : 0)) break;
        PUT(&errors, errors.len > 0 ? "; or " : "", validate(job, form, value, path));
    }
    PUT(&errors, ", and no other form fits");
    return buffer_slice(&errors);
}

/* Nothing counts as absent in a schema that is only a question. */
static struct slice validate_conditions(struct validation *job, yyjson_val *schema,
                                        yyjson_val *value, const struct path *path)
{
    yyjson_val *barred = json_get(schema, "not");
    yyjson_val *condition = json_get(schema, "if");
    struct buffer *absent = job->absent;
    job->absent = NULL;
    bool is_barred = barred != NULL && absent == NULL && fits(job, barred, value);
    const char *branch = fits(job, condition, value) ? "then" : "else";
    job->absent = absent;
    if (is_barred) return fault(job, path, "must not fit", barred);
    return condition != NULL ? validate(job, json_get(schema, branch), value, path) : NO_SLICE;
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
    if (error.len == 0 && yyjson_is_obj(value)) error = validate_members(job, schema, value, path);
    if (error.len == 0 && yyjson_is_arr(value)) error = validate_items(job, schema, value, path);
    if (error.len == 0 && job->is_exact) error = validate_scalar(job, schema, value, path);
    if (error.len == 0 && job->is_exact) error = validate_conditions(job, schema, value, path);
    if (error.len == 0) error = validate_forms(job, schema, "anyOf", value, path);
    if (error.len == 0) error = validate_forms(job, schema, "oneOf", value, path);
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
    if (job->depth == MOST_DEPTH && job->is_exact) job->fuel = -1;
    job->fuel -= SCHEMA_FUEL;
    if (job->depth == MOST_DEPTH || job->fuel < 0) return slice_of(TOO_INTRICATE);
    job->depth++;
    struct slice error = validate_all(job, schema, value, path);
    job->depth--;
    return error;
}

struct slice validate_json(struct arena *scratch, yyjson_val *schema, yyjson_val *value)
{
    return validate(&(struct validation){scratch, schema, .fuel = FUEL}, schema, value, NULL);
}

struct slice validate_exactly(struct arena *scratch, yyjson_val *schema, yyjson_val *value,
                              struct buffer *absent)
{
    struct validation job = {scratch, schema, .fuel = EXACT_FUEL, .is_exact = true,
                             .absent = absent};
    struct slice error = validate(&job, schema, value, NULL);
    /* Under `not`, giving up would pass for a fit. */
    return job.fuel < 0 ? slice_of(TOO_INTRICATE) : error;
}

yyjson_val *validate_find_repeat(struct heap *heap, yyjson_val *container)
{
    size_t count = yyjson_get_len(container);
    size_t size = count * 2 + 1;
    struct arena arena = {.heap = heap};
    yyjson_val **seen = ARENA_ARRAY(&arena, yyjson_val *, size);
    yyjson_val *repeat = NULL;
    for (yyjson_val *item = container + 1; count-- > 0 && repeat == NULL;) {
        size_t at = (size_t)(hash_of(item) % size);
        while (seen[at] != NULL && !is_same(seen[at], item)) at = (at + 1) % size;
        if (seen[at] != NULL) repeat = item;
        seen[at] = item;
        item = json_end(item + yyjson_is_obj(container));
    }
    arena_free(&arena);
    return repeat;
}
