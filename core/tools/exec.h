/* exec.h: the `exec` and `wait` tools, and which tool a name means in Code Mode.
 *
 * Neither has an effect of its own. Each watches a cell, and answers with what it has printed when
 * it ends or has run for the yield time. Time spent waiting for a person or a hand does not count.
 */
#ifndef CAIRN_TOOLS_EXEC_H
#define CAIRN_TOOLS_EXEC_H

#include "turn/run.h"

/* `description` is that of `exec`, escaped. */
void exec_define(struct tool offered[2], struct slice description);

/* The hand's tool of that name, if it has one. It hides the host's, but not one of the core's. */
const struct tool *exec_hand_tool(const struct config *config, const struct config *offer,
                                  struct slice name);

/* Whether the hand is to run a call that a cell is making now. */
bool exec_is_for_hand(struct turn_run *run, const struct call *call);

/* The tool that `call` names, or NULL. A hand's tool also asks first if the config's namesake does.
 */
const struct tool *exec_find_tool(struct turn_run *run, const struct call *call);

/* What the model is told of a call for which there is none. */
struct slice exec_explain_unknown(struct turn_run *run, const struct call *call);

/* Whether `call` has to wait until its cell has caught up with the log. */
bool exec_holds_back(struct turn_run *run, const struct call *call);

#endif
