#include "turn/call_input.h"

#include <float.h>

#include "base/text.h"

enum { SHOWN_BYTES = 64 };

/* Whether a double would change the digits before the point. An exponent claims no such digits, but
 * may be past any double. */
static bool is_misread(yyjson_val *value)
{
    struct slice number = json_number(value);
    if (number.len == 0) return false;
    double size = json_to_double(value);
    size = MAX_OF(size, -size);
    if (size < 0x1p53 || size >= DBL_MAX) return size >= DBL_MAX;
    if (slice_contains(number, "e") || slice_contains(number, "E")) return false;
    while (slice_ends_with(number, "0")) number.len--; /* A round amount keeps its digits. */
    return number.len > DBL_DIG;
}

/* C reads the first of two equal keys and JavaScript the last, so a person could approve one value
 * and the tool run with the other. */
static yyjson_val *repeated_key(struct arena *scratch, yyjson_val *object)
{
    size_t slots = yyjson_obj_size(object) * 2;
    if (slots <= 2) return NULL;
    yyjson_val **seen = ARENA_ARRAY(scratch, yyjson_val *, slots);
    JSON_EACH_MEMBER (key, object) {
        size_t slot = (size_t)(slice_hash(json_string(key)) % slots);
        for (; seen[slot] != NULL; slot = (slot + 1) % slots) {
            if (slice_equals(json_string(seen[slot]), json_string(key))) return key;
        }
        seen[slot] = key;
    }
    return NULL;
}

struct slice call_input_fault(struct turn_run *run, struct call *call)
{
    struct arena *scratch = run->scratch;
    yyjson_val *input = json_parse(scratch, call->input);
    if (!json_nests_within(scratch, input, as_size(run->limits->nesting))) {
        call->input = slice_of("{}");
        return slice_of("nests too deeply.");
    }
    if (!yyjson_is_obj(input)) return slice_of(NOT_AN_OBJECT);

    /* A nested call may run on another machine, in JavaScript. */
    bool is_exact = !run->driver->bridge->reads_doubles && call->parent.len == 0;
    for (yyjson_val *value = input, *end = json_end(input); value < end; value++) {
        if (!is_exact && is_misread(value)) {
            return JOIN(
                scratch, "has the number ", text_head(json_number(value), SHOWN_BYTES),
                ", and JavaScript does not keep every digit of one past 2^53. Pass an id as "
                "a string, or an amount with an exponent.");
        }
        yyjson_val *key = repeated_key(scratch, value);
        if (key != NULL) {
            return JOIN(scratch, "has the key ", quoted(text_head(json_string(key), SHOWN_BYTES)),
                        " twice.");
        }
    }
    return NO_SLICE;
}
