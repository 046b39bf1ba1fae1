/* cell.h: a stand-in for the sandbox, which speaks the `cell.*` frames of docs/frames.md.
 *
 * A script is a list of words: a tool's name calls it; `all` and `any` await calls; `sleep`,
 * `yield` and `store` do as they say. The input of each call is a hash of all that the cell has
 * seen, so a replay that is fed anything else, or in another order, diverges. */
#ifndef CAIRN_SIM_OUTSIDE_CELL_H
#define CAIRN_SIM_OUTSIDE_CELL_H

#include "sim/world.h"

struct cell;

/* Each word follows a space. */
struct slice cell_make_script(void);

/* Takes a `cell.*` frame, and appends those that answer it to the JSON list in `out`. */
void cells_receive(struct cell **cells, yyjson_val *frame, struct buffer *out);

#endif
