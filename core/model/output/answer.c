#include "model/output/answer.h"

#include "base/text.h"
#include "model/config/validate.h"
#include "model/output/format.h"

enum { MOST_NESTING = 128, EXACT_DIGITS = 15, SHOWN_BYTES = 100 };

/* What follows the first `mark`, or nothing. */
static struct slice after(struct slice text, const char *mark)
{
    while (text.len > 0 && !slice_starts_with(text, mark)) text = slice_from(text, 1);
    return slice_from(text, strlen(mark));
}

/* A fence ends at the last mark, since a string may hold one. So two fences give no JSON, and the
 * model is asked which it meant. */
static yyjson_val *parse_fenced(struct arena *scratch, struct slice text)
{
    text = after(text, "```");
    while (text.len > 0 && !slice_ends_with(text, "```")) text.len--;
    text = slice_without(text, "```");
    if (slice_starts_with(text, "json") || slice_starts_with(text, "JSON"))
        text = slice_from(text, 4);
    return json_parse(scratch, text);
}

static yyjson_val *parse_reply(struct arena *scratch, struct slice text)
{
    yyjson_val *value = json_parse(scratch, text);
    if (value == NULL && slice_starts_with(text, "```")) value = parse_fenced(scratch, text);
    if (value != NULL) return value;
    /* A template may have opened the block. What is in it is a draft, and never the answer. */
    if (slice_contains(text, "<think>") || slice_contains(text, "</think>")) {
        text = after(text, "</think>");
        value = json_parse(scratch, text);
    }
    return value != NULL ? value : parse_fenced(scratch, text);
}

/* Past 2^53 a double holds only some integers. One with an exponent and few digits is no id. */
static bool is_changed_by_reading(yyjson_val *value)
{
    double number = json_to_double(value);
    struct slice text = json_number(value);
    size_t digits = 0;
    while (digits < text.len && (text.ptr[digits] | 0x20) != 'e') digits++;
    bool is_rough = digits < text.len && digits <= EXACT_DIGITS && number - number == 0;
    return !(number > -0x1p53 && number < 0x1p53) && !is_rough;
}

/* What readers of JSON would take in different ways. */
static struct slice find_ambiguity(struct arena *scratch, yyjson_val *root)
{
    for (yyjson_val *value = root, *end = json_end(root); value < end; value++) {
        yyjson_val *key = yyjson_is_obj(value) ? validate_find_repeat(scratch->heap, value) : NULL;
        if (key != NULL) {
            return JOIN(scratch, "an object has the key ",
                        quoted(text_head(json_string(key), SHOWN_BYTES)), " twice");
        }
        if (yyjson_is_raw(value) && is_changed_by_reading(value)) {
            return JOIN(scratch, "the number ", text_head(json_number(value), SHOWN_BYTES),
                        " is too large to be read exactly");
        }
    }
    return NO_SLICE;
}

/* `is_absent` is by a value's distance from `root`. */
static void put_without(struct buffer *out, yyjson_val *value, yyjson_val *root,
                        const bool *is_absent)
{
    if (!yyjson_is_ctn(value)) {
        PUT(out, value);
        return;
    }
    PUT(out, yyjson_is_obj(value) ? "{" : "[");
    JSON_EACH_MEMBER (key, value) {
        if (is_absent[json_member(key) - root]) continue;
        buffer_comma(out);
        PUT(out, key, ":");
        put_without(out, json_member(key), root, is_absent);
    }
    JSON_EACH (item, value) {
        buffer_comma(out);
        put_without(out, item, root, is_absent);
    }
    PUT(out, yyjson_is_obj(value) ? "}" : "]");
}

static struct typed_answer check(struct arena *scratch, yyjson_val *schema, yyjson_val *value)
{
    if (validate_exactly(scratch, schema, value, NULL).len == 0)
        return (struct typed_answer){JOIN(scratch, value)};

    /* OF2 */
    struct buffer absent = buffer_in(scratch);
    struct slice error = validate_exactly(scratch, schema, value, &absent);
    if (error.len > 0) return (struct typed_answer){.error = error};
    bool *is_absent = ARENA_ARRAY(scratch, bool, (size_t)(json_end(value) - value));
    yyjson_val **nulls = (void *)absent.ptr;
    for (size_t i = 0; i < absent.len / sizeof *nulls; i++) is_absent[nulls[i] - value] = true;
    struct buffer json = buffer_in(scratch);
    put_without(&json, value, value, is_absent);
    error = validate_exactly(scratch, schema, json_parse(scratch, buffer_slice(&json)), NULL);
    return (struct typed_answer){error.len > 0 ? NO_SLICE : buffer_slice(&json), error};
}

struct typed_answer answer_read(struct arena *scratch, yyjson_val *schema, struct slice text,
                                size_t nesting)
{
    yyjson_val *value = parse_reply(scratch, text);
    struct slice error = value == NULL ? slice_of("it is not JSON")
                         : json_nests_within(scratch, value, MIN_OF(nesting, MOST_NESTING))
                             ? find_ambiguity(scratch, value)
                             : slice_of("it nests too deeply");
    if (error.len > 0) return (struct typed_answer){.error = error};

    /* OF1. A model that is not bound may leave the wrapper out. */
    yyjson_val *inner = yyjson_obj_size(value) == 1 ? json_get(value, "value") : NULL;
    return check(scratch, schema, inner != NULL && output_is_wrapped(schema) ? inner : value);
}
