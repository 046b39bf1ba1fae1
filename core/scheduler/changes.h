/* changes.h: noticing what other writers do to the sessions in memory.
 *
 * One query asks, of every session that is driven or read here, whether its log has grown. Those
 * whose log has, read it, which publishes the events and lets a driver see a cancel or a fence. */
#ifndef CAIRN_SCHEDULER_CHANGES_H
#define CAIRN_SCHEDULER_CHANGES_H

#include "bridge/bridge.h"

struct scheduler;
struct scope_queue;

struct changes {
    struct task task;
    struct list watched;
    struct host_wait wait;
    uint64_t look_at; /* Monotonic, or 0. */
    uint32_t looks;
    bool looks_at_all; /* The next time. */
};

void changes_init(struct scheduler *scheduler);

/* Looks now, and passes over no session. */
void changes_look_at_all(struct scheduler *scheduler);

/* Starts or stops watching the session. Call whenever its task has run. */
void changes_review(struct scope_queue *queue);

#endif
