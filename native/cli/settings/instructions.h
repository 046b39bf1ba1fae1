/* instructions.h: the system prompt, and the AGENTS.md files in it. Results are in `scratch`. */
#ifndef CAIRN_CLI_SETTINGS_INSTRUCTIONS_H
#define CAIRN_CLI_SETTINGS_INSTRUCTIONS_H

#include "cli/program.h"

/* With the user's own AGENTS.md, and then those from the top of the repository down to the
 * workspace, unless an executor has the workspace. Exits if one cannot be read. */
struct slice instructions_for_session(struct program *program);

/* Those of the repository alone, as they are now, cut to fit a catalog. Warns of one that cannot
 * be read. */
struct slice instructions_for_hand(struct program *program);

#endif
