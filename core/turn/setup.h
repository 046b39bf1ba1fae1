/* setup.h: what one turn has in place of the config's: settings, tools and instructions. */
#ifndef CAIRN_TURN_SETUP_H
#define CAIRN_TURN_SETUP_H

#include "turn/run.h"

/* Sets the run's `settings`, and its `settings_error` if they cannot be used. */
void setup_choose_settings(struct turn_run *run);

/* Whether the turn has its instructions. If not, it waits for the host, or has staged its answer.
 */
bool setup_has_instructions(struct turn_run *run);

/* The driver's prefix with the turn's own instructions and tools. */
struct prefix setup_prefix(const struct turn_run *run);

/* The run's settings for the model that it has now. `extra_body` and `provider_tools` are written
 * for one service, so no other gets them. */
struct model_settings setup_settings(const struct turn_run *run);

/* For `turn` of struct request. */
struct slice setup_describe(const struct turn_run *run, struct arena *arena);

#endif
