/* suspension.h: a call that waits, with no process, for an answer from outside.
 *
 * SU1. An answer is a record of its own, which anyone may commit once the call is made. It counts
 *      only if the call suspends, or if a crash has lost what the tool did. The first one stands.
 * SU2. The deadline is in the log. An answer that was committed in time wins, however late a driver
 *      comes to it. */
#ifndef CAIRN_TOOLS_SUSPENSION_H
#define CAIRN_TOOLS_SUSPENSION_H

#include "turn/run.h"

/* True while it waits. */
bool suspension_step(struct turn_run *run, const struct call *call);

/* Stages the result that the call's answer makes. False if it has none. */
bool suspension_stage_answer(struct turn_run *run, const struct call *call);

/* Stages the result of a call that is given up while it waits. */
void suspension_abort(struct turn_run *run, const struct call *call);

#endif
