/* admission.h: how a READY call comes to start.
 *
 *   its turn in the order --> the host's check --> a person's approval --> room to run --> started
 *
 * AD1. A serial call starts once the earlier calls with its parent, or of its reply, have their
 *      results in the log, and the later ones wait for it. So a crash leaves only that one in
 *      doubt.
 * AD2. A call is checked in its turn, so the check sees what the calls before it have done. A check
 *      that looks only at the input may come early, so that a person is asked about several at
 *      once.
 * AD3. What a person approved is what runs. An input that they gave is checked as the model's was,
 *      and if a check refuses it or changes what they approved, they are asked again. */
#ifndef CAIRN_TURN_ADMISSION_H
#define CAIRN_TURN_ADMISSION_H

#include "turn/run.h"

/* One pass over a turn's calls, oldest first. */
struct admission {
    uint64_t running;     /* Calls that have started. */
    struct queue *queues; /* What is open so far under each parent. */
};

/* For calls that come after all of the turn's open ones. */
struct admission admission_after_open_calls(struct turn_run *run);

/* Counts a call that stays open, and is not for admission_step. */
void admission_pass(struct turn_run *run, struct admission *admission, const struct call *call);

/* Stages what comes next for a READY call. Returns the builtin, if that is to carry it out now. */
const struct builtin *admission_step(struct turn_run *run, struct admission *admission,
                                     const struct call *call);

#endif
