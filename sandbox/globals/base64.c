/* btoa and atob, whose strings hold one byte in each character. */
#include "native.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

NATIVE(encode)
{
    TEXT(input);
    TEXT(out);
    if (!require_arguments(ctx, argc, 1) || !text_put_value(ctx, &input, argv[0]))
        return JS_EXCEPTION;
    uint32_t bits = 0;
    uint32_t count = 0;
    for (struct span rest = span_in(&input); rest.len > 0;) {
        uint32_t point = text_take_point(&rest);
        if (point > 0xFF) {
            return throw_dom_exception(ctx, "InvalidCharacterError",
                                       "btoa takes only Latin-1: encode other text with "
                                       "TextEncoder, and pass one character for each byte");
        }
        bits = bits << 8U | point;
        for (count += 8; count >= 6; count -= 6)
            dbuf_putc(&out, alphabet[bits >> (count - 6) & 63]);
    }
    if (count > 0) dbuf_putc(&out, alphabet[bits << (6 - count) & 63]);
    dbuf_putstr(&out, count == 2 ? "==" : count == 4 ? "=" : "");
    return text_string(ctx, span_in(&out));
}

NATIVE(decode)
{
    TEXT(input);
    TEXT(out);
    if (!require_arguments(ctx, argc, 1) || !text_put_value(ctx, &input, argv[0]))
        return JS_EXCEPTION;
    uint32_t bits = 0;
    size_t digits = 0;
    size_t padding = 0;
    bool is_valid = true;
    for (size_t i = 0; i < input.size && is_valid; i++) {
        uint8_t byte = input.buf[i];
        const char *digit = memchr(alphabet, byte, sizeof alphabet - 1);
        if (byte == '=') {
            padding++;
        } else if (digit != NULL && padding == 0) {
            bits = bits << 6U | (uint32_t)(digit - alphabet);
            if (digits++ % 4 > 0) dbuf_putc(&out, (uint8_t)(bits >> ((4 - digits % 4) % 4 * 2)));
        } else {
            is_valid = byte_is_among(byte, " \t\n\f\r");
        }
    }
    if (!is_valid || digits % 4 == 1 || (padding > 0 && padding != (4 - digits % 4) % 4))
        return throw_dom_exception(ctx, "InvalidCharacterError", "atob's input is not base64");
    return qjs_new_string(ctx, (struct qjs_text){out.buf, out.size, false});
}

const member base64_globals[] = {METHOD("btoa", 1, encode, 0), METHOD("atob", 1, decode, 0), {0}};
