#include "base/text.h"

static bool is_continuation(char byte)
{
    return ((uint8_t)byte & 0xC0) == 0x80;
}

size_t text_character_length(struct slice s)
{
    uint8_t first = (uint8_t)s.ptr[0];
    if (first < 0x80) return 1;
    if (first < 0xC2 || first > 0xF4) return 0;
    size_t len = 2 + (first >= 0xE0) + (first >= 0xF0);
    if (s.len < len) return 0;
    for (size_t i = 1; i < len; i++) {
        if (!is_continuation(s.ptr[i])) return 0;
    }
    uint8_t second = (uint8_t)s.ptr[1];
    bool overlong = (first == 0xE0 && second < 0xA0) || (first == 0xF0 && second < 0x90);
    bool out_of_range = (first == 0xED && second > 0x9F) || (first == 0xF4 && second > 0x8F);
    return overlong || out_of_range ? 0 : len;
}

void text_put_valid(struct buffer *out, struct slice bytes)
{
    size_t start = 0;
    for (size_t at = 0; at < bytes.len;) {
        size_t len = text_character_length(slice_from(bytes, at));
        if (len == 0) {
            buffer_put_bytes(out, bytes.ptr + start, at - start);
            PUT(out, "\xEF\xBF\xBD");
            start = ++at;
        }
        at += len;
    }
    PUT(out, slice_from(bytes, start));
}

enum surrogate { NO_SURROGATE, HIGH_SURROGATE, LOW_SURROGATE };

static bool is_hex_digit(char c)
{
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F');
}

static enum surrogate surrogate_at(const char *json, size_t len, size_t at)
{
    if (at + 6 > len || json[at] != '\\' || json[at + 1] != 'u') return NO_SURROGATE;
    if ((json[at + 2] | 0x20) != 'd') return NO_SURROGATE;
    /* Repairing a malformed escape could swallow a quote, and make JSON of what is none. */
    for (size_t i = 3; i < 6; i++) {
        if (!is_hex_digit(json[at + i])) return NO_SURROGATE;
    }
    int digit = json[at + 3] | 0x20;
    if (digit == '8' || digit == '9' || digit == 'a' || digit == 'b') return HIGH_SURROGATE;
    return digit >= 'c' && digit <= 'f' ? LOW_SURROGATE : NO_SURROGATE;
}

void text_replace_lone_surrogates(char *json, size_t len)
{
    static const char replacement[4] = {'F', 'F', 'F', 'D'};
    for (size_t at = 0; at < len; at++) {
        if (json[at] != '\\') continue;
        enum surrogate first = surrogate_at(json, len, at);
        if (first == HIGH_SURROGATE && surrogate_at(json, len, at + 6) == LOW_SURROGATE) {
            at += 6;
        } else if (first != NO_SURROGATE) {
            memcpy(json + at + 2, replacement, sizeof replacement);
        }
        at++; /* The escaped character may itself be a backslash. */
    }
}

struct slice text_head(struct slice text, size_t limit)
{
    if (text.len <= limit) return text;
    while (limit > 0 && is_continuation(text.ptr[limit])) limit--;
    return (struct slice){text.ptr, limit};
}

bool text_has_control(struct slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        if ((uint8_t)text.ptr[i] < 0x20) return true;
    }
    return false;
}

static bool needs_escape(char byte)
{
    return (uint8_t)byte < 0x20 || byte == '"' || byte == '\\';
}

/* How many bytes at the start of `text` need no escape. Tests eight at a time. */
static size_t plain_length(struct slice text)
{
    const uint64_t ones = 0x0101010101010101;
    size_t at = 0;
    for (; at + 8 <= text.len; at += 8) {
        uint64_t word;
        memcpy(&word, text.ptr + at, 8);
        uint64_t borrows =
            (word - ones * 0x20) | ((word ^ (ones * '"')) - ones) | ((word ^ (ones * '\\')) - ones);
        if (borrows & ~word & (ones * 0x80)) break;
    }
    while (at < text.len && !needs_escape(text.ptr[at])) at++;
    return at;
}

static void put_escape(struct buffer *out, char byte)
{
    static const char letters[] = "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu";
    char *at = buffer_reserve(out, 6);
    at[0] = '\\';
    at[1] = byte < 0x20 ? letters[(uint8_t)byte] : byte;
    out->len += 2;
    if (at[1] != 'u') return;
    at[2] = at[3] = '0';
    at[4] = (char)('0' + (byte >> 4));
    at[5] = "0123456789ABCDEF"[byte & 15];
    out->len += 4;
}

void buffer_put_json_text(struct buffer *buffer, struct json_text text)
{
    struct slice rest = text.text;
    buffer_reserve(buffer, rest.len + rest.len / 4 + 2);
    if (text.quotes) PUT(buffer, "\"");
    while (rest.len > 0) {
        size_t plain = plain_length(rest);
        buffer_put_bytes(buffer, rest.ptr, plain);
        if (plain < rest.len) put_escape(buffer, rest.ptr[plain]);
        rest = slice_from(rest, plain + 1);
    }
    if (text.quotes) PUT(buffer, "\"");
}

/* The last place at or before `at` that splits neither a character nor an escape. The core writes
 * no surrogate escapes, so a pair cannot be split. */
static size_t escaped_boundary(struct slice text, size_t at)
{
    at = text_head(text, at).len;
    for (size_t back = 1; back <= 5 && back <= at; back++) {
        size_t start = at - back;
        if (text.ptr[start] != '\\') continue;
        size_t before = 0;
        while (before < start && text.ptr[start - before - 1] == '\\') before++;
        bool begins_escape = before % 2 == 0;
        return begins_escape && (back == 1 || text.ptr[start + 1] == 'u') ? start : at;
    }
    return at;
}

void text_put_clipped(struct buffer *out, struct slice text, size_t limit)
{
    if (text.len <= limit) {
        PUT(out, text);
        return;
    }
    size_t head = escaped_boundary(text, limit / 2);
    size_t tail = escaped_boundary(text, text.len - limit / 2);
    buffer_put_bytes(out, text.ptr, head);
    PUT(out, "\\n[... ", tail - head, " bytes omitted ...]\\n", slice_from(text, tail));
}

/* The length of the white space character that starts escaped `text`, or 0. */
static size_t space_length(struct slice text)
{
    static const char spaces[] = " |\\n|\\r|\\t|\\f|\\u000B|\\u001C|\\u001D|\\u001E|\\u001F|"
                                 "\xC2\x85|\xC2\xA0|\xE1\x9A\x80|\xE2\x80\xA8|\xE2\x80\xA9|"
                                 "\xE2\x80\xAF|\xE2\x81\x9F|\xE3\x80\x80|\xEF\xBB\xBF";
    if (text.ptr[0] > ' ' && text.ptr[0] < 0x7F && text.ptr[0] != '\\') return 0;
    bool en_quad_to_hair_space =
        text.len >= 3 && slice_starts_with(text, "\xE2\x80") && (uint8_t)text.ptr[2] <= 0x8A;
    if (en_quad_to_hair_space) return 3;
    for (struct slice rest = slice_of(spaces); rest.len > 0;) {
        struct slice space = slice_split(&rest, '|');
        if (text.len >= space.len && memcmp(text.ptr, space.ptr, space.len) == 0) return space.len;
    }
    return 0;
}

bool text_is_blank(struct slice text)
{
    while (text.len > 0) {
        size_t len = space_length(text);
        if (len == 0) return false;
        text = slice_from(text, len);
    }
    return true;
}
