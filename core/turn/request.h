/* request.h: deciding what the next model request carries.
 *
 * Usually that is the conversation's context as it stands. It is rewritten first if it does not
 * fit, if the provider has refused it, or if it was made under other settings. No history can
 * therefore stop a conversation for good: the last resort sends the user's input alone. */
#ifndef CAIRN_TURN_REQUEST_H
#define CAIRN_TURN_REQUEST_H

#include "turn/run.h"

/* Starts an attempt, for a reply or for a summary, once the conversation has been read. */
void request_start(struct turn_run *run);

/* The next way to set aside what a provider may be refusing, or NULL if none is left. */
const struct omission *request_next_omission(const struct turn_run *run,
                                             const struct failure *failure);

/* Stages the attempt's trial context as the conversation's context, if it was a rewrite on trial.
 */
void request_stage_rewrite(struct turn_run *run);

/* Stages the context that begins with the escaped `summary`. */
void request_stage_summary(struct turn_run *run, struct slice summary);

#endif
