#include "tools/definition.h"

#include "base/text.h"
#include "tools/confinement.h"

enum { SHOWN_NAME_BYTES = 128 };

/* JavaScript rounds what is larger, so a cell may not have meant it. */
#define LARGEST_INTEGER ((UINT64_C(1) << 53) - 1)

#define PATH_PARAMETER \
    {"path", TYPE_STRING, true, "Relative to the workspace, or absolute and in it."}

#define BASH_PARAMETERS                              \
    {{"command", TYPE_STRING, true, "The command."}, \
     {"timeout", TYPE_INTEGER, false,                \
      "Seconds until it is killed. Default 120; keep it under 600.", 1}}

static const char *const type_names[] = {"string", "integer", "boolean"};

/* clang-format off */
static const struct definition definitions[] = {
    {"bash",
     "Run a command in a new bash, in the workspace, with no input. Gives stdout and stderr "
     "together, cut if long. A non-zero exit is an error. Background processes keep running.",
     BASH_PARAMETERS,
     shell_check, NULL},
    {"read",
     "Read a text file, up to 2000 lines at a time, or a PNG, JPEG, GIF or WebP image.",
     {PATH_PARAMETER,
      {"offset", TYPE_INTEGER, false, "The first line to give, counting from 1."},
      {"limit", TYPE_INTEGER, false, "How many lines to give.", 1}},
     read_check, read_run},
    {"write",
     "Make a file and its folders, or replace one that you have read in full.",
     {PATH_PARAMETER,
      {"content", TYPE_STRING, true, "The whole text."}},
     change_check, change_run},
    {"edit",
     "Replace text in a file. Line ends need not match, and the file keeps its own.",
     {PATH_PARAMETER,
      {"old_text", TYPE_STRING, true, "The exact text, with enough around it to occur only once."},
      {"new_text", TYPE_STRING, true, "What takes its place."},
      {"replace_all", TYPE_BOOLEAN, false, "Replace every occurrence."},
      {"occurrences", TYPE_INTEGER, false, "The count that replace_all must find.", 1}},
     change_check, change_run},
};

static const struct definition unconfined = {
    UNCONFINED_TOOL,
    "As bash, for a command that has to write outside the workspace, temporary folders and package "
    "caches, or to git's hooks or config. All work stops until a person approves it, so use it only "
    "when the task needs it and bash was refused.",
    BASH_PARAMETERS,
    shell_check, NULL};
/* clang-format on */

static const struct definition *find(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        if (slice_is(name, definitions[i].name)) return &definitions[i];
    }
    return NULL;
}

static void put_schema(struct buffer *out, const struct parameter *parameters)
{
    PUT(out, "{\"type\":\"object\",\"properties\":{");
    for (const struct parameter *each = parameters; each->name != NULL; each++) {
        buffer_comma(out);
        PUT(out, "\"", each->name, "\":{\"type\":\"", type_names[each->type],
            "\",\"description\":\"", each->description, "\"}");
    }
    PUT(out, "},\"required\":[");
    for (const struct parameter *each = parameters; each->name != NULL && each->required; each++) {
        buffer_comma(out);
        PUT(out, "\"", each->name, "\"");
    }
    PUT(out, "],\"additionalProperties\":false}");
}

static void put_tool(struct buffer *out, const struct definition *tool, bool checks, bool asks)
{
    bool only_reads = tool->run == read_run;
    buffer_comma(out);
    PUT(out, "{\"name\":\"", tool->name, "\",\"description\":\"", tool->description,
        "\",\"parameters\":");
    put_schema(out, tool->parameters);
    PUT(out, only_reads ? ",\"replay\":\"safe\"" : ",\"serial\":true");
    /* Only the check of a command looks at no file. */
    if (checks) PUT(out, tool->check == shell_check ? ",\"check_early\":true" : ",\"check\":true");
    PUT(out, asks && !only_reads ? ",\"approval\":true" : "", "}");
}

void workspace_put_tools(struct buffer *out, bool ask)
{
    /* A call checks itself as it runs, so only a question needs a check before that. */
    for (size_t i = 0; i < COUNT_OF(definitions); i++) put_tool(out, &definitions[i], ask, ask);
}

void workspace_put_unconfined(const struct workspace *workspace, struct buffer *out)
{
    if (workspace->confinement != NULL) put_tool(out, &unconfined, true, true);
}

bool workspace_put_offer(struct buffer *out, struct slice name)
{
    const struct definition *tool = find(name);
    if (tool != NULL) put_tool(out, tool, true, false);
    return tool != NULL;
}

static struct slice check_names(const struct definition *tool, const struct tool_call *call)
{
    struct buffer known = buffer_in(call->scratch);
    for (const struct parameter *each = tool->parameters; each->name != NULL; each++)
        PUT(&known, known.len > 0 ? " " : "", each->name);
    yyjson_val *key = json_unknown_key(call->input, c_string(call->scratch, buffer_slice(&known)));
    if (key == NULL) return NO_SLICE;
    return JOIN(call->scratch, tool->name, " did not run: it has no argument ",
                quoted(text_head(json_string(key), SHOWN_NAME_BYTES)),
                ". Its arguments are: ", buffer_slice(&known));
}

static bool fits(const struct parameter *parameter, yyjson_val *value)
{
    uint64_t number = 0;
    switch (parameter->type) {
    case TYPE_STRING:
        return yyjson_is_str(value);
    case TYPE_BOOLEAN:
        return yyjson_is_bool(value);
    case TYPE_INTEGER:
        break;
    }
    return json_to_number(value, &number) && number >= parameter->least &&
           number <= LARGEST_INTEGER;
}

static struct slice check_values(const struct definition *tool, const struct tool_call *call)
{
    struct arena *scratch = call->scratch;
    for (const struct parameter *each = tool->parameters; each->name != NULL; each++) {
        yyjson_val *value = json_get(call->input, each->name);
        if ((!each->required && !json_present(value)) || fits(each, value)) continue;
        struct slice range = each->type == TYPE_INTEGER
                                 ? JOIN(scratch, ", from ", each->least, " to ", LARGEST_INTEGER)
                                 : NO_SLICE;
        return JOIN(scratch, tool->name, " needs \"", each->name, "\" to be of type ",
                    type_names[each->type], range);
    }
    return NO_SLICE;
}

struct slice definition_match(const struct tool_call *call, const struct definition **out)
{
    const struct definition *tool = *out =
        slice_is(call->name, UNCONFINED_TOOL) ? &unconfined : find(call->name);
    if (tool == NULL) return JOIN(call->scratch, "there is no tool called ", call->name);
    struct slice error = check_names(tool, call);
    return error.len > 0 ? error : check_values(tool, call);
}
