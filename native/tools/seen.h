/* seen.h: how much of each file a session has seen, so that it replaces nothing unawares.
 *
 * A file is known by its bytes, since a time or a size can stay the same through a change. The
 * table is in the workspace's `reads`, so with a journal it outlasts the process. It holds only
 * digests, which tell nothing once their session is removed. A row that is lost costs one read. */
#ifndef CAIRN_TOOLS_SEEN_H
#define CAIRN_TOOLS_SEEN_H

#include <nettle/sha2.h>

#include "tools/file.h"
#include "tools/tool.h"

struct version {
    uint8_t digest[SHA256_DIGEST_SIZE];
};

struct version version_of(struct slice bytes);

struct seen {
    enum { SEEN_NEVER, SEEN_OTHER_VERSION, SEEN_PART, SEEN_WHOLE } extent;
    uint64_t next_line; /* Of a part: the first line that is not in it. */
};

struct seen seen_find(const struct tool_call *call, const struct file *file,
                      struct version version);

/* Adds the lines from `first` to just before `end`, which is 0 for the end of the file. They count
 * only if every line before them has been seen. */
void seen_add(const struct tool_call *call, const struct file *file, struct version version,
              uint64_t first, uint64_t end);

#endif
