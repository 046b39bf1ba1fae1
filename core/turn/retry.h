/* retry.h: whether and when a request that failed for a passing reason is sent again.
 *
 * An outage is waited out for `limits.outage_ms`, if the service has ever answered or says that it
 * is busy. Anything else gets a few tries. `limits.attempts` replaces both rules with a count. */
#ifndef CAIRN_TURN_RETRY_H
#define CAIRN_TURN_RETRY_H

#include "turn/run.h"

/* What the attempt's failure alone deserves. If it says "too many", slows the model's pace. */
struct failed_round retry_weigh(struct turn_run *run);

/* Stages `retrying` and returns true, unless the attempt's failure is the last. */
bool retry_stage(struct turn_run *run, struct failed_round round);

/* The message of that last failure, with how long the turn has tried. */
struct slice retry_describe_end(struct turn_run *run);

/* Whether the time of the next try, or its place in the shared pace, is yet to come. If so, the
 * driver has been told, or a change of model is staged. */
bool retry_is_pending(struct turn_run *run);

#endif
