/* writable.h: the folders in which a confined command may write. */
#ifndef CAIRN_TOOLS_WRITABLE_H
#define CAIRN_TOOLS_WRITABLE_H

#include "tools/paths.h"

/* The workspace `root` and its git folder, temporary folders, package caches and `granted`. They
 * exist and hold no link, and none is inside another. */
struct path *writable_folders(struct arena *arena, const char *root, const struct path *granted);

#endif
