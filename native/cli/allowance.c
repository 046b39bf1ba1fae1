#include "cli/allowance.h"

#include "tools/file.h"

/* A link may later lead to another file, which is not the one that was allowed. */
static struct slice file_key(struct program *program, yyjson_val *input)
{
    struct file file;
    struct slice name = json_get_string(input, "path");
    bool is_found = program->options.executor == NULL &&
                    file_find(&program->workspace, &program->scratch, name, &file).len == 0;
    return is_found ? slice_of(file.path) : name;
}

/* No prefix of a command is safe to allow: `git status; rm` and `git -c alias.x=!rm x` have one. */
struct allowance allowance_for(struct program *program, yyjson_val *call)
{
    struct arena *scratch = &program->scratch;
    struct slice tool = json_get_string(call, "tool");
    yyjson_val *input = json_get(call, "input");
    bool names_file = json_get_string(input, "path").len > 0;
    if (names_file && slice_is_among(tool, "write edit")) {
        return (struct allowance){"this file", "Changes to this file are",
                                  JOIN(scratch, "change ", file_key(program, input))};
    }
    if (names_file && slice_is(tool, "read")) {
        return (struct allowance){"this file", "Reading this file is",
                                  JOIN(scratch, "read ", file_key(program, input))};
    }
    if (slice_is(tool, "bash") && json_unknown_key(input, "command timeout") == NULL) {
        return (struct allowance){"this command", "This exact command is",
                                  JOIN(scratch, "run ", json_get_string(input, "command"))};
    }
    return (struct allowance){"this call", "This tool with this exact input is",
                              JOIN(scratch, quoted(tool), input)};
}

bool allowance_is_given(const struct program *program, struct allowance allowance)
{
    const struct allowance *given = program->allowances;
    while (given != NULL && !slice_equals(given->key, allowance.key)) given = given->next;
    return given != NULL;
}

void allowance_give(struct program *program, struct allowance allowance)
{
    struct allowance *given = ARENA_NEW(&program->arena, struct allowance);
    given->key = arena_keep(&program->arena, allowance.key);
    given->next = program->allowances;
    program->allowances = given;

    begin_style(&program->err, DIM);
    PUT(&program->err.pending, "  ", allowance.confirmation, " allowed until cairn exits.");
    end_style(&program->err);
    PUT(&program->err.pending, "\n");
    stream_flush(&program->err);
}
