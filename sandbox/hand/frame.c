#include "frame.h"

#include <string.h>

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) at++;
    return at;
}

/* From an opening quote to just past its partner, or NULL. */
static const char *skip_string(const char *at, const char *end)
{
    for (const char *quote = at;;) {
        quote = memchr(quote + 1, '"', (size_t)(end - quote - 1));
        if (quote == NULL) return NULL;
        size_t backslashes = 0;
        while (*(quote - 1 - backslashes) == '\\') backslashes++;
        if (backslashes % 2 == 0) return quote + 1;
    }
}

/* To just past the value's last byte, or NULL. */
static const char *skip_value(const char *at, const char *end)
{
    const char *last = NULL;
    for (size_t depth = 0; (at = skip_space(at, end)) < end; last = at) {
        bool closes = *at == '}' || *at == ']';
        if (depth == 0 && (closes || *at == ',')) return last;
        if (closes) depth--;
        if (*at == '{' || *at == '[') depth++;
        at = *at == '"' ? skip_string(at, end) : at + 1;
        if (at == NULL) break;
    }
    return NULL;
}

bool frame_read(struct frame *frame, struct span text)
{
    const char *end = text.ptr + text.len;
    const char *at = skip_space(text.ptr, end);
    frame->count = 0;
    for (char opener = '{'; at < end && *at == opener; opener = ',') {
        const char *key = skip_space(at + 1, end);
        if (key == end || *key != '"' || frame->count == FRAME_MAX_MEMBERS) return false;
        const char *key_end = skip_string(key, end);
        if (key_end == NULL) return false;
        const char *colon = skip_space(key_end, end);
        if (colon == end || *colon != ':') return false;
        const char *value = skip_space(colon + 1, end);
        const char *value_end = skip_value(value, end);
        if (value_end == NULL) return false;

        frame->members[frame->count].key = (struct span){key + 1, (size_t)(key_end - key - 2)};
        frame->members[frame->count++].value = (struct span){value, (size_t)(value_end - value)};
        at = skip_space(value_end, end);
    }
    return frame->count > 0 && *at == '}' && skip_space(at + 1, end) == end;
}

static bool span_is(struct span span, const char *text)
{
    return span.len == strlen(text) && memcmp(span.ptr, text, span.len) == 0;
}

struct span frame_get(const struct frame *frame, const char *key)
{
    for (size_t i = 0; i < frame->count; i++) {
        if (span_is(frame->members[i].key, key)) return frame->members[i].value;
    }
    return (struct span){"", 0};
}

static struct span get_string(const struct frame *frame, const char *key)
{
    struct span value = frame_get(frame, key);
    bool is_string = value.len >= 2 && value.ptr[0] == '"' && value.ptr[value.len - 1] == '"';
    return is_string ? (struct span){value.ptr + 1, value.len - 2} : (struct span){"", 0};
}

bool frame_is(const struct frame *frame, const char *key, const char *text)
{
    return span_is(get_string(frame, key), text);
}

uint64_t frame_number(const struct frame *frame, const char *key)
{
    struct span digits = frame_get(frame, key);
    uint64_t number = 0;
    for (size_t i = 0; i < digits.len; i++) {
        if (i == 16 || digits.ptr[i] < '0' || digits.ptr[i] > '9') return 0;
        number = (number * 10) + (uint64_t)(digits.ptr[i] - '0');
    }
    return number;
}

bool frame_id(const struct frame *frame, const char *key, char id[FRAME_MAX_ID_BYTES + 1])
{
    struct span text = get_string(frame, key);
    if (text.len == 0 || text.len > FRAME_MAX_ID_BYTES) return false;
    for (size_t i = 0; i < text.len; i++) {
        id[i] = text.ptr[i];
        if (id[i] <= ' ' || id[i] > '~' || id[i] == '"' || id[i] == '\\') return false;
    }
    id[text.len] = '\0';
    return true;
}
