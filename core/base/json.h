/* json.h: reading JSON, on yyjson. Writing is PUT in buffer.h.
 *
 * J1. What is parsed is valid text: invalid UTF-8 and lone surrogates become U+FFFD.
 * J2. Numbers stay as they were written, so a value that is read and written again is unchanged.
 * J3. Every accessor takes NULL or a value of the wrong type, and answers with nothing. */
#ifndef CAIRN_BASE_JSON_H
#define CAIRN_BASE_JSON_H

#include <yyjson.h>

#include "base/buffer.h"

/* Returns NULL if `text` is not JSON. The value lasts as long as `arena`, whatever becomes of
 * `text`. Its long strings may lie in a shared block (shared.h), and then end in no NUL. */
yyjson_val *json_parse(struct arena *arena, struct slice text);

/* For `text` that json_parse refused: " is not JSON: ", what is wrong, and where. */
struct slice json_complaint(struct arena *arena, struct slice text);

/* Whether J1 changed this string. It is not known of one as long as SHARED_BYTES / 4. */
bool json_was_repaired(yyjson_val *value);

yyjson_val *json_get(yyjson_val *object, const char *key);

/* The decoded text of a string. */
struct slice json_string(yyjson_val *value);

/* A number as it was written. */
struct slice json_number(yyjson_val *value);

/* Exact for integers up to 2^53, and otherwise close enough to compare with a bound. */
double json_to_double(yyjson_val *value);

/* False unless `value` is a whole number from 0 to 2^53. */
bool json_to_number(yyjson_val *value, uint64_t *out);

struct slice json_get_string(yyjson_val *object, const char *key);
uint64_t json_get_number(yyjson_val *object, const char *key);
bool json_get_is(yyjson_val *object, const char *key, const char *text);
bool json_get_true(yyjson_val *object, const char *key);

static inline bool json_present(yyjson_val *value)
{
    return value != NULL && !yyjson_is_null(value);
}

/* The first key of `object` that is not among the space-separated `known`, or NULL. */
yyjson_val *json_unknown_key(yyjson_val *object, const char *known);

/* A document lies in memory in order: all that `value` holds, keys too, is between it and this. */
yyjson_val *json_end(yyjson_val *value);

/* Whether arrays and objects nest no more than `depth` deep. */
bool json_nests_within(struct arena *scratch, yyjson_val *value, size_t depth);

/* The inside of a JSON object or string that is known to be minified: all but its two ends. */
static inline struct slice json_inside(struct slice json)
{
    return json.len > 2 ? (struct slice){json.ptr + 1, json.len - 2} : NO_SLICE;
}

/* JSON_EACH(item, array) { ... } and JSON_EACH_MEMBER(key, object) { ... json_member(key) ... } */
#define JSON_EACH(item, array)                                                               \
    for (yyjson_arr_iter item##_at = yyjson_arr_iter_with(array), *item##_once = &item##_at; \
         item##_once != NULL; item##_once = NULL)                                            \
        for (yyjson_val * (item); ((item) = yyjson_arr_iter_next(&item##_at)) != NULL;)
#define JSON_EACH_MEMBER(key, object)                                                      \
    for (yyjson_obj_iter key##_at = yyjson_obj_iter_with(object), *key##_once = &key##_at; \
         key##_once != NULL; key##_once = NULL)                                            \
        for (yyjson_val * (key); ((key) = yyjson_obj_iter_next(&key##_at)) != NULL;)

static inline yyjson_val *json_member(yyjson_val *key)
{
    return yyjson_obj_iter_get_val(key);
}

#endif
