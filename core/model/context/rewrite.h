/* rewrite.h: making a new context from an old one.
 *
 * A rewrite changes the prefix, so it always drops the reasoning that was bound to the old one. It
 * keeps M1 to M3, and the log keeps the old messages. */
#ifndef CAIRN_MODEL_CONTEXT_REWRITE_H
#define CAIRN_MODEL_CONTEXT_REWRITE_H

#include "bridge/bridge.h"
#include "model/context/context.h"

/* Bits, for the messages after the last reply and for those before it. */
enum reach { REACH_NONE, REACH_UNPROVEN, REACH_PROVEN, REACH_ALL };

/* All zero changes nothing but the reasoning. */
struct rewrite_plan {
    size_t from;          /* The messages before this one give way to `preface`. */
    struct slice preface; /* Escaped. */
    size_t pdfs;          /* So many last PDFs of those messages stay with it. */
    size_t inputs;        /* So many last messages are the user's own, and stay as they are. */
    bool plain;           /* Replies keep only their text and calls. */
    bool joins;           /* User messages that follow each other become one. */
    enum reach images;    /* Which images and PDFs give way to a note. */
    enum reach results;   /* Which results do. */
    size_t result_bytes;  /* Longer results keep their head and tail. 0 for no limit. */
};

/* Fills the empty context `out` for `provider`. */
void rewrite_context(struct context *out, const struct context *in,
                     const struct rewrite_plan *rewrite_plan, const struct provider *provider,
                     struct bridge *bridge);

/* Gives the records that follow `context.rewritten`, to turn one context into the other (X4). */
struct rewrite_writer {
    const struct context *before, *after;
    bool keeps; /* What was recorded before it is still read. */
    size_t next;
};

struct rewrite_writer rewrite_begin(const struct context *before, const struct context *after);
struct record rewrite_next_record(struct rewrite_writer *writer, struct arena *arena);

static inline bool rewrite_has_more(const struct rewrite_writer *writer)
{
    return writer->next < writer->after->count;
}

/* The first `count` messages as escaped text of about `limit` bytes at most. */
struct slice rewrite_transcript(struct arena *arena, const struct context *context, size_t count,
                                size_t limit, bool with_results);

#endif
