/* tail.h: the last lines of a command's output, as a terminal would have left them. */
#ifndef CAIRN_CLI_SCREEN_TAIL_H
#define CAIRN_CLI_SCREEN_TAIL_H

#include "base/buffer.h"

/* Safe text of at most `most_lines` that are not blank, each with a line end. Escape sequences are
 * dropped, and so is what a carriage return or a backspace would write over. */
struct slice tail_of(struct arena *arena, struct slice output, struct slice secrets,
                     size_t most_lines);

#endif
