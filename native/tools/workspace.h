/* workspace.h: the tools that work in a folder: bash, read, write and edit. */
#ifndef CAIRN_TOOLS_WORKSPACE_H
#define CAIRN_TOOLS_WORKSPACE_H

#include "host/reactor.h"
#include "host/secrets.h"

struct workspace {
    /* Optional, and set by the owner after workspace_open. */
    struct slice secrets; /* As lines. Kept from commands and out of results. */
    const char *database; /* The file tools keep away from it and its side files. */

    struct reactor *reactor;
    struct arena arena;
    const char *root; /* Absolute, with links resolved. */
    struct shell *shells;
    uv_signal_t *child_ended;
};

/* One call of a tool. It belongs to the caller, who sets `done`. */
struct tool_run {
    /* Called once unless the run is aborted, perhaps before workspace_start returns. `result`
     * lasts for the call: the tool's value as JSON if `ok`, and otherwise the error as text. */
    void (*done)(struct tool_run *run, bool ok, struct slice result);
    struct shell *shell;
};

/* Returns why `folder` cannot be used, or nothing. Either way, close it afterwards. */
struct slice workspace_open(struct workspace *workspace, struct reactor *reactor,
                            const char *folder);

/* Steps the reactor until every command that was aborted has ended. Abort all runs first. */
void workspace_close(struct workspace *workspace);

/* Appends `{name, description, parameters, replay?, approval?}` for each tool to a JSON array.
 * With `ask`, those that change anything need approval. */
void workspace_put_tools(struct buffer *out, bool ask);

/* `input` need only last for this call. */
void workspace_start(struct workspace *workspace, struct tool_run *run, struct slice name,
                     yyjson_val *input);

/* Stops a run that is not done. It may be freed at once. */
void workspace_abort(struct tool_run *run);

#endif
