/* ending.h: how a turn comes to its one `result`.
 *
 * N1. By then every call has a result, every subagent has stopped, and every steer has been taken
 *     or withdrawn. The conversation is as the next turn needs it. */
#ifndef CAIRN_TURN_ENDING_H
#define CAIRN_TURN_ENDING_H

#include "turn/run.h"

/* `message` is escaped. `usage` is that of the request whose records are being staged with it. */
void ending_stage_completed(struct turn_run *run, struct slice message, const char *stop_reason,
                            const struct usage *usage);

/* Completes a turn whose last reply has given the JSON `output`. */
void ending_stage_output(struct turn_run *run, struct slice output);

/* Takes the next step in ending a turn that is cancelled or has failed. */
void ending_wind_down(struct turn_run *run);

#endif
