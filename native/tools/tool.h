/* tool.h: what the four tools share. */
#ifndef CAIRN_TOOLS_TOOL_H
#define CAIRN_TOOLS_TOOL_H

#include "tools/workspace.h"

/* A script gets a value whole or not at all. Even so much fits the default `result_bytes`. */
enum { SCRIPT_VALUE_BYTES = 8 << 20 };

struct tool_call {
    struct workspace *workspace;
    struct arena *scratch;
    struct slice name;
    struct slice id;
    struct slice session;
    struct slice scope; /* These two are empty on a hand. A subagent has those of its root. */
    struct slice request_id;
    yyjson_val *input;
    uint64_t timeout_ms; /* When the core gives the call up. */
    uint64_t batch;      /* Calls that share it were made before any had a result. 0 if unknown. */
    bool is_for_script;
    bool is_approved_by_person;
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
