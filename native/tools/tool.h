/* tool.h: what the four tools share. */
#ifndef CAIRN_TOOLS_TOOL_H
#define CAIRN_TOOLS_TOOL_H

#include "tools/workspace.h"

/* How `read` begins the notes that say that it gave only a part. A line's number follows. */
#define MORE_LINES_NOTE "\n[There is more. Continue with offset "
#define CUT_LINE_NOTE "\n[The rest is left out of line "

/* Either `error` is set, or one of the others is the tool's value. */
struct tool_result {
    struct slice error;
    struct slice text;
    struct slice json;
};

static inline struct tool_result tool_failed(struct slice error)
{
    return (struct tool_result){.error = error};
}

void tool_finish(struct workspace *workspace, struct tool_run *run, struct arena *scratch,
                 struct tool_result result);

/* The input has been checked against the tool's schema. */
struct tool_result tool_read(struct workspace *workspace, struct arena *scratch, yyjson_val *input);
struct tool_result tool_write(struct workspace *workspace, struct arena *scratch,
                              yyjson_val *input);
struct tool_result tool_edit(struct workspace *workspace, struct arena *scratch, yyjson_val *input);

/* Returns why the command cannot start, or nothing. */
struct slice shell_start(struct workspace *workspace, struct tool_run *run, struct arena *scratch,
                         yyjson_val *input);

void shell_close_all(struct workspace *workspace);

#endif
