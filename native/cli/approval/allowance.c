#include "cli/approval/allowance.h"

#include "cli/approval/rule.h"
#include "cli/settings/config_save.h"
#include "tools/confinement.h"
#include "tools/file.h"
#include "tools/sensitive.h"

static const struct workspace anywhere = {.root = "/"};

static bool is_of_git(struct slice path)
{
    while (path.len > 0) {
        if (equals_in_any_case(slice_split(&path, '/'), ".git")) return true;
    }
    return false;
}

/* The workspace may be the user's home, or the repository that the settings link to. */
static bool is_of_settings(struct program *program, const struct file *file)
{
    static const char *const names[] = {"/config.json", "/AGENTS.md"};
    struct arena *scratch = &program->scratch;
    for (size_t i = 0; i < COUNT_OF(names) && program->config.folder != NULL; i++) {
        struct file own;
        struct slice path = JOIN(scratch, program->config.folder, names[i]);
        if (file_find(&anywhere, scratch, path, &own).len == 0 &&
            equals_in_any_case(slice_of(own.path), file->path))
            return true;
    }
    return false;
}

/* A link may later lead to another file, which is not the one that was allowed. */
static struct allowance for_file(struct program *program, struct slice name, bool changes)
{
    struct arena *scratch = &program->scratch;
    struct file file;
    bool is_here = program->options.executor == NULL;
    bool is_found = is_here && file_find(&program->workspace, scratch, name, &file).len == 0;
    struct slice path = is_found ? slice_of(file.path) : name;
    if (!changes) {
        return (struct allowance){"this file", "Reading this file is",
                                  JOIN(scratch, "read ", path)};
    }
    bool is_ordinary = is_found ? !is_of_settings(program, &file) &&
                                      !file_is_sensitive(&program->workspace, &file, scratch)
                                : !is_here && !name_is_sensitive(name, scratch);
    return (struct allowance){"this file", "Changes to this file are",
                              JOIN(scratch, "change ", path),
                              .is_ordinary_change = is_ordinary && !is_of_git(path)};
}

/* Or `grep . .env` would send unasked what `read` asks about. An executor's files are unknown. */
static bool names_secrets(struct program *program, struct words command)
{
    struct arena *scratch = &program->scratch;
    for (size_t i = 1; i < command.count; i++) {
        struct slice word = command.of[i];
        struct slice path =
            slice_starts_with(word, "/") ? word : JOIN(scratch, program->workspace.root, "/", word);
        struct file file;
        bool is_secret = program->options.executor != NULL
                             ? name_is_sensitive(word, scratch)
                             : file_find(&anywhere, scratch, path, &file).len == 0 && file.exists &&
                                   file_is_sensitive(&anywhere, &file, scratch);
        if (is_secret || name_is_sensitive(JOIN(scratch, word, "/any"), scratch)) return true;
    }
    return false;
}

static struct allowance for_command(struct program *program, struct slice text)
{
    struct arena *scratch = &program->scratch;
    struct allowance allowance = {"this command", "This exact command is",
                                  JOIN(scratch, "run ", text)};
    struct words command = simple_command_read(scratch, text);
    struct slice offer = rule_suggest(scratch, command);
    bool is_ruled = false;
    JSON_EACH (rule, program->config.allow)
        is_ruled |= rule_matches(scratch, json_string(rule), command);
    if ((!is_ruled && offer.len == 0) || names_secrets(program, command)) return allowance;
    allowance.rule = offer;
    allowance.is_ruled = is_ruled;
    return allowance;
}

struct allowance allowance_for(struct program *program, yyjson_val *call)
{
    struct arena *scratch = &program->scratch;
    struct slice tool = json_get_string(call, "tool");
    yyjson_val *input = json_get(call, "input");
    struct slice path = json_get_string(input, "path");
    if (slice_is(tool, UNCONFINED_TOOL)) return (struct allowance){0};
    if (path.len > 0 && slice_is_among(tool, "read write edit"))
        return for_file(program, path, !slice_is(tool, "read"));
    if (slice_is(tool, "bash") && json_unknown_key(input, "command timeout") == NULL)
        return for_command(program, json_get_string(input, "command"));

    struct allowance allowance = {"this call", "This tool with this exact input is",
                                  JOIN(scratch, quoted(tool), input)};
    if (!slice_starts_with(tool, MCP_PREFIX) || rule_fault(scratch, tool) != NULL) return allowance;
    allowance.rule = tool;
    JSON_EACH (rule, program->config.allow)
        allowance.is_ruled |= slice_equals(json_string(rule), tool);
    return allowance;
}

struct allowance allowance_for_every_file(void)
{
    return (struct allowance){"every file", "Changes in the workspace are", slice_of("changes")};
}

bool allowance_is_given(const struct program *program, struct allowance allowance)
{
    for (const struct allowance *given = program->allowances; given != NULL; given = given->next) {
        if (slice_equals(given->key, allowance.key) ||
            (allowance.is_ordinary_change &&
             slice_equals(given->key, allowance_for_every_file().key)))
            return true;
    }
    return allowance.is_ruled;
}

/* Each returns what to tell the person. */
static struct slice add_rule(struct program *program, struct slice rule)
{
    struct arena *scratch = &program->scratch;
    struct config_file *config = &program->config;
    struct buffer rules = buffer_in(scratch);
    JSON_EACH (known, config->allow) PUT(&rules, known, ",");
    config->allow =
        json_parse(&program->arena, JOIN(scratch, "[", buffer_slice(&rules), quoted(rule), "]"));

    struct slice error = config->path != NULL ? config_save_rule(scratch, config->path, rule)
                                              : slice_of("HOME is not set");
    if (error.len == 0) return JOIN(scratch, "Saved `", rule, "` in ", config->path);
    SAY(program, "the rule is not saved: ", error);
    return JOIN(scratch, "`", rule, "` is allowed until cairn exits.");
}

static struct slice remember(struct program *program, struct allowance allowance)
{
    struct allowance *given = ARENA_NEW(&program->arena, struct allowance);
    given->key = arena_keep(&program->arena, allowance.key);
    given->next = program->allowances;
    program->allowances = given;
    return JOIN(&program->scratch, allowance.confirmation, " allowed until cairn exits.");
}

void allowance_give(struct program *program, struct allowance allowance)
{
    struct slice news =
        allowance.rule.len > 0 ? add_rule(program, allowance.rule) : remember(program, allowance);
    begin_style(&program->err, DIM);
    PUT(&program->err.pending, "  ");
    put_text(&program->err.pending, news);
    end_style(&program->err);
    PUT(&program->err.pending, "\n");
    stream_flush(&program->err);
}
