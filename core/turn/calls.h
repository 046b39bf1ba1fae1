/* calls.h: a turn's tool calls, from the reply that makes them to their results.
 *
 * K1. A tool starts only after its `tool.started` is on disk, and an instance starts a call once.
 * K2. A call that an earlier instance started runs again only if its tool was replay-safe then and
 *     is now. Otherwise its outcome is unknown, and the model is told so.
 * K3. Every call gets exactly one result, in the same commit as the message that answers it. */
#ifndef CAIRN_TURN_CALLS_H
#define CAIRN_TURN_CALLS_H

#include "turn/admission.h"

#define UNKNOWN_OUTCOME                                                                         \
    "The outcome of this call is unknown: the process stopped while it was running. It may or " \
    "may not have taken effect, so check before you repeat it."

/* Stages the calls of `reply`, and starts or asks about those that it can. */
void calls_stage_reply(struct turn_run *run, const struct reply *reply);

/* The same for a call that has a `parent`. `admission` starts as admission_after_open_calls. */
void calls_stage_nested(struct turn_run *run, struct call *call, struct admission *admission);

/* Whether a call that the model made is open. */
bool calls_block_request(const struct turn *turn);

/* Whether an earlier instance started it (K2). */
bool calls_was_started_before(const struct turn_run *run, const struct call *call);

void calls_step(struct turn_run *run);

/* Takes back the start of a call that never began. */
void calls_stage_held(struct turn_run *run, const struct call *call);

/* `input` is what the call started with. `deadline` is on the wall clock, or 0. */
void calls_stage_suspended(struct turn_run *run, const struct call *call, struct slice input,
                           uint64_t deadline);

/* Aborts what is running, and stages a result for every open call. */
void calls_abandon(struct turn_run *run);

/* The same for the calls with that parent. */
void calls_abandon_nested(struct turn_run *run, struct slice parent);

/* `output` is minified JSON. */
void calls_stage_result(struct turn_run *run, const struct call *call, const char *status,
                        struct slice output);

/* A result whose output is the valid text `reason`. */
void calls_stage_refusal(struct turn_run *run, const struct call *call, const char *status,
                         struct slice reason);

/* Takes a committed `tool.result`, while its call is still in the state. */
void calls_observe_result(struct turn_run *run, const struct record *result);

/* Aborts what is running. */
void calls_free(struct turn_run *run);

#endif
