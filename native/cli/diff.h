/* diff.h: the lines that a change removes and adds, for a person to approve. */
#ifndef CAIRN_CLI_DIFF_H
#define CAIRN_CLI_DIFF_H

#include "cli/terminal.h"

/* Shows at most `most_lines`, and returns whether it left any out. */
bool diff_put(struct stream *stream, struct arena *scratch, struct slice before, struct slice after,
              size_t most_lines);

#endif
