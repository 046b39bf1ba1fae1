/* refused_write.h: the signs, in a confined command's output, that the kernel refused it a write.
 * The kernel tells only the command. */
#ifndef CAIRN_TOOLS_REFUSED_WRITE_H
#define CAIRN_TOOLS_REFUSED_WRITE_H

#include "tools/workspace.h"

/* Whether git went on after one, in which case it exits with 0 and its work half done. */
bool refused_write_misled_git(struct slice output);

/* What to tell the model, or nothing if there is no sign. */
struct slice refused_write_note(const struct workspace *workspace, struct arena *scratch,
                                struct slice output, bool has_failed);

#endif
