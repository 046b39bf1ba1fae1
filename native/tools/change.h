/* change.h: what a call of write or edit would make of a file, so that it can be shown first.
 *
 * The model sees and gives text with LF. A file keeps its own line ends and byte order mark. */
#ifndef CAIRN_TOOLS_CHANGE_H
#define CAIRN_TOOLS_CHANGE_H

#include "tools/file.h"

struct change {
    struct file file;
    struct slice before;
    struct slice after;
    bool uses_cr; /* The file's lines end in CR alone, and those two have LF in its place. */
    size_t replacements;
};

/* `tool` is "write" or "edit". Returns why the call would fail, or nothing. */
struct slice change_plan(const struct workspace *workspace, struct arena *arena, struct slice tool,
                         yyjson_val *input, struct change *out);

#endif
