/* history.h: the messages that were typed, in a file beside the database. */
#ifndef CAIRN_CLI_HISTORY_H
#define CAIRN_CLI_HISTORY_H

#include <histedit.h>

#include "cli/program.h"

/* Needs history_end. */
History *history_open(struct program *program);

void history_add(struct program *program, History *entries, struct slice message);

/* Drops the prompts of the program's session, which is about to be removed. */
void history_forget_session(struct program *program);

#endif
