/* writable.h: the folders in which a confined command may write. */
#ifndef CAIRN_TOOLS_WRITABLE_H
#define CAIRN_TOOLS_WRITABLE_H

#include "tools/trail.h"

/* The workspace `root`, the git folder of its work tree, temporary folders, package caches and
 * `granted`. They exist and hold no link, and none is inside another. */
struct path *writable_folders(struct walker *walker, const char *root, const struct path *granted);

/* Makes the missing caches that `command` seems to need, since it could not. */
void writable_make_caches(struct arena *arena, const char *root, struct slice command);

#endif
