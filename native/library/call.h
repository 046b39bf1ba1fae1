/* call.h: the calls of tools that are C functions.
 *
 * CA1. Any thread may answer a call. It only leaves a copy in the mailbox, which the agent's thread
 *      reads.
 * CA2. A call has two holders, the agent and a deferred tool, and the last to let go frees it. So
 * an answer after a cancel or a close is safe, and goes nowhere. */
#ifndef CAIRN_LIBRARY_CALL_H
#define CAIRN_LIBRARY_CALL_H

#include "cairn_native.h"
#include "host/host.h"

/* An agent's. Start it as all zero. */
struct calls {
    struct slice secrets; /* As lines. Kept out of what tools say. */
    struct host *host;
    struct mailbox *mailbox;
    cairn_call *running; /* Whose `run` has not returned. */
};

void calls_open(struct calls *calls, struct host *host);

/* Runs `tool` on the `tool_call` in `request`. */
void calls_start(struct calls *calls, const cairn_tool *tool, uint32_t id, yyjson_val *request);

/* Gives the core what tools have said. The reactor also does so by itself. */
void calls_deliver(struct calls *calls);

/* Makes the reactor's descriptor readable. */
void calls_wake(struct calls *calls);

/* Call after host_close. */
void calls_close(struct calls *calls);

#endif
