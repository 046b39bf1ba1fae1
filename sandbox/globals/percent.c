#include "url.h"

void percent_encode(DynBuf *out, struct span text, const char *reserved)
{
    static const uint8_t digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = (uint8_t)text.ptr[i];
        bool is_plain = is_ascii_letter(byte) || is_ascii_digit(byte) ||
                        (byte >= ' ' && byte <= '~' && !byte_is_among(byte, reserved));
        const uint8_t escape[] = {is_plain ? byte : '%', digits[byte / 16], digits[byte % 16]};
        dbuf_put(out, escape, is_plain ? 1 : 3);
    }
}

void percent_decode(DynBuf *out, struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        int high = text.ptr[i] == '%' && i + 2 < text.len ? from_hex(text.ptr[i + 1]) : -1;
        int low = high >= 0 ? from_hex(text.ptr[i + 2]) : -1;
        dbuf_putc(out, (uint8_t)(low >= 0 ? (high * 16) + low : text.ptr[i]));
        if (low >= 0) i += 2;
    }
}
