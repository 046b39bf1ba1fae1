#include "../engine/meter.h"
#include "value.h"

bool value_put_bytes(JSContext *ctx, struct value_buffer *out, const void *bytes, size_t size)
{
    if (size > out->capacity - out->size) {
        size_t capacity = out->size + (out->size / 4) + size + 128;
        uint8_t *grown = js_realloc(ctx, out->bytes, capacity);
        if (grown == NULL) return false;
        out->bytes = grown;
        out->capacity = capacity;
    }
    metered_memmove(out->bytes + out->size, bytes, size);
    out->size += size;
    return true;
}

bool value_put_count(JSContext *ctx, struct value_buffer *out, uint8_t tag, uint32_t count)
{
    uint8_t bytes[6] = {tag};
    size_t size = 1;
    for (; count >= 0x80U; count >>= 7U) bytes[size++] = (uint8_t)(count | 0x80U);
    bytes[size++] = (uint8_t)count;
    return value_put_bytes(ctx, out, bytes, size);
}
