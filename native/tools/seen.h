/* seen.h: what a session has been shown, so that it replaces nothing unawares.
 *
 * A file that was seen whole is known by its bytes, since a time or a size can stay the same
 * through a change. Until the last page, its status has to do, so that a page costs no hashing.
 *
 * The table is in the workspace's `reads`, so with a journal it outlasts the process. It holds only
 * digests, which tell nothing once their session is removed. A row that is lost costs one read. */
#ifndef CAIRN_TOOLS_SEEN_H
#define CAIRN_TOOLS_SEEN_H

#include "tools/file.h"
#include "tools/tool.h"

struct seen {
    enum { SEEN_NEVER, SEEN_OTHER_VERSION, SEEN_PART, SEEN_WHOLE } extent;
    uint64_t next_line; /* Of a part: the first line that is not in it. */
    uint64_t batch;     /* Of a whole: that of the read which completed it, or 0. */
};

/* `bytes` are those that the file has now. */
struct seen seen_find(const struct tool_call *call, const struct file *file, struct slice bytes);

/* Adds the lines from `first` to just before `end`, which is 0 for the end of the file. They count
 * only if every line before them has been seen. */
void seen_add_lines(const struct tool_call *call, const struct file *file, uint64_t first,
                    uint64_t end);

void seen_add_whole(const struct tool_call *call, const struct file *file, struct slice bytes,
                    uint64_t batch);

/* Notes whether `output`, which the session is about to get, has a key that will be redacted. */
void seen_add_output(const struct tool_call *call, struct slice output);

/* Whether any output had, also one for a `session` that is the name of the scope. */
bool seen_redaction(const struct tool_call *call);

/* The sessions of the call's `scope` have to read every file again, as after a rewind. */
void seen_forget_reads(const struct tool_call *call);

#endif
