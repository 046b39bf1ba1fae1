/* confine.h: what the program's options and settings make of tools/confinement.h. */
#ifndef CAIRN_CLI_SETTINGS_CONFINE_H
#define CAIRN_CLI_SETTINGS_CONFINE_H

#include "cli/program.h"

/* Confines the program's workspace, unless --unconfined is given. */
void confine_workspace(struct program *program);

/* The same for a session. Exits if its commands are to run unattended and cannot be confined. */
void confine_session(struct program *program);

/* Whether --yes or a rule must leave a call of `tool` to a person. */
bool confine_needs_person(struct program *program, struct slice tool);

#endif
