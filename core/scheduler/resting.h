/* resting.h: a session that nobody here drives: who is told so, and when it wakes by itself. */
#ifndef CAIRN_SCHEDULER_RESTING_H
#define CAIRN_SCHEDULER_RESTING_H

#include "scheduler/scope_queue.h"

/* It rests at `turn`, or is idle if that is NULL. `retry_at` is on the wall clock, or 0. A turn for
 * later may bring that forward. */
void resting_begin(struct scope_queue *queue, const struct turn *turn, const char *reason,
                   uint64_t retry_at);

/* Another worker drives `turn`. */
void resting_begin_busy(struct scope_queue *queue, const struct turn *turn);

void resting_begin_failed(struct scope_queue *queue, const struct fault *fault, uint64_t retry_at);

/* Whether its time has come. If not, its task runs when it has. */
bool resting_is_over(struct scope_queue *queue);

/* The time on the wall clock that it rested until, if so much time has passed, and otherwise 0.
 * That clock may have been set back meanwhile. */
uint64_t resting_time_reached(const struct scope_queue *queue);

#endif
