#include "tools/workspace.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/confinement.h"
#include "tools/definition.h"

void tool_finish(struct workspace *workspace, struct tool_run *run, struct arena *scratch,
                 struct tool_result result)
{
    bool ok = result.error.len == 0;
    struct buffer text = buffer_in(scratch);
    text_put_valid(&text,
                   secrets_redact(workspace->secrets, scratch, ok ? result.text : result.error));
    if (ok && result.json.len == 0) result.json = JOIN(scratch, quoted(buffer_slice(&text)));
    run->done(run, ok, ok ? result.json : buffer_slice(&text));
}

static struct tool_call read_call(struct workspace *workspace, struct arena *scratch,
                                  struct slice name, yyjson_val *request)
{
    return (struct tool_call){workspace,
                              scratch,
                              name,
                              .id = json_get_string(request, "call_id"),
                              .session = json_get_string(request, "session"),
                              .scope = json_get_string(request, "scope"),
                              .request_id = json_get_string(request, "request_id"),
                              .input = json_get(request, "input"),
                              .batch = json_get_number(request, "batch"),
                              .timeout_ms = json_get_number(request, "timeout_ms")};
}

void workspace_start(struct workspace *workspace, struct tool_run *run, struct slice name,
                     yyjson_val *request)
{
    struct arena scratch = {.heap = &workspace->reactor->heap};
    struct tool_call call = read_call(workspace, &scratch, name, request);
    call.is_for_script = run->is_for_script;
    call.is_approved_by_person = yyjson_is_str(json_get(request, "approved_by")) &&
                                 !json_get_is(request, "approved_by", APPROVED_BY_RULE);
    const struct definition *tool = NULL;
    struct slice error = definition_match(&call, &tool);
    if (error.len == 0 && tool->run != NULL) {
        tool_finish(workspace, run, &scratch, tool->run(&call));
    } else if (error.len == 0) {
        error = shell_start(&call, run);
    }
    if (error.len > 0) tool_finish(workspace, run, &scratch, tool_failed(error));
    arena_free(&scratch);
}

void workspace_check(struct workspace *workspace, struct tool_run *run, struct slice name,
                     yyjson_val *request)
{
    struct arena scratch = {.heap = &workspace->reactor->heap};
    struct tool_call call = read_call(workspace, &scratch, name, request);
    call.is_approved_by_person = true; /* It may yet be. */
    const struct definition *tool = NULL;
    struct tool_check check = {.error = definition_match(&call, &tool)};
    if (check.error.len == 0) check = tool->check(&call);
    struct slice json = JOIN(&scratch, "{\"approval\":", check.needs_approval,
                             check.input.len > 0 ? ",\"input\":" : "", check.input, "}");
    tool_finish(workspace, run, &scratch, (struct tool_result){check.error, .json = json});
    arena_free(&scratch);
}

struct slice workspace_open(struct workspace *workspace, struct reactor *reactor,
                            const char *folder)
{
    *workspace = (struct workspace){.reactor = reactor, .arena.heap = &reactor->heap};
    char root[PATH_MAX];
    /* The slash makes anything but a folder fail. */
    const char *path = c_string(&workspace->arena, JOIN(&workspace->arena, folder, "/"));
    if (folder[0] == '\0') return slice_of("the workspace needs a name");
    if (realpath(path, root) == NULL) {
        return JOIN(&workspace->arena, "cannot work in ", folder, ": ", strerror(errno));
    }
    workspace->root = c_string(&workspace->arena, slice_of(root));
    return NO_SLICE;
}

void workspace_close(struct workspace *workspace)
{
    shell_close_all(workspace);
    arena_free(&workspace->arena);
}
