/* buffer.h: growing bytes, and PUT, which appends each argument according to its type:
 *
 *   PUT(out, "{\"seq\":", seq, ",\"tool\":", quoted(name), ",\"input\":", input, "}");
 *
 *   C string, struct slice   as it is
 *   an integer               in decimal; never negative
 *   bool                     true or false
 *   quoted(slice)            as a JSON string; the slice is valid UTF-8
 *   escaped(slice)           the same without the quotes
 *   lent(slice)              as it is, but a buffer that takes loans may only note where it lies
 *   yyjson_val *             as minified JSON; NULL gives null
 *
 * All arguments are evaluated before any is appended. */
#ifndef CAIRN_BASE_BUFFER_H
#define CAIRN_BASE_BUFFER_H

#include "base/arena.h"
#include "base/piece.h"

/* Start one with buffer_on_heap or buffer_in. */
struct buffer {
    char *ptr;
    size_t len;
    size_t capacity;
    struct heap *heap;
    struct arena *arena;
    struct buffer *loans; /* If set, it takes loans, and is read with buffer_spans. */
    bool spills;          /* It leaves its arena for the heap when it grows large. */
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

/* Shorter bytes are copied even if they are lent. */
enum { SHORTEST_LOAN = 2048 };

/* The notes of its loans go in `arena`. */
void buffer_take_loans(struct buffer *buffer, struct arena *arena);

static inline bool buffer_has_loans(const struct buffer *buffer)
{
    return buffer->loans != NULL && buffer->loans->len > 0;
}

/* The bytes of an array of struct slice, which in order are all that was put in a buffer that takes
 * loans. Nothing may be put after this. */
struct slice buffer_spans(struct buffer *buffer);

/* Makes room for `extra` more bytes and returns where they go. The caller advances `len`. */
char *buffer_reserve(struct buffer *buffer, size_t extra);

/* Empties the buffer, and gives its memory back if it has grown large. */
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* Moves a heap buffer's bytes into `arena`, where they can be shared, and leaves it empty. */
struct slice buffer_hand_over(struct buffer *buffer, struct arena *arena);

/* Appends a comma, unless the buffer is empty or a JSON array or object has just begun. */
void buffer_comma(struct buffer *buffer);

void buffer_put_bytes(struct buffer *buffer, const char *bytes, size_t len);

/* For PUT and JOIN. */
void buffer_put_pieces(struct buffer *buffer, uint64_t kinds, const union piece *pieces);
void buffer_put_escaped(struct buffer *buffer, struct slice text);
void buffer_put_json(struct buffer *buffer, struct yyjson_val *value);
struct slice arena_join(struct arena *arena, uint64_t kinds, const union piece *pieces);

/* Takes up to 12 pieces. */
#define PUT(buffer, ...) buffer_put_pieces(buffer, PIECES(__VA_ARGS__))

/* The pieces joined into a slice that lasts as long as `arena`. */
#define JOIN(arena, ...) arena_join(arena, PIECES(__VA_ARGS__))

#endif
