#include "put.h"

void put_span(DynBuf *out, struct span bytes)
{
    dbuf_put(out, (const uint8_t *)bytes.ptr, bytes.len);
}

void put_number(DynBuf *out, const char *before, uint64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + (number % 10));
        number /= 10;
    } while (number > 0);
    dbuf_putstr(out, before);
    put_span(out, (struct span){digits + start, sizeof digits - start});
}

void put_quoted(DynBuf *out, const char *before, struct span text)
{
    const uint8_t *bytes = (const uint8_t *)text.ptr;
    size_t copied = 0;
    dbuf_putstr(out, before);
    dbuf_putc(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = bytes[i];
        bool is_surrogate = byte == 0xED && i + 2 < text.len && bytes[i + 1] >= 0xA0;
        if (byte >= ' ' && byte != '"' && byte != '\\' && !is_surrogate) continue;
        dbuf_put(out, bytes + copied, i - copied);
        if (is_surrogate) {
            dbuf_putstr(out, "\\ufffd");
            i += 2;
        } else if (byte == '\n' || byte >= ' ') {
            dbuf_putc(out, '\\');
            dbuf_putc(out, byte == '\n' ? 'n' : byte);
        } else {
            dbuf_printf(out, "\\u%04x", byte);
        }
        copied = i + 1;
    }
    dbuf_put(out, bytes + copied, text.len - copied);
    dbuf_putc(out, '"');
}
