/* eviction.h: freeing the sessions that nothing is being done with.
 *
 * They are kept so that the next turn need not read its context again, for `idle_ms`, and up to
 * `idle_bytes` in all. The one that was used last may be larger than that. */
#ifndef CAIRN_SCHEDULER_EVICTION_H
#define CAIRN_SCHEDULER_EVICTION_H

#include "bridge/bridge.h"

struct scheduler;
struct scope_queue;

struct eviction {
    struct task task;
    struct list idle; /* Longest idle first. */
    uint64_t bytes;
};

void eviction_init(struct scheduler *scheduler);

/* Lists the session if it is idle. Call whenever its task has run. */
void eviction_review(struct scope_queue *queue);

/* Takes it off the list until then. */
void eviction_spare(struct scope_queue *queue);

#endif
