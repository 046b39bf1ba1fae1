/* buffer.h: growing bytes, and PUT, which appends each argument according to its type:
 *
 *   PUT(out, "{\"seq\":", seq, ",\"tool\":", quoted(name), ",\"input\":", input, "}");
 *
 *   C string, struct slice   as it is
 *   an integer               in decimal; never negative
 *   bool                     true or false
 *   quoted(slice)            as a JSON string; the slice is valid UTF-8
 *   escaped(slice)           the same without the quotes
 *   yyjson_val *             as minified JSON; NULL gives null */
#ifndef CAIRN_BASE_BUFFER_H
#define CAIRN_BASE_BUFFER_H

#include "base/arena.h"

struct yyjson_val;

/* Start one with buffer_on_heap or buffer_in. */
struct buffer {
    char *ptr;
    size_t len;
    size_t capacity;
    struct heap *heap;
    struct arena *arena;
};

/* Needs buffer_free. */
static inline struct buffer buffer_on_heap(struct heap *heap)
{
    return (struct buffer){.heap = heap};
}

/* Lasts as long as the arena and needs no freeing. */
static inline struct buffer buffer_in(struct arena *arena)
{
    return (struct buffer){.heap = arena->heap, .arena = arena};
}

/* Valid until the buffer next grows. */
static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return (struct slice){buffer->ptr, buffer->len};
}

/* Makes room for `extra` more bytes and returns where they go. The caller advances `len`. */
char *buffer_reserve(struct buffer *buffer, size_t extra);

/* Empties the buffer, and gives its memory back if it has grown large. */
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* Appends a comma, unless the buffer is empty or a JSON array or object has just begun. */
void buffer_comma(struct buffer *buffer);

struct json_text {
    struct slice text;
    bool quotes;
};

static inline struct json_text quoted(struct slice text)
{
    return (struct json_text){text, true};
}

static inline struct json_text escaped(struct slice text)
{
    return (struct json_text){text, false};
}

void buffer_put_bytes(struct buffer *buffer, const char *bytes, size_t len);
void buffer_put_number(struct buffer *buffer, uint64_t number);
void buffer_put_bool(struct buffer *buffer, bool value);
void buffer_put_json_text(struct buffer *buffer, struct json_text text);
void buffer_put_json(struct buffer *buffer, struct yyjson_val *value);

ALWAYS_INLINE void buffer_put_slice(struct buffer *buffer, struct slice bytes)
{
    buffer_put_bytes(buffer, bytes.ptr, bytes.len);
}

ALWAYS_INLINE void buffer_put_string(struct buffer *buffer, const char *text)
{
    buffer_put_bytes(buffer, text, strlen(text));
}

/* clang-format off */
#define PUT_1(b, x) _Generic((x),                   \
    char *: buffer_put_string,                      \
    const char *: buffer_put_string,                \
    struct slice: buffer_put_slice,                 \
    struct json_text: buffer_put_json_text,         \
    struct yyjson_val *: buffer_put_json,           \
    bool: buffer_put_bool,                          \
    int: buffer_put_number,                         \
    unsigned: buffer_put_number,                    \
    unsigned long: buffer_put_number,               \
    unsigned long long: buffer_put_number)(b, x)
#define PUT_2(b, x, ...) PUT_1(b, x), PUT_1(b, __VA_ARGS__)
#define PUT_3(b, x, ...) PUT_1(b, x), PUT_2(b, __VA_ARGS__)
#define PUT_4(b, x, ...) PUT_1(b, x), PUT_3(b, __VA_ARGS__)
#define PUT_5(b, x, ...) PUT_1(b, x), PUT_4(b, __VA_ARGS__)
#define PUT_6(b, x, ...) PUT_1(b, x), PUT_5(b, __VA_ARGS__)
#define PUT_7(b, x, ...) PUT_1(b, x), PUT_6(b, __VA_ARGS__)
#define PUT_8(b, x, ...) PUT_1(b, x), PUT_7(b, __VA_ARGS__)
#define PUT_9(b, x, ...) PUT_1(b, x), PUT_8(b, __VA_ARGS__)
#define PUT_10(b, x, ...) PUT_1(b, x), PUT_9(b, __VA_ARGS__)
#define PUT_11(b, x, ...) PUT_1(b, x), PUT_10(b, __VA_ARGS__)
#define PUT_12(b, x, ...) PUT_1(b, x), PUT_11(b, __VA_ARGS__)
#define PUT_PICK(a, b, c, d, e, f, g, h, i, j, k, l, chosen, ...) chosen

/* Takes up to 12 pieces. Evaluates `buffer` once for each. */
#define PUT(buffer, ...)                                                                    \
    (PUT_PICK(__VA_ARGS__, PUT_12, PUT_11, PUT_10, PUT_9, PUT_8, PUT_7, PUT_6, PUT_5, PUT_4, \
              PUT_3, PUT_2, PUT_1, )(buffer, __VA_ARGS__))

/* The pieces joined into a slice that lasts as long as `arena`. */
#define JOIN(arena, ...) JOIN_NUMBERED(__COUNTER__, arena, __VA_ARGS__)
#define JOIN_NUMBERED(n, arena, ...) JOIN_INTO(n, arena, __VA_ARGS__)
#define JOIN_INTO(n, arena, ...) __extension__({    \
    struct buffer joined##n = buffer_in(arena);     \
    PUT(&joined##n, __VA_ARGS__);                   \
    buffer_slice(&joined##n);                       \
})
/* clang-format on */

#endif
