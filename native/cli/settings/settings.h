/* settings.h: what a session runs with, from the options, its last turn, the settings file and
 * the environment. */
#ifndef CAIRN_CLI_SETTINGS_SETTINGS_H
#define CAIRN_CLI_SETTINGS_SETTINGS_H

#include "cli/program.h"

/* Sets the program's workspace, service, remote and `settings`, and has the core serve
 * with them. `latest` is the view of its newest turn, or NULL. Exits if anything is amiss. */
void settings_choose(struct program *program, yyjson_val *latest);

/* The settings in use, as the view of a finished turn that had them. It is in `scratch`. */
yyjson_val *settings_as_turn(struct program *program);

#endif
