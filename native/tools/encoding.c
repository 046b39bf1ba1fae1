#include "tools/encoding.h"

#include <iconv.h>

#include "base/text.h"

bool recode(struct arena *arena, const char *from, const char *to, struct slice *text)
{
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1) return false;
    size_t left = text->len;
    size_t room = 2 * left;
    char *in = (char *)text->ptr;
    char *start = arena_alloc(arena, room);
    char *end = start;
    bool is_valid = iconv(converter, &in, &left, &end, &room) != (size_t)-1;
    iconv_close(converter);
    if (is_valid) *text = (struct slice){start, (size_t)(end - start)};
    return is_valid;
}

const char *utf16_encoding(struct slice bytes)
{
    if (slice_starts_with(bytes, "\xFF\xFE")) return "UTF-16LE";
    return slice_starts_with(bytes, "\xFE\xFF") ? "UTF-16BE" : NULL;
}

const char *decode_utf16(struct arena *arena, struct slice *bytes)
{
    const char *encoding = utf16_encoding(*bytes);
    return encoding != NULL && recode(arena, encoding, "UTF-8", bytes) ? encoding : NULL;
}

struct slice without_mark(struct slice text)
{
    return slice_starts_with(text, BYTE_ORDER_MARK) ? slice_from(text, 3) : text;
}

void put_with_lf(struct buffer *out, struct slice text)
{
    char *to = buffer_reserve(out, text.len);
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] != '\r' || i + 1 == text.len || text.ptr[i + 1] != '\n')
            *to++ = text.ptr[i];
    }
    out->len = (size_t)(to - out->ptr);
}

bool ends_lines_with_cr(struct slice text)
{
    return !slice_contains(text, "\n") && slice_contains(text, "\r");
}

struct slice swap_byte(struct arena *arena, struct slice text, char from, char to)
{
    char *copy = c_string(arena, text);
    for (size_t i = 0; i < text.len; i++) copy[i] = copy[i] == from ? to : copy[i];
    return (struct slice){copy, text.len};
}

bool decode_text(struct arena *arena, struct slice *bytes)
{
    decode_utf16(arena, bytes);
    if (!is_text(*bytes)) return false;
    if (ends_lines_with_cr(*bytes)) *bytes = swap_byte(arena, *bytes, '\r', '\n');
    struct buffer text = buffer_in(arena);
    put_with_lf(&text, without_mark(*bytes));
    *bytes = buffer_slice(&text);
    return true;
}

bool has_nul(struct slice bytes)
{
    return bytes.len > 0 && memchr(bytes.ptr, '\0', bytes.len) != NULL;
}

bool is_ascii(struct slice bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        if ((uint8_t)bytes.ptr[i] >= 0x80) return false;
    }
    return true;
}

bool is_text(struct slice bytes)
{
    for (size_t length = 0; bytes.len > 0; bytes = slice_from(bytes, length)) {
        length = (uint8_t)bytes.ptr[0] < 0x80 ? bytes.ptr[0] != '\0' : text_character_length(bytes);
        if (length == 0) return false;
    }
    return true;
}
