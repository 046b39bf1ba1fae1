/* request_failure.h: what follows from a model request that failed. The first that applies:
 *
 *   it names something optional   send it again without that             profile.h
 *   the model is not to be had    ask the next one                       failover.h
 *   the reason will pass          wait, and send it again                retry.h
 *   context                       lower the budget and fit the context again
 *   invalid                       set aside more of the history, while any is left
 *   anything else                 fail the turn
 *
 * A summary that cannot be had fails only a turn that asked for one. Others trim instead. */
#ifndef CAIRN_TURN_REQUEST_FAILURE_H
#define CAIRN_TURN_REQUEST_FAILURE_H

#include "turn/run.h"

/* Of the attempt's failure. Stages `retrying` or `model.switched` if that is the verdict. */
enum verdict request_failure_judge(struct turn_run *run);

/* Acts on the attempt's verdict. */
void request_failure_absorb(struct turn_run *run);

/* A request has been answered, so the failures before it no longer count. */
void request_failure_clear(struct turn_run *run);

#endif
