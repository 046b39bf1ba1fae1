#include "text.h"

#define REPLACEMENT "\uFFFD"

static void *resize_in_guest(void *rt, void *block, size_t size)
{
    return js_realloc_rt(rt, block, size);
}

void text_init(JSContext *ctx, DynBuf *text)
{
    dbuf_init2(text, JS_GetRuntime(ctx), resize_in_guest);
}

bool text_put_exact(JSContext *ctx, DynBuf *out, JSValueConst value)
{
    struct span text = {0};
    text.ptr = JS_IsException(value) ? NULL : JS_ToCStringLen(ctx, &text.len, value);
    if (text.ptr == NULL) return false;
    put_span(out, text);
    JS_FreeCString(ctx, text.ptr);
    return true;
}

bool text_put_value(JSContext *ctx, DynBuf *out, JSValueConst value)
{
    size_t start = out->size;
    if (!text_put_exact(ctx, out, value)) return false;
    for (size_t i = start; i + 2 < out->size; i++) {
        if (out->buf[i] == 0xED && out->buf[i + 1] >= 0xA0) memcpy(out->buf + i, REPLACEMENT, 3);
    }
    return true;
}

void text_put_point(DynBuf *out, uint32_t point)
{
    uint8_t bytes[UTF8_CHAR_LEN_MAX];
    dbuf_put(out, bytes, (size_t)unicode_to_utf8(bytes, point));
}

static int lowercase(char byte)
{
    return is_ascii_letter(byte) ? byte | 0x20 : byte;
}

void text_put_lowercase(DynBuf *out, struct span text)
{
    for (size_t i = 0; i < text.len; i++) dbuf_putc(out, (uint8_t)lowercase(text.ptr[i]));
}

size_t text_put_decoded(DynBuf *out, struct span bytes, bool more, size_t *faults)
{
    const uint8_t *in = (const uint8_t *)bytes.ptr;
    size_t copied = 0;
    size_t at = 0;
    while (at < bytes.len) {
        uint8_t first = in[at];
        size_t length = first < 0xC2 || first > 0xF4 ? 1 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
        /* The second byte's range rules out overlong forms, surrogates and points past U+10FFFF. */
        uint8_t least = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
        uint8_t most = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
        size_t good = 1;
        for (; good < length && at + good < bytes.len; good++, least = 0x80, most = 0xBF) {
            if (in[at + good] < least || in[at + good] > most) break;
        }
        if (good < length && at + good == bytes.len && more) break;
        if (good < length || (length == 1 && first >= 0x80)) {
            dbuf_put(out, in + copied, at - copied);
            dbuf_putstr(out, REPLACEMENT);
            copied = at + good;
            ++*faults;
        }
        at += good;
    }
    dbuf_put(out, in + copied, at - copied);
    return at;
}

uint32_t text_take_point(struct span *text)
{
    const uint8_t *start = (const uint8_t *)text->ptr;
    const uint8_t *end = start + 1;
    int point = unicode_from_utf8(start, (int)text->len, &end);
    *text = span_after(*text, (size_t)(end - start));
    return (uint32_t)point;
}

JSValue text_string(JSContext *ctx, struct span text)
{
    return JS_NewStringLen(ctx, text.len > 0 ? text.ptr : "", text.len);
}

bool span_is(struct span text, const char *word)
{
    return text.len == strlen(word) && memcmp(text.ptr, word, text.len) == 0;
}

bool span_is_like(struct span text, struct span word)
{
    if (text.len != word.len) return false;
    for (size_t i = 0; i < text.len; i++) {
        if (lowercase(text.ptr[i]) != lowercase(word.ptr[i])) return false;
    }
    return true;
}

struct span span_after(struct span text, size_t count)
{
    if (count > text.len) count = text.len;
    return (struct span){text.ptr + count, text.len - count};
}

bool byte_is_among(int byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte) != NULL;
}

struct span span_take_until(struct span *text, const char *stops)
{
    struct span taken = {text->ptr, 0};
    while (taken.len < text->len && !byte_is_among(text->ptr[taken.len], stops)) taken.len++;
    *text = span_after(*text, taken.len);
    return taken;
}

bool span_skip(struct span *text, const char *bytes)
{
    bool skips = text->len > 0 && byte_is_among(*text->ptr, bytes);
    if (skips) *text = span_after(*text, 1);
    return skips;
}

static struct span first_word(const char *words)
{
    return (struct span){words, strcspn(words, "|")};
}

struct span word_at(const char *words, int index)
{
    for (; index > 0 && *words != '\0'; words++) index -= *words == '|';
    return first_word(words);
}

int word_index(const char *words, struct span word)
{
    for (int index = 0;; index++) {
        struct span next = first_word(words);
        if (next.len == word.len && memcmp(next.ptr, word.ptr, word.len) == 0) return index;
        if (words[next.len] == '\0') return -1;
        words += next.len + 1;
    }
}
