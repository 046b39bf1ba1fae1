/* value.h: the one encoding in which values enter and leave a guest. js/sandbox is the other end.
 *
 * V1. A value arrives as an equal copy, or is refused with the path to the part at fault.
 * V2. A copy has an object's own enumerable string keys, in order, and an array's elements and
 *     holes. A part that appears twice is copied twice.
 *
 * A value is a tag and what the tag's comment lists. `count` and `id` are LEB128; the rest is
 * little-endian. A list of keys is sent once per value, as a shape, and so are a template's
 * strings. The ids of each count from 0. */
#ifndef SANDBOX_VALUE_H
#define SANDBOX_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <quickjs.h>

enum value_tag {
    VALUE_UNDEFINED,
    VALUE_NULL,
    VALUE_FALSE,
    VALUE_TRUE,
    VALUE_INT,      /* int32 */
    VALUE_FLOAT,    /* float64 */
    VALUE_BIGINT,   /* string of decimal digits */
    VALUE_LATIN1,   /* count, bytes */
    VALUE_UTF16,    /* count, a byte of padding if the buffer offset is odd, code units */
    VALUE_ARRAY,    /* count, values */
    VALUE_HOLE,     /* only as an element */
    VALUE_SHAPE,    /* an object with new keys: count, strings, values */
    VALUE_OBJECT,   /* id of a shape, values */
    VALUE_BARE,     /* object, which has no prototype */
    VALUE_DATE,     /* float64 */
    VALUE_REGEXP,   /* source, flags */
    VALUE_MAP,      /* array of keys and values in turn */
    VALUE_SET,      /* array */
    VALUE_BYTES,    /* count, bytes */
    VALUE_ERROR,    /* name, message, array with the cause or empty, object of other properties */
    VALUE_FUNCTION, /* id, given by the side that keeps the function */
    VALUE_TEMPLATE, /* id of its strings, those as an array if the id is new, array of values */
};

enum { VALUE_MAX_DEPTH = 256 };

/* Bytes in the guest's heap, so they count against its limit. */
struct value_buffer {
    uint8_t *bytes;
    size_t size, capacity;
};

/* These fail only when the engine is out of memory. */
bool value_put_bytes(JSContext *ctx, struct value_buffer *out, const void *bytes, size_t size);
bool value_put_count(JSContext *ctx, struct value_buffer *out, uint8_t tag, uint32_t count);

struct value_rules {
    /* Starts the path in an error, as in `result.rows[3].owner`. */
    const char *name;
    /* For logs: describe what V1 would refuse. */
    bool lenient;
    /* If set, functions cross: keeps one and gives its id, or throws. */
    bool (*keep_function)(JSContext *ctx, JSValueConst function, uint32_t *id);
    /* If set, templates cross: gives the two arrays of `object`, borrowed, if it is one. */
    bool (*open_template)(JSValueConst object, JSValueConst parts[2]);
};

/* Appends `value`, running its getters. On failure it throws, leaving part of a value in `out`. */
bool value_write(JSContext *ctx, struct value_buffer *out, JSValueConst value,
                 const struct value_rules *rules);

/* Decodes one value from `bytes`, which are aligned to 2, or throws. Runs no guest code.
 * `host_function` makes the guest's stand-in for a function; if NULL, functions are refused. */
JSValue value_read(JSContext *ctx, const uint8_t *bytes, size_t size,
                   JSValue (*host_function)(JSContext *ctx, uint32_t id));

#endif
