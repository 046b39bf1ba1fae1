#include "tools/workspace.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"
#include "tools/tool.h"

enum { MOST_PARAMETERS = 4 };

struct parameter {
    const char *name;
    const char *type;
    bool required;
    const char *description;
};

struct definition {
    const char *name;
    const char *description;
    struct parameter parameters[MOST_PARAMETERS + 1];
    /* NULL for bash, which takes time. */
    struct tool_result (*run)(struct workspace *, struct arena *, yyjson_val *);
};

#define PATH_PARAMETER                                                              \
    {                                                                               \
        "path", "string", true, "Relative to the workspace, or absolute and in it." \
    }

/* clang-format off */
static const struct definition definitions[] = {
    {"bash",
     "Run a command in a new bash, in the workspace, with no input. Gives stdout and stderr "
     "together, and of long output the head and tail. Background processes keep running.",
     {{"command", "string", true, "The command."},
      {"timeout", "integer", false, "Seconds until it is killed. Default 120; keep it under 600."}},
     NULL},
    {"read",
     "Read a text file, up to 2000 lines at a time, or a PNG, JPEG, GIF or WebP image.",
     {PATH_PARAMETER,
      {"offset", "integer", false, "The first line to give, counting from 1."},
      {"limit", "integer", false, "How many lines to give."}},
     tool_read},
    {"write",
     "Make a file and its folders, or replace all that it holds.",
     {PATH_PARAMETER,
      {"content", "string", true, "The whole text."}},
     tool_write},
    {"edit",
     "Replace text in a file. Line ends need not match, and the file keeps its own.",
     {PATH_PARAMETER,
      {"old_text", "string", true, "The exact text, with enough around it to occur only once."},
      {"new_text", "string", true, "What takes its place."},
      {"replace_all", "boolean", false, "Replace every occurrence."}},
     tool_edit},
};
/* clang-format on */

static void put_schema(struct buffer *out, const struct parameter *parameters)
{
    PUT(out, "{\"type\":\"object\",\"properties\":{");
    for (const struct parameter *each = parameters; each->name != NULL; each++) {
        buffer_comma(out);
        PUT(out, "\"", each->name, "\":{\"type\":\"", each->type, "\",\"description\":\"",
            each->description, "\"}");
    }
    PUT(out, "},\"required\":[");
    for (const struct parameter *each = parameters; each->required; each++) {
        buffer_comma(out);
        PUT(out, "\"", each->name, "\"");
    }
    PUT(out, "]}");
}

void workspace_put_tools(struct buffer *out, bool ask)
{
    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        const struct definition *tool = &definitions[i];
        buffer_comma(out);
        PUT(out, "{\"name\":\"", tool->name, "\",\"description\":\"", tool->description,
            "\",\"parameters\":");
        put_schema(out, tool->parameters);
        PUT(out,
            tool->run == tool_read ? ",\"replay\":\"safe\""
            : ask                  ? ",\"approval\":true"
                                   : "",
            "}");
    }
}

static bool has_type(yyjson_val *value, const char *type)
{
    uint64_t number = 0;
    if (strcmp(type, "integer") == 0) return json_to_number(value, &number);
    return strcmp(type, "string") == 0 ? yyjson_is_str(value) : yyjson_is_bool(value);
}

static struct slice check_input(const struct definition *tool, struct arena *scratch,
                                yyjson_val *input)
{
    for (const struct parameter *each = tool->parameters; each->name != NULL; each++) {
        yyjson_val *value = json_get(input, each->name);
        if ((each->required || json_present(value)) && !has_type(value, each->type)) {
            return JOIN(scratch, tool->name, " needs \"", each->name, "\" to be of type ",
                        each->type);
        }
    }
    return NO_SLICE;
}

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

void workspace_start(struct workspace *workspace, struct tool_run *run, struct slice name,
                     yyjson_val *input)
{
    const struct definition *tool = NULL;
    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        if (slice_is(name, definitions[i].name)) tool = &definitions[i];
    }
    struct arena scratch = {.heap = &workspace->reactor->heap};
    struct slice error = tool != NULL ? check_input(tool, &scratch, input)
                                      : JOIN(&scratch, "there is no tool called ", name);
    if (tool != NULL && error.len == 0) {
        if (tool->run != NULL)
            tool_finish(workspace, run, &scratch, tool->run(workspace, &scratch, input));
        if (tool->run == NULL) error = shell_start(workspace, run, &scratch, input);
    }
    if (error.len > 0) tool_finish(workspace, run, &scratch, tool_failed(error));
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
