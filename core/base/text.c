#include "base/text.h"

#include "base/word.h"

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

static size_t valid_length(struct slice bytes)
{
    size_t at = 0;
    while (at < bytes.len) {
        bool is_ascii = at + WORD_BYTES <= bytes.len && (word_at(bytes.ptr + at) & WORD_MARKS) == 0;
        size_t len = is_ascii ? WORD_BYTES : text_character_length(slice_from(bytes, at));
        if (len == 0) break;
        at += len;
    }
    return at;
}

void text_put_valid(struct buffer *out, struct slice bytes)
{
    while (bytes.len > 0) {
        size_t valid = valid_length(bytes);
        PUT(out, ((struct slice){bytes.ptr, valid}), valid < bytes.len ? REPLACEMENT : "");
        bytes = slice_from(bytes, valid + 1);
    }
}

struct slice text_repaired(struct arena *arena, struct slice bytes)
{
    if (valid_length(bytes) == bytes.len) return bytes;
    struct buffer repaired = buffer_in(arena);
    text_put_valid(&repaired, bytes);
    return buffer_slice(&repaired);
}

uint32_t text_escaped_unit(struct slice json, size_t at)
{
    if (at + ESCAPE_BYTES > json.len || json.ptr[at] != '\\' || json.ptr[at + 1] != 'u') return 0;
    uint32_t unit = 0;
    for (size_t i = at + 2; i < at + ESCAPE_BYTES; i++) {
        char digit = json.ptr[i];
        bool is_letter = (uint8_t)((digit | 0x20) - 'a') < 6;
        if (!is_letter && (digit < '0' || digit > '9')) return 0;
        unit = unit * 16 + (digit & 15) + (is_letter ? 9 : 0);
    }
    return unit;
}

/* A malformed escape stays: repairing it could swallow a quote and make JSON of what is none. */
void text_replace_lone_surrogates(char *json, size_t len)
{
    static const char replacement[4] = {'F', 'F', 'F', 'D'};
    struct slice whole = {json, len};
    for (size_t at = 0; at < len; at++) {
        if (json[at] != '\\') continue;
        uint32_t unit = text_escaped_unit(whole, at);
        if (is_high_surrogate(unit) &&
            is_low_surrogate(text_escaped_unit(whole, at + ESCAPE_BYTES))) {
            at += ESCAPE_BYTES;
        } else if (is_high_surrogate(unit) || is_low_surrogate(unit)) {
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

/* Returns where the escape ends. */
static char *write_escape(char *to, char byte)
{
    static const char letters[] = "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu";
    to[0] = '\\';
    to[1] = byte < 0x20 ? letters[(uint8_t)byte] : byte;
    if (to[1] != 'u') return to + 2;
    to[2] = to[3] = '0';
    to[4] = (char)('0' + (byte >> 4));
    to[5] = "0123456789ABCDEF"[byte & 15];
    return to + ESCAPE_BYTES;
}

/* Copies a word before it looks at it, and then keeps as much as needed no escape. */
void buffer_put_escaped(struct buffer *buffer, struct slice text)
{
    enum { STEP_ROOM = WORD_BYTES + ESCAPE_BYTES };
    for (size_t at = 0; at < text.len;) {
        size_t left = text.len - at;
        bool may_fit = buffer->capacity - buffer->len >= left + STEP_ROOM;
        char *to = buffer_reserve(buffer, may_fit ? 0 : left + left / ESCAPE_SHARE + STEP_ROOM);
        const char *last = buffer->ptr + buffer->capacity - STEP_ROOM;
        while (at < text.len && to <= last) {
            if (at + WORD_BYTES <= text.len) {
                uint64_t word = word_at(text.ptr + at);
                uint64_t marks = word_mark_below(word, 0x20) | word_mark_equal(word, '"') |
                                 word_mark_equal(word, '\\');
                size_t plain = marks != 0 ? word_first(marks) : WORD_BYTES;
                word_copy(to, text.ptr + at);
                to += plain;
                at += plain;
                if (marks == 0) continue;
            }
            char byte = text.ptr[at++];
            if (needs_escape(byte)) {
                to = write_escape(to, byte);
            } else {
                *to++ = byte;
            }
        }
        buffer->len = (size_t)(to - buffer->ptr);
    }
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

static void put_clipped(struct buffer *out, struct slice text, size_t limit, size_t omitted)
{
    if (text.len <= limit) {
        PUT(out, text);
        return;
    }
    size_t head = escaped_boundary(text, limit / 2);
    size_t tail = escaped_boundary(text, text.len - limit / 2);
    buffer_put_bytes(out, text.ptr, head);
    PUT(out, "\\n[... ", omitted + tail - head, " bytes omitted ...]\\n", slice_from(text, tail));
}

void text_put_clipped(struct buffer *out, struct slice text, size_t limit)
{
    put_clipped(out, text, limit, 0);
}

void text_put_json_clipped(struct buffer *out, struct slice json, size_t limit)
{
    struct slice head = text_head(json, limit);
    size_t tail_at = MAX_OF(head.len, text_head(json, json.len - MIN_OF(json.len, limit)).len);
    size_t omitted = tail_at - head.len;
    for (size_t at = head.len; at < tail_at; at++)
        omitted += json.ptr[at] == '"' || json.ptr[at] == '\\';
    struct buffer ends = buffer_on_heap(out->heap);
    PUT(&ends, escaped(head), escaped(slice_from(json, tail_at)));
    put_clipped(out, buffer_slice(&ends), limit, omitted);
    buffer_free(&ends);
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

size_t text_find_quote(struct slice json, size_t from)
{
    for (size_t at = from;; at++) {
        at = slice_find(json, at, '"');
        size_t before = at;
        while (before > from && json.ptr[before - 1] == '\\') before--;
        if (at == json.len || (at - before) % 2 == 0) return at;
    }
}

bool text_is_traceparent(struct slice text)
{
    static const char form[] = "00-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
    if (text.len != strlen(form)) return false;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (form[i] == 'x' ? !is_digit(c) && (c < 'a' || c > 'f') : c != form[i]) return false;
    }
    return !slice_contains(text, "-00000000000000000000000000000000-") &&
           !slice_contains(text, "-0000000000000000-");
}
