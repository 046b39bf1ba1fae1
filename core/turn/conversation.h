/* conversation.h: one exchange of messages with the model, as this instance holds it: its context,
 * its stored values and its socket to the provider. A session has one for the user, and one for
 * each subagent. Records name theirs in the column `session`.
 *
 *   UNREAD --> FINDING --> READING --> READY
 *
 * It is read when a request or a call first needs it. From then on the driver keeps it in step with
 * what it commits. Nothing writes to a conversation while it is being read. */
#ifndef CAIRN_TURN_CONVERSATION_H
#define CAIRN_TURN_CONVERSATION_H

#include "model/context/context.h"
#include "model/provider/exchange.h"
#include "state/scope.h"
#include "state/values.h"

enum conversation_phase {
    CONVERSATION_UNREAD,
    CONVERSATION_FINDING,
    CONVERSATION_READING,
    CONVERSATION_READY
};

struct conversation {
    struct conversation *next;
    struct driver *driver;
    struct arena arena;
    struct slice key;
    struct slice id; /* Its `session_id`, once READY. */
    struct context context;
    struct values values; /* Read and kept in step as the context is. */
    struct responses_socket *socket;

    enum conversation_phase phase;
    uint64_t retry_at; /* After the database has failed. */
    struct host_wait wait;
    struct scan scan;
};

/* The driver's conversation with that key, added as UNREAD if it has none. */
struct conversation *conversation_get(struct driver *driver, struct slice key);

void conversation_free(struct conversation *conversation);

/* Whether it is READY. If not, begins or goes on reading it. */
bool conversation_read(struct conversation *conversation);

static inline bool conversation_is_reading(const struct conversation *conversation)
{
    return conversation->phase == CONVERSATION_FINDING ||
           conversation->phase == CONVERSATION_READING;
}

/* For a conversation that has just begun, and so has nothing to read. */
void conversation_begin(struct conversation *conversation, struct slice id);

/* Takes a committed record of this conversation. */
void conversation_observe(struct conversation *conversation, const struct record *record);

/* Stages the records that turn its context into `after`. Only its `key`, `context` and `values` are
 * used. */
void conversation_stage_rewrite(struct scope *scope, const struct conversation *conversation,
                                struct slice request_id, const struct context *after,
                                struct rewritten_record head);

#endif
