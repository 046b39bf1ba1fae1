/* strand.h: escaped text that arrives in pieces.
 *
 * A server that counts in UTF-16 may end one piece with the first half of a surrogate pair and
 * begin the next with the second. The parser makes U+FFFD of each, so a strand is told what they
 * were, and holds the first half back until it knows what follows. */
#ifndef CAIRN_PROVIDER_STREAM_STRAND_H
#define CAIRN_PROVIDER_STREAM_STRAND_H

#include "base/text.h"

struct strand {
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
void strand_add(struct strand *strand, struct slice text, struct halves halves);

/* Adds text that is escaped already. Nothing may be held. */
void strand_add_escaped(struct strand *strand, struct slice text);

/* No second half will come. */
void strand_settle(struct strand *strand);

static inline struct slice strand_text(const struct strand *strand)
{
    return buffer_slice(&strand->text);
}

#endif
