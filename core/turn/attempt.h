/* attempt.h: journaling one model request.
 *
 * T1. Deltas are for watching. Only the reply enters the context, in one commit with its calls.
 * T2. An attempt whose deltas are in the log ends in a reply or a retraction, after a crash too.
 * T3. The time of a retry is in the log before the wait begins. */
#ifndef CAIRN_TURN_ATTEMPT_H
#define CAIRN_TURN_ATTEMPT_H

#include "turn/run.h"

/* Sends the attempt's trial context if it has one, and else the conversation's context. */
void attempt_start(struct turn_run *run, struct prefix prefix);

void attempt_step(struct turn_run *run);

/* Aborts the request, and stages what is worth keeping of it. */
void attempt_abort(struct turn_run *run);

void attempt_stage_retraction(struct turn_run *run);

/* Whatever was staged last has been lost, or has been committed. */
void attempt_unstage(struct turn_run *run);
void attempt_committed(struct turn_run *run);

/* Frees the request, if there is one. */
void attempt_clear(struct turn_run *run);

#endif
