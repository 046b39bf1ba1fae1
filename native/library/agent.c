/* The functions of cairn_native.h. */
#include <stdlib.h>

#include "cairn_native.h"
#include "host/session.h"
#include "tools/serve.h"

struct cairn_agent {
    struct reactor reactor;
    struct host host;
    struct workspace workspace; /* Its `reactor` is NULL if there is none. */
    cairn_options options;
    struct slice session;
    bool opened;
    struct arena results; /* N2 */
    const char *error;
    const char *kind;
};

struct cairn_call {
    struct host *host;
    uint32_t id;
    yyjson_val *request;
    bool answered;
};

const char *cairn_call_id(cairn_call *call)
{
    return c_string(&call->host->scratch, json_get_string(call->request, "call_id"));
}

static const char *as_json(struct arena *arena, yyjson_val *value)
{
    return c_string(arena, JOIN(arena, value));
}

const char *cairn_call_input(cairn_call *call)
{
    return as_json(&call->host->scratch, json_get(call->request, "input"));
}

const char *cairn_call_argument(cairn_call *call, const char *name)
{
    yyjson_val *value = json_get(json_get(call->request, "input"), name);
    if (!json_present(value)) return NULL;
    return yyjson_is_str(value) ? yyjson_get_str(value) : as_json(&call->host->scratch, value);
}

static struct slice optional(const char *text)
{
    return text != NULL ? slice_of(text) : NO_SLICE;
}

void cairn_call_reply(cairn_call *call, const char *text)
{
    host_answer(call->host, call->id, JOIN(&call->host->scratch, quoted(optional(text))));
    call->answered = true;
}

void cairn_call_fail(cairn_call *call, const char *reason)
{
    host_refuse(call->host, call->id, optional(reason));
    call->answered = true;
}

static void call_tool(void *context, struct host *host, uint32_t id, yyjson_val *request)
{
    cairn_agent *agent = context;
    cairn_call call = {host, id, request, false};
    for (size_t i = 0; i < agent->options.tool_count; i++) {
        const cairn_tool *tool = &agent->options.tools[i];
        if (!slice_is(json_get_string(request, "name"), tool->name)) continue;
        tool->run(&call, agent->options.context);
        if (!call.answered) cairn_call_fail(&call, "the tool gave no result");
        return;
    }
    workspace_serve(&agent->workspace, host, id, request);
}

static void publish(void *context, struct host *host, uint32_t id, yyjson_val *event)
{
    (void)id;
    const cairn_options *options = &((cairn_agent *)context)->options;
    if (options->on_event != NULL)
        options->on_event(as_json(&host->scratch, event), options->context);
}

static const char *fail(cairn_agent *agent, struct slice kind, struct slice error)
{
    agent->kind = c_string(&agent->results, kind);
    agent->error = c_string(&agent->results, error);
    return NULL;
}

/* NULL if it is refused. */
static yyjson_val *send_command(cairn_agent *agent, struct slice json)
{
    struct command command = host_call(&agent->host, &agent->results, json);
    if (command.ok == NULL) fail(agent, command.kind, command.error);
    return command.ok;
}

static struct slice list_tools(cairn_agent *agent, struct buffer *out)
{
    const cairn_options *options = &agent->options;
    for (size_t i = 0; i < options->tool_count; i++) {
        const cairn_tool *tool = &options->tools[i];
        const char *schema = tool->parameters != NULL ? tool->parameters : "{\"type\":\"object\"}";
        yyjson_val *parameters = json_parse(&agent->results, slice_of(schema));
        if (tool->name == NULL || tool->run == NULL)
            return slice_of("a tool needs `name` and `run`");
        if (parameters == NULL) {
            return JOIN(&agent->results, "the parameters of ", tool->name, " are not JSON");
        }
        buffer_comma(out);
        PUT(out, "{\"name\":", quoted(slice_of(tool->name)),
            ",\"description\":", quoted(optional(tool->description)),
            ",\"parameters\":", parameters, tool->replay_safe ? ",\"replay\":\"safe\"" : "",
            ",\"approval\":", tool->approval, "}");
    }
    if (options->workspace == NULL) return NO_SLICE;
    workspace_put_tools(out, !options->approve_all);
    return workspace_open(&agent->workspace, &agent->reactor, options->workspace);
}

/* The sandbox is in the program alone, so such a turn would wait for ever for a place to run. */
static bool asks_for_code_mode(yyjson_val *config)
{
    return json_get_true(config, "code_mode") || json_get_true(config, "remote") ||
           json_get_true(config, "hands");
}

static struct slice configure(cairn_agent *agent, struct slice *open)
{
    const cairn_options *options = &agent->options;
    struct arena *arena = &agent->results;
    struct host *host = &agent->host;
    struct buffer tools = buffer_in(arena);
    struct buffer more = buffer_in(arena);
    if (optional(options->database).len == 0) return slice_of("`database` is required");
    struct slice error = list_tools(agent, &tools);
    if (error.len == 0 && options->config != NULL) {
        error = session_add_config(&more, arena, slice_of(options->config));
    }
    if (error.len > 0) return error;
    yyjson_val *config = json_parse(arena, optional(options->config));
    if (asks_for_code_mode(config)) return slice_of("the library has no Code Mode");

    const char *provider = options->provider;
    if (provider != NULL) provider = c_string(&host->arena, slice_of(provider));
    struct service_wishes wishes = {provider, optional(options->model), options->base_url,
                                    options->api_key, json_get(config, "headers")};
    error = service_choose(&host->service, &host->arena, wishes);
    if (error.len > 0) return error;
    struct session_settings settings = {agent->session, optional(options->model),
                                        optional(options->instructions), buffer_slice(&tools),
                                        buffer_slice(&more)};
    return session_check(host, arena, &settings, open);
}

