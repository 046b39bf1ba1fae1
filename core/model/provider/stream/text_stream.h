/* text_stream.h: escaped text that arrives in pieces.
 *
 * A server that counts in UTF-16 may end one piece with the first half of a surrogate pair and
 * begin the next with the second. The parser makes U+FFFD of each, so a text stream is told what
 * they were, and holds the first half back until it knows what follows. */
#ifndef CAIRN_MODEL_PROVIDER_STREAM_TEXT_STREAM_H
#define CAIRN_MODEL_PROVIDER_STREAM_TEXT_STREAM_H

#include "base/text.h"

struct text_stream {
    struct buffer text;
    struct buffer *echo; /* Gets a copy of what is added. May be NULL. */
    uint32_t held;       /* A high surrogate, or 0. */
    bool repaired;       /* Some of it is not what the server sent, so no signature covers it. */
};

/* The low surrogate that begins a string of an event, and the high one that ends a string. */
struct halves {
    uint32_t opening;
    uint32_t closing;
};

struct halves halves_in(struct slice json);

/* Adds decoded `text` from an event with these halves. */
void text_stream_add(struct text_stream *stream, struct slice text, struct halves halves);

/* Adds text that is escaped already. Nothing may be held. */
void text_stream_add_escaped(struct text_stream *stream, struct slice text);

/* No second half will come. */
void text_stream_settle(struct text_stream *stream);

static inline struct slice text_stream_text(const struct text_stream *stream)
{
    return buffer_slice(&stream->text);
}

#endif
