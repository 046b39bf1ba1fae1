#include "library/settings.h"

#include <sys/resource.h>

#include "host/cells.h"
#include "host/network.h"
#include "host/session.h"
#include "library/events.h"
#include "tools/serve.h"

/* Of an agent of one session that has no `name`. */
#define OWNER "cairn library"

static void call_tool(void *context, struct host *host, uint32_t id, yyjson_val *request)
{
    cairn_agent *agent = context;
    for (size_t i = 0; i < agent->options.tool_count; i++) {
        const cairn_tool *tool = &agent->options.tools[i];
        if (!json_get_is(request, "name", tool->name)) continue;
        calls_start(&agent->calls, tool, id, request);
        return;
    }
    workspace_serve(&agent->workspace, host, id, request);
}

static struct slice put_tool(struct buffer *out, struct arena *arena, const cairn_tool *tool)
{
    if (tool->name == NULL) return slice_of("a tool needs a `name`");
    const char *schema = tool->parameters != NULL ? tool->parameters : "{\"type\":\"object\"}";
    yyjson_val *parameters = json_parse(arena, slice_of(schema));
    if (parameters == NULL)
        return JOIN(arena, "`parameters` of ", tool->name, json_complaint(arena, slice_of(schema)));
    if (tool->cancel != NULL && !tool->deferred)
        return JOIN(arena, tool->name, " has `cancel`, but is not `deferred`");
    struct fields fields =
        read_object(arena, tool->config, JOIN(arena, "the config of ", tool->name),
                    "serial validate timeout_ms");
    /* Beside a call that blocks, a later one could only seem to have started. */
    bool is_serial = fields_flag(&fields, "serial", tool->run != NULL && !tool->deferred);
    buffer_comma(out);
    PUT(out, "{\"name\":", quoted(slice_of(tool->name)),
        ",\"description\":", quoted(optional(tool->description)), ",\"parameters\":", parameters,
        tool->replay_safe ? ",\"replay\":\"safe\"" : "", ",\"approval\":", tool->approval);
    PUT(out, ",\"serial\":", is_serial, tool->run == NULL ? ",\"suspend\":true" : "");
    JSON_EACH_MEMBER (key, fields.object) {
        if (!slice_is(json_string(key), "serial")) PUT(out, ",", key, ":", json_member(key));
    }
    PUT(out, "}");
    return fields.error;
}

/* Also gives the agent its own copy of them. */
static struct slice list_tools(struct task *task, size_t tool_size, struct buffer *out)
{
    cairn_agent *agent = task->agent;
    cairn_options *options = &agent->options;
    const char *given = (const char *)options->tools;
    if (given == NULL && options->tool_count > 0) return slice_of("`tools` is NULL");
    cairn_tool *tools = ARENA_ARRAY(&agent->host.arena, cairn_tool, options->tool_count);
    options->tools = tools;
    for (size_t i = 0; i < options->tool_count; i++) {
        if (!read_sized(&tools[i], sizeof tools[i], given + (i * tool_size), tool_size))
            return slice_of("a member of a tool" IS_TOO_NEW);
        struct slice error = put_tool(out, &task->arena, &tools[i]);
        if (error.len > 0) return error;
        tools[i].name = c_string(&agent->host.arena, slice_of(tools[i].name));
        if (tools[i].context == NULL) tools[i].context = options->context;
    }
    if (options->workspace == NULL) return NO_SLICE;
    workspace_put_tools(out, !options->approve_all);
    return workspace_open(&agent->workspace, &agent->reactor, options->workspace);
}

static void put_text(struct buffer *out, const char *key, const char *text)
{
    if (text != NULL) PUT(out, ",\"", key, "\":", quoted(slice_of(text)));
}

/* Each line once, since routes may share their headers, and only so many lines are heeded. */
static struct slice list_secrets(cairn_agent *agent)
{
    struct arena *scratch = &agent->host.scratch;
    struct buffer lines = buffer_in(&agent->host.arena);
    PUT(&lines, "\n");
    for (size_t i = 0; i < agent->routes.count; i++) {
        for (struct slice rest = agent->routes.items[i].service.secrets; rest.len > 0;) {
            struct slice line = JOIN(scratch, "\n", slice_split(&rest, '\n'), "\n");
            if (!slice_contains(buffer_slice(&lines), c_string(scratch, line)))
                PUT(&lines, slice_from(line, 1));
        }
    }
    return slice_from(buffer_slice(&lines), 1);
}

static struct slice choose_routes(struct task *task, yyjson_val *config)
{
    cairn_agent *agent = task->agent;
    const cairn_options *options = &agent->options;
    struct buffer json = buffer_in(&task->arena);
    PUT(&json, "{\"headers\":", json_get(config, "headers"),
        ",\"fallbacks\":", json_get(config, "fallbacks"), ",\"drive\":", json_get(config, "drive"));
    put_text(&json, "provider", options->provider);
    put_text(&json, "model", options->model);
    put_text(&json, "base_url", options->base_url);
    put_text(&json, "api_key", options->api_key);
    PUT(&json, "}");
    struct slice error = routes_choose(&agent->routes, &agent->host.arena,
                                       json_parse(&task->arena, buffer_slice(&json)));
    if (error.len == 0) agent->calls.secrets = agent->workspace.secrets = list_secrets(agent);
    return error;
}