static void open_session(cairn_agent *agent)
{
    struct host *host = &agent->host;
    struct slice open = NO_SLICE;
    struct slice error = configure(agent, &open);
    if (error.len > 0) {
        fail(agent, slice_of("configuration"), error);
        return;
    }
    bool busy = false;
    error = database_open(&host->database, &agent->results, agent->options.database);
    if (error.len == 0)
        error = database_lock(host->database, &agent->results, agent->session, &busy);
    if (error.len > 0) {
        fail(agent, slice_of(busy ? "busy" : "storage"), error);
        return;
    }
    agent->workspace.secrets = host->service.secrets;
    agent->workspace.database = database_path(host->database);
    agent->opened = send_command(agent, open) != NULL;
}

cairn_agent *cairn_agent_open(const cairn_options *options)
{
    cairn_agent *agent = calloc(1, sizeof *agent);
    if (agent == NULL) abort(); /* N3 */
    reactor_init(&agent->reactor);
    host_init(&agent->host, &agent->reactor);
    agent->host.tools = (struct handler){call_tool, agent};
    agent->host.published = (struct handler){publish, agent};
    agent->options = *options;
    agent->results.heap = &agent->reactor.heap;
    agent->session = arena_keep(&agent->host.arena,
                                slice_of(options->session != NULL ? options->session : "default"));
    open_session(agent);
    return agent;
}

/* The last results are freed only after the call, whose arguments may be among them. */
static struct arena begin_call(cairn_agent *agent)
{
    struct arena last = agent->results;
    agent->results = (struct arena){.heap = last.heap};
    agent->error = agent->kind = NULL;
    return last;
}

const char *cairn_agent_command(cairn_agent *agent, const char *json)
{
    if (!agent->opened) return NULL;
    struct arena last = begin_call(agent);
    yyjson_val *result = send_command(agent, slice_of(json));
    arena_free(&last);
    return result != NULL ? as_json(&agent->results, result) : NULL;
}

/* Drives once, and sleeps through a wait for a retry. False if the turn cannot go on. */
static bool drive(cairn_agent *agent)
{
    yyjson_val *outcome = send_command(agent, slice_of("{\"drive\":{}}"));
    struct slice reason = json_get_string(outcome, "reason");
    if (json_get_true(outcome, "retry")) {
        fail(agent, json_get_string(outcome, "kind"), json_get_string(outcome, "error"));
    } else if (slice_is(reason, "retry")) {
        uint64_t now = wall_clock_ms();
        uint64_t retry_at = json_get_number(outcome, "retry_at");
        if (retry_at > now) uv_sleep(MIN(retry_at - now, INT32_MAX));
    } else if (json_get_true(outcome, "waiting")) {
        fail(agent, reason, JOIN(&agent->results, "the turn is waiting for: ", reason));
    }
    return agent->error == NULL;
}

static const char *ask(cairn_agent *agent, struct slice id, struct slice prompt)
{
    struct arena *arena = &agent->results;
    struct slice turn =
        JOIN(arena, "\"scope\":", quoted(agent->session), ",\"request_id\":", quoted(id));
    yyjson_val *submitted =
        send_command(agent, JOIN(arena, "{\"submit\":{", turn,
                                 ",\"owner\":\"cairn library\",\"prompt\":", quoted(prompt), "}}"));
    struct slice verdict = json_get_string(submitted, "submitted");
    if (slice_is(verdict, "too_large"))
        return fail(agent, verdict, slice_of("the prompt is too large"));
    if (slice_is(verdict, "conflict")) {
        return fail(agent, verdict, JOIN(arena, "request ", id, " was made with another prompt"));
    }

    yyjson_val *view = json_get(submitted, "turn");
    while (view != NULL && !json_present(json_get(view, "last_seq"))) {
        view = drive(agent) ? send_command(agent, JOIN(arena, "{\"turn\":{", turn, "}}")) : NULL;
    }
    if (view == NULL) return NULL;
    yyjson_val *report = json_get(view, "report");
    struct slice status = json_get_string(report, "status");
    if (slice_is(status, "cancelled"))
        return fail(agent, status, slice_of("the turn was cancelled"));
    if (slice_is(status, "failed")) {
        return fail(agent, json_get_string(report, "kind"), json_get_string(report, "error"));
    }
    return c_string(arena, json_get_string(json_get(report, "ok"), "message"));
}

const char *cairn_agent_ask(cairn_agent *agent, const char *request_id, const char *prompt)
{
    if (!agent->opened) return NULL;
    struct arena last = begin_call(agent);
    struct slice id = request_id != NULL ? slice_of(request_id) : new_request_id(&agent->results);
    const char *answer = ask(agent, id, optional(prompt));
    arena_free(&last);
    return answer;
}

const char *cairn_agent_error(const cairn_agent *agent)
{
    return agent->error;
}

const char *cairn_agent_error_kind(const cairn_agent *agent)
{
    return agent->kind;
}

void cairn_agent_close(cairn_agent *agent)
{
    if (agent == NULL) return;
    if (agent->opened) send_command(agent, slice_of("{\"close\":{}}"));
    host_close(&agent->host);
    if (agent->workspace.reactor != NULL) workspace_close(&agent->workspace);
    reactor_close(&agent->reactor);
    free(agent);
}
