#include "cli/settings/config.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/approval/rule.h"
#include "cli/program.h"
#include "tools/paths.h"

#define SESSION_SETTINGS                                                                  \
    "provider model thinking subagents code_mode subscription limits prices headers "     \
    "temperature tool_choice extra_body provider_tools context_window event_coalesce_ms " \
    "optional_tools"

enum { MODEL_BYTES = 256 };

_Noreturn void config_refuse(struct program *program, yyjson_val *value, struct slice complaint)
{
    program_fail(program, EXIT_USAGE,
                 json_file_blame(&program->config.json, &program->scratch, value, complaint));
}

/* A relative path would lead into whatever checkout the program is run in. */
static const char *absolute_variable(const char *name)
{
    const char *path = environment_variable(name);
    return path != NULL && path[0] == '/' ? path : NULL;
}

static void check_line(struct program *program, yyjson_val *value, const char *subject)
{
    struct slice text = json_string(value);
    if (trim_space(text).len == 0 || text_has_control(text) || json_was_repaired(value))
        CONFIG_REFUSE(program, value, subject, " must be a string of one line");
}

static yyjson_val *read_list(struct program *program, const char *key)
{
    yyjson_val *list = json_get(program->config.json.root, key);
    if (!json_present(list)) return NULL;
    if (!yyjson_is_arr(list)) CONFIG_REFUSE(program, list, "`", key, "` must be a list");
    const char *subject =
        c_string(&program->scratch, JOIN(&program->scratch, "each of `", key, "`"));
    JSON_EACH (item, list) check_line(program, item, subject);
    return list;
}

static void read_folders(struct program *program)
{
    struct config_file *config = &program->config;
    yyjson_val *list = read_list(program, "allow_write");
    if (list == NULL) return;
    config->allow_write = ARENA_ARRAY(&program->arena, const char *, yyjson_arr_size(list) + 1);
    JSON_EACH (item, list) {
        struct slice path = path_expand_home(&program->scratch, json_string(item));
        if (path.ptr[0] != '/') {
            CONFIG_REFUSE(program, item, "`allow_write` takes paths that begin with / or ~/, not ",
                          item);
        }
        if (slice_contains(path, "*"))
            CONFIG_REFUSE(program, item, "`allow_write` takes no wildcard: name the folder of ",
                          item);
        while (path.len > 1 && slice_ends_with(path, "/")) path.len--;
        config->allow_write[config->allow_write_count++] = c_string(&program->arena, path);
    }
}

/* Only the file can say on which line a header is. */
static void check_headers(struct program *program, yyjson_val *headers)
{
    struct arena *scratch = &program->scratch;
    JSON_EACH_MEMBER (key, headers) {
        struct service service;
        struct service_wishes wishes = {
            "chat", .base_url = "http://localhost", .key = "",
            .headers = json_parse(scratch, JOIN(scratch, "{", key, ":", json_member(key), "}"))};
        struct slice error = service_choose(&service, scratch, wishes);
        if (error.len > 0) config_refuse(program, key, error);
    }
}

static yyjson_val *read_object(struct program *program, const char *key)
{
    yyjson_val *object = json_get(program->config.json.root, key);
    if (!json_present(object)) return NULL;
    if (!yyjson_is_obj(object)) CONFIG_REFUSE(program, object, "`", key, "` must be an object");
    return object;
}

static void read_members(struct program *program)
{
    struct config_file *config = &program->config;
    yyjson_val *root = config->json.root;
    yyjson_val *unknown = json_unknown_key(root, CONFIG_GRANTS " " SESSION_SETTINGS);
    if (unknown != NULL) CONFIG_REFUSE(program, unknown, "unknown setting ", unknown);

    yyjson_val *provider = json_get(root, "provider");
    if (json_present(provider) && !slice_is_among(json_string(provider), "claude codex chat"))
        CONFIG_REFUSE(program, provider, "`provider` must be \"claude\", \"codex\" or \"chat\"");
    yyjson_val *model = json_get(root, "model");
    if (json_present(model)) check_line(program, model, "`model`");
    if (json_string(model).len > MODEL_BYTES)
        CONFIG_REFUSE(program, model, "`model` is longer than ", MODEL_BYTES, " bytes");

    config->allow = read_list(program, "allow");
    JSON_EACH (rule, config->allow) {
        const char *fault = rule_fault(&program->scratch, json_string(rule));
        if (fault != NULL)
            CONFIG_REFUSE(program, rule, "the rule ", rule, " can never match: ", fault);
    }
    read_folders(program);
    config->servers = read_object(program, "mcpServers");
    check_headers(program, read_object(program, "headers"));
}

void config_load(struct program *program)
{
    struct config_file *config = &program->config;
    struct arena *arena = &program->arena;
    const char *base = absolute_variable("XDG_CONFIG_HOME");
    const char *home = absolute_variable("HOME");
    if (base == NULL && home == NULL) return;
    struct slice parent = slice_without(slice_of(base != NULL ? base : home), "/");
    config->folder = c_string(arena, JOIN(arena, parent, base != NULL ? "" : "/.config", "/cairn"));
    config->path = c_string(arena, JOIN(arena, config->folder, "/config.json"));

    struct stat status;
    if (lstat(config->path, &status) != 0) {
        /* A service often runs with the HOME of another user. */
        if (errno != ENOENT && errno != ENOTDIR)
            SAY(program, "going on without ", config->path, ": ", strerror(errno));
        return;
    }
    program_check(program, EXIT_USAGE, json_file_read(&config->json, arena, config->path));
    read_members(program);
}
