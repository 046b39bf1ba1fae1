/* tool.h: what the four tools share. */
#ifndef CAIRN_TOOLS_TOOL_H
#define CAIRN_TOOLS_TOOL_H

#include "tools/workspace.h"

/* How `read` begins the notes that say that it gave only a part. A line's number follows. */
#define MORE_LINES_NOTE "\n[There is more. Continue with offset "
#define CUT_LINE_NOTE "\n[The rest is left out of line "

/* These two are whole notes. */
#define EMPTY_NOTE "[The file is empty.]"
#define NOT_UTF8_NOTE \
    "\n[This file is not UTF-8: U+FFFD stands for the bytes that could not be read.]"

struct tool_call {
    struct workspace *workspace;
    struct arena *scratch;
    struct slice name;
    struct slice session;
    yyjson_val *input;
    uint64_t timeout_ms; /* When the core gives the call up. */
};

/* What can be told before a call runs. */
struct tool_check {
    struct slice error; /* Why it would fail. */
    struct slice input; /* The JSON to show and to run, if that is not the model's. */
    bool needs_approval;
};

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

/* The arguments fit the tool's definition. Time passes after a check, so each run checks again. */
struct tool_check read_check(const struct tool_call *call);
struct tool_result read_run(const struct tool_call *call);

/* For write and edit. */
struct tool_check change_check(const struct tool_call *call);
struct tool_result change_run(const struct tool_call *call);

struct tool_check shell_check(const struct tool_call *call);

/* Returns why the command cannot start, or nothing. */
struct slice shell_start(const struct tool_call *call, struct tool_run *run);

void shell_close_all(struct workspace *workspace);

#endif
