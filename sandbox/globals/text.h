/* text.h: UTF-8 in the guest's heap, and lists of words. */
#ifndef SANDBOX_TEXT_H
#define SANDBOX_TEXT_H

#include <quickjs.h>

#include "../hand/put.h"

/* It needs cutils.h first. */
#include <libunicode.h>

/* Declares an empty buffer that is freed when its scope ends. */
#define TEXT(name)                                   \
    __attribute__((cleanup(dbuf_free))) DynBuf name; \
    text_init(ctx, &(name))
void text_init(JSContext *ctx, DynBuf *text);

/* Appends the value as a string, with U+FFFD for a lone surrogate. False if it threw. */
bool text_put_value(JSContext *ctx, DynBuf *out, JSValueConst value);
bool text_put_exact(JSContext *ctx, DynBuf *out, JSValueConst value); /* Keeps lone surrogates. */
void text_put_point(DynBuf *out, uint32_t point);
void text_put_lowercase(DynBuf *out, struct span text); /* Only ASCII changes. */

/* Appends `bytes` with U+FFFD for each malformed sequence, and counts those in `*faults`. If `more`
 * may follow, an unfinished sequence at the end is left. Gives how many bytes it used. */
size_t text_put_decoded(DynBuf *out, struct span bytes, bool more, size_t *faults);

/* Takes a code point off the front of well-formed text. */
uint32_t text_take_point(struct span *text);

JSValue text_string(JSContext *ctx, struct span text);

/* For printf's "%.*s", cut to a length that suits a message. */
#define SHOWN(span) (int)((span).len < 60 ? (span).len : 60), (span).ptr

bool span_is(struct span text, const char *word);
bool span_is_like(struct span text, struct span word); /* Whatever the case of ASCII letters. */
struct span span_after(struct span text, size_t count);

/* Takes the text before the first of `stops` off the front of `*text`. */
struct span span_take_until(struct span *text, const char *stops);

/* Takes one byte off the front if it is among `bytes`. */
bool span_skip(struct span *text, const char *bytes);

/* Unlike with strchr, NUL is among none. */
bool byte_is_among(int byte, const char *bytes);

static inline bool is_ascii_digit(int byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool is_ascii_letter(int byte)
{
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

/* A list of words is one string, with `|` between them. */
struct span word_at(const char *words, int index);
int word_index(const char *words, struct span word); /* -1 if it is not there. */

#endif
