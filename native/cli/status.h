/* status.h: the sign of life, a line under the output that is redrawn while a turn waits. */
#ifndef CAIRN_CLI_STATUS_H
#define CAIRN_CLI_STATUS_H

#include "cli/terminal.h"

struct status {
    struct stream *stream;
    size_t column; /* Of the cursor, which the owner keeps up to date. */
    bool shown;
    unsigned frame;
};

void status_draw(struct status *status, struct slice activity, uint64_t milliseconds);

/* Call before any other output. */
void status_erase(struct status *status);

#endif
