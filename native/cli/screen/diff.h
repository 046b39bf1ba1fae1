/* diff.h: the lines that a change removes and adds. */
#ifndef CAIRN_CLI_SCREEN_DIFF_H
#define CAIRN_CLI_SCREEN_DIFF_H

#include "cli/screen/terminal.h"

struct diff {
    struct slice before;
    struct slice after;
    bool is_excerpt; /* They are parts of a file, so their lines have no numbers. */
    bool is_brief;   /* Nobody is to approve it, so a long line is cut. */
};

/* Shows at most `most_lines`, and returns whether it left any out. */
bool diff_put(struct stream *stream, struct arena *scratch, const struct diff *diff,
              size_t most_lines);

#endif
