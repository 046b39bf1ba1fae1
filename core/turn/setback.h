/* setback.h: what follows from a model request that failed.
 *
 *   transient, unreachable, timeout, rate   retry, up to `limits.attempts`
 *   context                                 lower the budget and fit the context again
 *   invalid                                 set aside more of the history, while any is left
 *   anything else                           fail the turn
 *
 * A summary that cannot be had fails only a turn that asked for one. Others trim instead. */
#ifndef CAIRN_TURN_SETBACK_H
#define CAIRN_TURN_SETBACK_H

#include "turn/run.h"

/* Stages `retrying` if that is the verdict. */
enum verdict setback_judge(struct run *run, const struct failure *failure);

/* Acts on the attempt's verdict. */
void setback_absorb(struct run *run, const struct failure *failure);

#endif
