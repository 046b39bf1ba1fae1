/* simple_command.h: the words of a command, if they are all that bash would make of it. */
#ifndef CAIRN_CLI_APPROVAL_SIMPLE_COMMAND_H
#define CAIRN_CLI_APPROVAL_SIMPLE_COMMAND_H

#include "base/buffer.h"

struct words {
    const struct slice *of; /* Without their quotes. */
    size_t count;
};

/* No words, unless bash would run one program with exactly these, and do nothing else. It knows
 * what is harmless and refuses the rest, so it also refuses some commands that are. */
struct words simple_command_read(struct arena *arena, struct slice text);

#endif