/* Parts `config` into the members of `serve` and those of the core's configuration. */
static struct slice split_config(struct task *task, yyjson_val *config,
                                 struct session_settings *settings)
{
    struct arena *arena = &task->arena;
    bool serves_many = task->agent->serves_many;
    struct buffer serving = buffer_in(arena);
    struct buffer rest = buffer_in(arena);
    JSON_EACH_MEMBER (key, config) {
        struct slice name = json_string(key);
        if (slice_is_among(name, "remote hands") && yyjson_is_true(json_member(key)))
            return JOIN(arena, "the library has no ", key, ": its `code_mode` runs cells itself");
        if (slice_is_among(name, "concurrency drive idle_ms resume") && !serves_many)
            return JOIN(arena, key, " needs cairn_agent_start");
        if (slice_is(name, "resume") && !yyjson_is_bool(json_member(key)))
            return slice_of("`resume` must be true or false");
        if (slice_is_among(name, "fallbacks resume")) continue;
        PUT(slice_is_among(name, "name concurrency drive idle_ms") ? &serving : &rest, ",", key,
            ":", json_member(key));
    }
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur > 1)
        PUT(&serving, ",\"descriptors\":", (uint64_t)MIN_OF(files.rlim_cur, UINT32_MAX));
    struct buffer more = buffer_in(arena);
    struct slice error =
        session_add_config(&more, arena, JOIN(arena, "{", slice_from(buffer_slice(&rest), 1), "}"));
    settings->serving = buffer_slice(&serving);
    settings->more = buffer_slice(&more);
    return error;
}

static struct slice serve(struct task *task, size_t tool_size, yyjson_val *config)
{
    cairn_agent *agent = task->agent;
    const cairn_options *options = &agent->options;
    if (optional(options->database).len == 0) return slice_of("`database` is required");
    if (config == NULL)
        return JOIN(&task->arena, "`config`",
                    json_complaint(&task->arena, slice_of(options->config)));
    if (!yyjson_is_obj(config)) return slice_of("the configuration is not a JSON object");
    struct session_settings settings = {slice_of(options->session),
                                        agent->serves_many ? NULL : OWNER,
                                        .instructions = optional(options->instructions)};
    struct buffer tools = buffer_in(&task->arena);
    struct slice error = list_tools(task, tool_size, &tools);
    settings.tools = buffer_slice(&tools);
    if (error.len == 0) error = split_config(task, config, &settings);
    if (error.len == 0) error = choose_routes(task, config);
    return error.len > 0 ? error : session_serve(&agent->host, &task->arena, &settings);
}

static void begin_serving(struct task *task, bool resumes)
{
    cairn_agent *agent = task->agent;
    const char *problem = network_start(&agent->reactor);
    if (problem != NULL) {
        task_fail(task, slice_of("system"), slice_of(problem));
        return;
    }
    /* A database that cannot be used is an error of the start. */
    struct slice probe = slice_of("{\"scopes\":{\"limit\":0}}");
    if (task_result_of(task, host_call(&agent->host, &task->arena, probe)) == NULL) return;
    if (resumes) host_tell(&agent->host, slice_of("{\"resume\":{}}"));
}

void settings_apply(struct task *task, size_t tool_size)
{
    cairn_agent *agent = task->agent;
    cairn_options *options = &agent->options;
    struct host *host = &agent->host;
    struct arena *arena = &task->arena;
    struct slice session = slice_of(options->session != NULL ? options->session : "default");
    options->session = c_string(&host->arena, session);
    yyjson_val *config =
        json_parse(arena, slice_of(options->config != NULL ? options->config : "{}"));
    struct slice error = serve(task, tool_size, config);
    if (agent->reactor.failure != NULL || host->panic[0] != '\0') return; /* X3 */
    if (error.len > 0) {
        task_fail(task, slice_of("configuration"), error);
        return;
    }
    error = database_open(&host->database, arena, options->database);
    if (error.len > 0) {
        task_fail(task, slice_of("storage"), error);
        return;
    }
    agent->workspace.database = database_path(host->database);
    host->outlasts_outages = agent->serves_many;
    host->retries_on_timer = true;
    host->tools = (struct handler){call_tool, agent};
    agent->has_cells = json_get_true(config, "code_mode");
    if (agent->has_cells) cells_serve(host);
    if (agent->serves_many) {
        begin_serving(task, !yyjson_is_false(json_get(config, "resume")));
    } else {
        task_result_of(task, session_reserve(host, arena, session));
    }
    events_listen(agent);
}
