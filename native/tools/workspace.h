/* workspace.h: the tools that work in a folder: bash, read, write and edit. */
#ifndef CAIRN_TOOLS_WORKSPACE_H
#define CAIRN_TOOLS_WORKSPACE_H

#include "host/database.h"
#include "host/reactor.h"
#include "host/secrets.h"

struct change;
struct tool_call;

/* Hears of each write and edit that has been made, unless its file usually holds secrets. */
struct change_listener {
    void (*changed)(void *context, struct slice call_id, struct slice before, struct slice after);
    void *context;
};

struct workspace {
    /* Optional, and set by the owner after workspace_open. */
    struct slice secrets;            /* As lines. Kept from commands and out of results. */
    const char *database;            /* The file tools keep away from it and its side files. */
    struct confinement *confinement; /* Without it, a command can do all that this process can. */
    struct change_listener listener;

    /* Runs before write or edit gives a file `bytes`. `was_seen` if the session knows all of the
     * old ones. Returns why the call must fail, or nothing. */
    struct slice (*before_change)(const struct tool_call *call, const struct change *change,
                                  struct slice bytes, bool was_seen);

    struct database *reads; /* Where seen.h keeps its table. Set it before the first call. */

    struct reactor *reactor;
    struct arena arena;
    const char *root; /* Absolute, with links resolved. */
    struct shell *shells;
};

/* One call of a tool. It belongs to the caller, who sets all but `shell`. */
struct tool_run {
    /* Called once unless the run is aborted, perhaps before workspace_start returns. `result`
     * lasts for the call: the tool's value as JSON if `ok`, and otherwise the error as text. */
    void (*done)(struct tool_run *run, bool ok, struct slice result);
    bool is_for_script; /* A cell made the call, and will compute with the value. */
    void (*printed)(struct tool_run *run, struct slice bytes); /* Optional. Not redacted. */
    struct shell *shell;
};

/* Returns why `folder` cannot be used, or nothing. Either way, close it afterwards. */
struct slice workspace_open(struct workspace *workspace, struct reactor *reactor,
                            const char *folder);

/* Steps the reactor until every command that was aborted has ended. Abort all runs first. */
void workspace_close(struct workspace *workspace);

/* Appends the definition of each tool to a JSON array. With `ask`, those that change anything need
 * approval, and so does reading a file that usually holds secrets. */
void workspace_put_tools(struct buffer *out, bool ask);

/* The same for one tool of a hand, whose runtime says which ask. False if there is no such tool. */
bool workspace_put_offer(struct buffer *out, struct slice name);

/* Appends the tool that goes with a confined bash, if it is confined. It always needs approval. */
void workspace_put_unconfined(const struct workspace *workspace, struct buffer *out);

/* `request` is the core's `{call_id, input, session, batch, timeout_ms}`. It need only last for
 * this call. */
void workspace_start(struct workspace *workspace, struct tool_run *run, struct slice name,
                     yyjson_val *request);

/* Changes nothing, and is done at once. The value is `{input?, approval?}`, as for `tool_check`. */
void workspace_check(struct workspace *workspace, struct tool_run *run, struct slice name,
                     yyjson_val *request);

/* The end of what the command of a call has printed so far, without secrets or a part of one.
 * Empty if it does not run here. */
struct slice workspace_tail(const struct workspace *workspace, struct arena *arena,
                            struct slice call_id);

/* Stops a run that is not done. It may be freed at once. */
void workspace_abort(struct tool_run *run);

/* Signals the command of a run that is not done, and all that it has started. */
void workspace_signal(struct tool_run *run, int number);

#endif
