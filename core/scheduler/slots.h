/* slots.h: how many turns run at once.
 *
 * SL1. Sessions get a slot in the order they asked, and keep it for one turn while others wait.
 *      None is given out while the conversations that have one take more than `active_bytes`.
 * SL2. A turn that may be what keeps killing its process takes its last chances apart from other
 *      such turns. So those that only died beside it are not failed with it.
 * SL3. The more turns run, the longer their deltas are joined and the coarser the timer is, so that
 *      streaming costs a bounded number of commits a second, in few transactions. */
#ifndef CAIRN_SCHEDULER_SLOTS_H
#define CAIRN_SCHEDULER_SLOTS_H

#include "scheduler/scope_queue.h"

/* Whether it has a slot for `turn`. If not, it rests for a while, or is woken with one. */
bool slots_take(struct scope_queue *queue, const struct turn *turn);

/* Gives up its slot, or its place in the line. */
void slots_release(struct scope_queue *queue);

/* Call before each step of its driver. */
void slots_note_progress(struct scope_queue *queue);

/* Hands out the free slots, once this instance is a worker. With a `fault` it cannot become one. */
void slots_fill(struct scheduler *scheduler, const struct fault *fault);

#endif
