#include "base/buffer.h"

enum { FIRST_BYTES = 120, KEPT_BYTES = 65536 };

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (buffer->ptr != NULL && extra <= buffer->capacity - buffer->len) {
        return buffer->ptr + buffer->len;
    }
    if (extra > SIZE_MAX / 4 || buffer->len > SIZE_MAX / 4) panic(buffer->heap, "out of memory");

    /* The slack lets a closing bracket follow a large piece without another copy. */
    size_t capacity = MAX(buffer->len + extra + FIRST_BYTES, buffer->capacity * 2);
    if (buffer->arena != NULL) {
        char *moved = arena_alloc(buffer->arena, capacity);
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

void buffer_comma(struct buffer *buffer)
{
    if (buffer->len == 0) return;
    char last = buffer->ptr[buffer->len - 1];
    if (last != '[' && last != '{') PUT(buffer, ",");
}

void buffer_put_bytes(struct buffer *buffer, const char *bytes, size_t len)
{
    if (len == 0) return;
    if (len > buffer->capacity - buffer->len) buffer_reserve(buffer, len);
    memcpy(buffer->ptr + buffer->len, bytes, len);
    buffer->len += len;
}

void buffer_put_number(struct buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    buffer_put_bytes(buffer, digits + start, sizeof digits - start);
}

void buffer_put_bool(struct buffer *buffer, bool value)
{
    buffer_put_string(buffer, value ? "true" : "false");
}
