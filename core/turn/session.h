/* session.h: a conversation that this instance drives: its context and its link to the provider.
 *
 *   UNREAD --> FINDING --> READING --> READY
 *
 * Only a model request needs the context, so it is read when the first one is due. From then on the
 * driver keeps it in step with what it commits. Nothing writes to a session while it is being read.
 */
#ifndef CAIRN_TURN_SESSION_H
#define CAIRN_TURN_SESSION_H

#include "model/context/context.h"
#include "model/provider/exchange.h"
#include "state/scope.h"
#include "tools/values.h"

enum session_phase { SESSION_UNREAD, SESSION_FINDING, SESSION_READING, SESSION_READY };

struct session {
    struct session *next;
    struct driver *driver;
    struct arena arena;
    struct slice key;
    struct slice id; /* Its `session_id`, once READY. */
    struct context context;
    struct values values; /* Read and kept in step as the context is. */
    struct responses_socket *socket;

    enum session_phase phase;
    uint64_t retry_at; /* After the database has failed. */
    struct host_wait wait;
    struct scan scan;
};

/* The driver's session with that key, added as UNREAD if it has none. */
struct session *session_get(struct driver *driver, struct slice key);

void session_free(struct session *session);

/* Whether it is READY. If not, begins or goes on reading it. */
bool session_read(struct session *session);

static inline bool session_is_reading(const struct session *session)
{
    return session->phase == SESSION_FINDING || session->phase == SESSION_READING;
}

/* For a session that has just begun, and so has nothing to read. */
void session_begin(struct session *session, struct slice id);

/* Takes a committed record of this session. */
void session_observe(struct session *session, const struct record *record);

/* The record that begins a session. */
struct record session_record(struct arena *arena, struct slice key, struct slice id);

#endif
