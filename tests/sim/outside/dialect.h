/* dialect.h: one provider's API: what it accepts as a history, and how it streams a reply. */
#ifndef CAIRN_SIM_OUTSIDE_DIALECT_H
#define CAIRN_SIM_OUTSIDE_DIALECT_H

#include "sim/outside/model.h"

enum { MOST_CALL_IDS = 256 };

/* What every provider asks of calls and results. A dialect reports the messages in order. */
struct pairing {
    struct slice ids[MOST_CALL_IDS];
    size_t count;
    size_t answered;
};

void pairing_call(struct pairing *pairing, struct slice id);
void pairing_result(struct pairing *pairing, struct slice id);
void pairing_settle(const struct pairing *pairing); /* Anything else comes, or the end. */

struct stream {
    bool chatters;
    struct slice *events;
    size_t count;
    size_t stop;        /* The event that holds the stop reason. */
    struct slice items; /* Codex: what a later request on the same socket builds on. */
};

void stream_add(struct stream *stream, struct slice event);

/* Adds `text` in a few events, each with its piece quoted between `before` and `after`. */
void stream_add_deltas(struct stream *stream, struct slice before, struct slice text,
                       const char *after);

struct dialect {
    const char *path;
    const char *messages; /* The member of a request that holds them. */
    /* Any refusal is a violation. Returns what a reply's thinking is bound to. */
    uint64_t (*check)(yyjson_val *request, yyjson_val *messages);
    void (*write)(struct stream *stream, const struct speech *speech, uint64_t binding);
};

extern const struct dialect claude_dialect, chat_dialect, codex_dialect;

#endif
