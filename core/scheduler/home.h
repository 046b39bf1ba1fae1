/* home.h: on Postgres, a session that has a hand is driven by the worker that the hand is at.
 *
 * HM1. A session's home is the living worker that a hand of it came to last. It is recorded before
 *      the hand is told that it is attached, and it lasts no longer than that worker's lease.
 * HM2. Others rest at such a session. Its home watches it, so it needs no word from them. */
#ifndef CAIRN_SCHEDULER_HOME_H
#define CAIRN_SCHEDULER_HOME_H

#include "bridge/bridge.h"

struct scope_queue;

/* Start one as all zero. */
struct home {
    uint64_t stamp; /* Or 0 if none is recorded here. The end of one never undoes a later one. */
    struct host_wait asking;
    enum { HOME_UNKNOWN, HOME_NOT_ELSEWHERE, HOME_ELSEWHERE } answer;
    struct scope_queue *queue;
};

/* Appends the statements that make this worker the home. None if homes are not kept. */
void home_put_record(struct buffer *out, struct scope_queue *queue);

/* Whether the session may be driven here. If not, its `answer` says why. */
bool home_allows(struct scope_queue *queue);

void home_forget_answer(struct scope_queue *queue);

/* Gives the home up once it has no hand. Call whenever its task has run. */
void home_review(struct scope_queue *queue);

#endif
