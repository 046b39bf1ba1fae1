/* change.h: what a call of write or edit would make of a file, so that it can be shown first.
 *
 * The model sees and gives text with LF. A file keeps its line ends, mark and encoding. */
#ifndef CAIRN_TOOLS_CHANGE_H
#define CAIRN_TOOLS_CHANGE_H

#include "tools/file.h"

#define UNWRITTEN "nothing was written: "

struct change {
    struct file file;
    struct slice stored; /* The bytes that it has now. */
    struct slice before;
    struct slice after;
    bool uses_cr;      /* The file's lines end in CR alone, and those two have LF in its place. */
    const char *utf16; /* The file's encoding, if those two were converted from it. */
    size_t replacements;
};

/* `tool` is "write" or "edit". Returns why the call would fail, or nothing. */
struct slice change_plan(const struct workspace *workspace, struct arena *arena, struct slice tool,
                         yyjson_val *input, struct change *out);

/* Gives the bytes that the file is to have. Returns why it cannot, or nothing. */
struct slice change_encode(const struct change *change, struct arena *arena, struct slice *out);

#endif
