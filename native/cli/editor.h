/* editor.h: reading lines from the terminal, with libedit. */
#ifndef CAIRN_CLI_EDITOR_H
#define CAIRN_CLI_EDITOR_H

#include "cli/program.h"

enum typed { TYPED_LINE, TYPED_INTERRUPT, TYPED_END };

/* Whether there is a person to ask. */
bool editor_available(const struct program *program);

/* Reads a message, which may have several lines, and adds it to the history. */
enum typed editor_read_message(struct program *program, struct slice *out);

/* Reads the answer to `question`. What was typed before it was asked does not count. */
enum typed editor_read_answer(struct program *program, const char *question, struct slice *out);

/* Restores the terminal. Takes NULL. */
void editor_close(struct editor *editor);

#endif
