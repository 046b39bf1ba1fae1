/* output.h: a turn whose answer must fit a schema.
 *
 * OU1. Its final reply is committed like any other, and is judged afterwards. So a crash during the
 *      host's check costs no request.
 * OU2. Each rejection is in the log, so `limits.repairs` holds across crashes. */
#ifndef CAIRN_TURN_OUTPUT_H
#define CAIRN_TURN_OUTPUT_H

#include "turn/run.h"

/* Whether the turn's last reply is a final one that has yet to be judged. */
bool output_is_pending(const struct turn_run *run);

/* Completes the turn, asks the model for a repair, or fails the turn. It may wait for the host. */
void output_step(struct turn_run *run);

#endif
