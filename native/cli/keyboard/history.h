/* history.h: the messages that were typed, in a file beside the database. */
#ifndef CAIRN_CLI_KEYBOARD_HISTORY_H
#define CAIRN_CLI_KEYBOARD_HISTORY_H

#include <histedit.h>

#include "cli/program.h"

/* Loaded when it is first needed. */
History *history_of(struct program *program);
void history_close(struct program *program);

void history_add(struct program *program, struct slice message);

/* Drops the prompts and steers of the program's session, which is about to be removed. */
void history_forget_session(struct program *program);

#endif
