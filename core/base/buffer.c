#include "base/buffer.h"

#include "base/shared.h"
#include "base/word.h"

enum { FIRST_BYTES = 120, KEPT_BYTES = 65536, DOUBLED_BYTES = 1 << 20 };

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (buffer->ptr != NULL && extra <= buffer->capacity - buffer->len) {
        return buffer->ptr + buffer->len;
    }
    if (extra > SIZE_MAX / 4 || buffer->len > SIZE_MAX / 4)
        heap_panic(buffer->heap, "out of memory");

    /* The slack lets a closing bracket follow a large piece without another copy. */
    bool doubles = buffer->arena != NULL || buffer->capacity < DOUBLED_BYTES;
    size_t capacity = MAX_OF(buffer->len + extra + FIRST_BYTES,
                             buffer->capacity + buffer->capacity / (doubles ? 1 : 4));
    if (buffer->arena != NULL) {
        if (buffer->spills && capacity >= SHARED_BYTES) buffer->arena = NULL;
        char *moved = buffer->arena != NULL ? arena_alloc(buffer->arena, capacity)
                                            : heap_resize(buffer->heap, NULL, capacity);
        if (buffer->ptr != NULL) memcpy(moved, buffer->ptr, buffer->len);
        buffer->ptr = moved;
    } else {
        buffer->ptr = heap_resize(buffer->heap, buffer->ptr, capacity);
    }
    buffer->capacity = capacity;
    return buffer->ptr + buffer->len;
}

void buffer_clear(struct buffer *buffer)
{
    if (buffer->capacity > KEPT_BYTES) buffer_free(buffer);
    buffer->len = 0;
}

void buffer_free(struct buffer *buffer)
{
    if (buffer->arena == NULL) heap_free(buffer->heap, buffer->ptr);
    buffer->ptr = NULL;
    buffer->len = buffer->capacity = 0;
}

struct slice buffer_hand_over(struct buffer *buffer, struct arena *arena)
{
    struct slice bytes = shared_adopt(arena, buffer->ptr, buffer->len);
    *buffer = buffer_on_heap(buffer->heap);
    return bytes;
}

void buffer_comma(struct buffer *buffer)
{
    if (buffer->len == 0) return;
    char last = buffer->ptr[buffer->len - 1];
    if (last != '[' && last != '{') buffer_put_bytes(buffer, ",", 1);
}

void buffer_put_bytes(struct buffer *buffer, const char *bytes, size_t len)
{
    if (len == 0) return;
    if (len > buffer->capacity - buffer->len) buffer_reserve(buffer, len);
    copy_bytes(buffer->ptr + buffer->len, bytes, len);
    buffer->len += len;
}

static void put_number(struct buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    buffer_put_bytes(buffer, digits + start, sizeof digits - start);
}

/* The buffer's own bytes may yet move, so until buffer_spans their spans hold only where they end.
 * The last byte is copied, for those who look back at it. */
static void take_loan(struct buffer *buffer, struct slice bytes)
{
    const struct slice spans[] = {{NULL, buffer->len}, {bytes.ptr, bytes.len - 1}};
    buffer_put_bytes(buffer->loans, (const char *)spans, sizeof spans);
    buffer_put_bytes(buffer, bytes.ptr + bytes.len - 1, 1);
}

void buffer_take_loans(struct buffer *buffer, struct arena *arena)
{
    buffer->loans = ARENA_NEW(arena, struct buffer);
    *buffer->loans = buffer_in(arena);
}

struct slice buffer_spans(struct buffer *buffer)
{
    const struct slice last = {NULL, buffer->len};
    buffer_put_bytes(buffer->loans, (const char *)&last, sizeof last);
    struct slice *spans = (void *)buffer->loans->ptr;
    for (size_t i = 0, start = 0; i < buffer->loans->len / sizeof last; i += 2) {
        spans[i] = (struct slice){buffer->ptr + start, spans[i].len - start};
        start += spans[i].len;
    }
    return buffer_slice(buffer->loans);
}

void buffer_put_pieces(struct buffer *buffer, uint64_t kinds, const union piece *pieces)
{
    for (const union piece *piece = pieces; kinds != 0; piece++, kinds >>= PIECE_KIND_BITS) {
        enum piece_kind kind = kinds % (1 << PIECE_KIND_BITS);
        if (kind == PIECE_NUMBER) {
            put_number(buffer, piece->number);
        } else if (kind == PIECE_JSON) {
            buffer_put_json(buffer, piece->json);
        } else if (kind == PIECE_QUOTED || kind == PIECE_ESCAPED) {
            buffer_put_bytes(buffer, "\"", kind == PIECE_QUOTED);
            buffer_put_escaped(buffer, piece->bytes);
            buffer_put_bytes(buffer, "\"", kind == PIECE_QUOTED);
        } else if (kind == PIECE_LENT && buffer->loans != NULL &&
                   piece->bytes.len >= SHORTEST_LOAN) {
            take_loan(buffer, piece->bytes);
        } else {
            buffer_put_bytes(buffer, piece->bytes.ptr, piece->bytes.len);
        }
    }
}

struct slice arena_join(struct arena *arena, uint64_t kinds, const union piece *pieces)
{
    struct buffer joined = buffer_in(arena);
    joined.spills = true;
    buffer_put_pieces(&joined, kinds, pieces);
    return joined.arena != NULL ? buffer_slice(&joined) : buffer_hand_over(&joined, arena);
}
