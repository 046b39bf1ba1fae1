/* The functions of cairn_native.h. */
#include <stdlib.h>

#include "host/exhaustion.h"
#include "host/network.h"
#include "host/session.h"
#include "library/call.h"
#include "tools/serve.h"

#define OWNER "cairn library"

struct cairn_agent {
    struct reactor reactor;
    struct host host;           /* Its `reactor` is NULL until it is set up. */
    struct workspace workspace; /* Its `reactor` is NULL if there is none. */
    cairn_options options;
    struct slice session;
    bool has_reactor;
    bool opened;
    struct arena results; /* N2 */
    const char *error;
    const char *kind;
};

/* One call of the interface. */
struct task {
    cairn_agent *agent;
    const char *request_id;
    const char *text;
    const char *result;
};

/* What cairn_agent_open gives if it cannot even allocate an agent. Nothing writes to it. */
static cairn_agent no_memory = {.error = OUT_OF_MEMORY, .kind = "system"};

static const char *as_json(struct arena *arena, yyjson_val *value)
{
    return c_string(arena, JOIN(arena, value));
}

static struct slice optional(const char *text)
{
    return text != NULL ? slice_of(text) : NO_SLICE;
}

static void call_tool(void *context, struct host *host, uint32_t id, yyjson_val *request)
{
    cairn_agent *agent = context;
    for (size_t i = 0; i < agent->options.tool_count; i++) {
        const cairn_tool *tool = &agent->options.tools[i];
        if (!json_get_is(request, "name", tool->name)) continue;
        call_run(tool, agent->options.context, host, id, request);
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

/* NULL if it was refused. */
static yyjson_val *result_of(cairn_agent *agent, struct command command)
{
    if (agent->reactor.failure != NULL) heap_panic(&agent->reactor.heap, agent->reactor.failure);
    if (command.ok == NULL) fail(agent, command.kind, command.error);
    return command.ok;
}

static yyjson_val *send_command(cairn_agent *agent, struct slice json)
{
    return result_of(agent, host_call(&agent->host, &agent->results, json));
}

static struct slice list_tools(cairn_agent *agent, struct buffer *out)
{
    const cairn_options *options = &agent->options;
    if (options->tools == NULL && options->tool_count > 0) return slice_of("`tools` is NULL");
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
        /* They block, so a later call could only seem to have started. */
        PUT(out, "{\"name\":", quoted(slice_of(tool->name)),
            ",\"description\":", quoted(optional(tool->description)),
            ",\"parameters\":", parameters, tool->replay_safe ? ",\"replay\":\"safe\"" : "",
            ",\"serial\":true,\"approval\":", tool->approval, "}");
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

static struct slice configure(cairn_agent *agent)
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
    struct session_settings settings = {agent->session,           OWNER,
                                        optional(options->model), optional(options->instructions),
                                        buffer_slice(&tools),     buffer_slice(&more)};
    return session_serve(host, arena, &settings);
}

static void open_session(void *context)
{
    cairn_agent *agent = ((struct task *)context)->agent;
    struct host *host = &agent->host;
    host_init(host, &agent->reactor);
    host->tools = (struct handler){call_tool, agent};
    host->published = (struct handler){publish, agent};
    const char *session = agent->options.session;
    agent->session = arena_keep(&host->arena, slice_of(session != NULL ? session : "default"));

    struct slice error = configure(agent);
    if (agent->reactor.failure != NULL || host->panic.len > 0) return; /* X3 */
    if (error.len > 0) {
        fail(agent, slice_of("configuration"), error);
        return;
    }
    error = database_open(&host->database, &agent->results, agent->options.database);
    if (error.len > 0) {
        fail(agent, slice_of("storage"), error);
        return;
    }
    agent->workspace.secrets = host->service.secrets;
    agent->workspace.database = database_path(host->database);
    agent->opened =
        result_of(agent, session_reserve(host, &agent->results, agent->session)) != NULL;
}

static const char *perform(void (*work)(void *task), struct task task)
{
    cairn_agent *agent = task.agent;
    /* The last results are freed only after the call, whose arguments may be among them. */
    struct arena last = agent->results;
    agent->results = (struct arena){.heap = &agent->reactor.heap};
    agent->error = agent->kind = NULL;
    reactor_try(&agent->reactor, work, &task);
    arena_free(&last);
    agent->opened &= !agent->host.has_given_up;
    if (agent->reactor.failure == NULL && agent->host.panic.len == 0) return task.result;

    /* N3. The core has memory of its own, and says so itself when that runs out. */
    agent->opened = false;
    agent->kind = "system";
    if (agent->reactor.failure != NULL) agent->error = agent->reactor.failure;
    if (agent->error == NULL) agent->error = OUT_OF_MEMORY;
    return NULL;
}

cairn_agent *cairn_agent_open(const cairn_options *options)
{
    cairn_agent *agent = calloc(1, sizeof *agent);
    if (agent == NULL) return &no_memory;
    if (options != NULL) agent->options = *options;
    agent->kind = "system";
    agent->error = reactor_open(&agent->reactor);
    agent->has_reactor = agent->error == NULL;
    if (agent->has_reactor && !reactor_add_reserve(&agent->reactor)) agent->error = OUT_OF_MEMORY;
    if (agent->error == NULL) perform(open_session, (struct task){agent});
    return agent;
}

static bool is_finished(yyjson_val *view)
{
    return json_present(json_get(view, "last_seq"));
}

/* Has the session driven through the turn of `*view`, which it then reads again. Gives the result
 * of `resume`, or NULL. */
static yyjson_val *resume_through(cairn_agent *agent, yyjson_val **view, bool takes_over)
{
    struct arena *arena = &agent->results;
    /* This is no fault of the turn's, which stays unfinished. */
    const char *problem = network_start(&agent->reactor);
    if (problem != NULL) {
        fail(agent, slice_of("system"), slice_of(problem));
        return NULL;
    }
    yyjson_val *outcome = result_of(agent, session_resume(&agent->host, arena, agent->session,
                                                          json_get_number(*view, "first_seq"),
                                                          takes_over, (struct watcher){0}));
    if (outcome == NULL) return NULL;
    *view = send_command(
        agent, JOIN(arena, "{\"turn\":{\"scope\":", quoted(agent->session),
                    ",\"request_id\":", json_get(json_get(*view, "report"), "request_id"), "}}"));
    return *view != NULL ? outcome : NULL;
}

/* The core leaves `drive` to hosts that do not `serve`. It runs the oldest turn, whoever's it is.
 */
static const char *drive(cairn_agent *agent)
{
    struct arena *arena = &agent->results;
    yyjson_val *views =
        send_command(agent, JOIN(arena, "{\"pending\":{\"scope\":", quoted(agent->session), "}}"));
    yyjson_val *view = yyjson_arr_get_first(views);
    if (view == NULL) return views != NULL ? "{\"idle\":true}" : NULL;
    yyjson_val *outcome = resume_through(agent, &view, true);
    if (outcome == NULL) return NULL;
    return is_finished(view) ? c_string(arena, JOIN(arena, "{\"finished\":", view, "}"))
                             : as_json(arena, outcome);
}

static void run_command(void *context)
{
    struct task *task = context;
    cairn_agent *agent = task->agent;
    if (json_get(json_parse(&agent->results, optional(task->text)), "drive") != NULL) {
        task->result = drive(agent);
        return;
    }
    yyjson_val *result = send_command(agent, optional(task->text));
    if (result != NULL) task->result = as_json(&agent->results, result);
}

const char *cairn_agent_command(cairn_agent *agent, const char *json)
{
    return agent->opened ? perform(run_command, (struct task){agent, .text = json}) : NULL;
}

static const char *fail_to_finish(cairn_agent *agent, struct slice reason)
{
    if (slice_is_among(reason, "owner busy"))
        return fail(agent, slice_of("busy"),
                    slice_of("the prompt is queued behind another agent's turn"));
    if (reason.len == 0)
        return fail(agent, slice_of("fenced"), slice_of("the session was removed"));
    return fail(agent, reason, JOIN(&agent->results, "the turn is waiting for: ", reason));
}

static const char *ask(cairn_agent *agent, struct slice id, struct slice prompt)
{
    struct arena *arena = &agent->results;
    yyjson_val *submitted = send_command(
        agent, JOIN(arena, "{\"submit\":{\"scope\":", quoted(agent->session),
                    ",\"request_id\":", quoted(id), ",\"prompt\":", quoted(prompt), "}}"));
    struct slice verdict = json_get_string(submitted, "submitted");
    if (slice_is(verdict, "too_large"))
        return fail(agent, verdict, slice_of("the prompt is too large"));
    if (slice_is(verdict, "conflict")) {
        return fail(agent, verdict, JOIN(arena, "request ", id, " was made with another prompt"));
    }

    yyjson_val *view = json_get(submitted, "turn");
    if (view == NULL) return NULL;
    if (!is_finished(view)) {
        yyjson_val *outcome = resume_through(agent, &view, false);
        if (outcome == NULL) return NULL;
        if (!is_finished(view)) return fail_to_finish(agent, json_get_string(outcome, "reason"));
    }
    yyjson_val *report = json_get(view, "report");
    struct slice status = json_get_string(report, "status");
    if (slice_is(status, "cancelled"))
        return fail(agent, status, slice_of("the turn was cancelled"));
    if (slice_is(status, "failed")) {
        return fail(agent, json_get_string(report, "kind"), json_get_string(report, "error"));
    }
    return c_string(arena, json_get_string(json_get(report, "ok"), "message"));
}

static void run_turn(void *context)
{
    struct task *task = context;
    struct slice id = task->request_id != NULL ? slice_of(task->request_id)
                                               : new_request_id(&task->agent->results);
    task->result = ask(task->agent, id, optional(task->text));
}

const char *cairn_agent_ask(cairn_agent *agent, const char *request_id, const char *prompt)
{
    return agent->opened ? perform(run_turn, (struct task){agent, request_id, prompt}) : NULL;
}

const char *cairn_agent_error(const cairn_agent *agent)
{
    return agent->error;
}

const char *cairn_agent_error_kind(const cairn_agent *agent)
{
    return agent->kind;
}

static void close_host(void *context)
{
    cairn_agent *agent = context;
    if (agent->host.reactor != NULL) host_close(&agent->host);
    if (agent->workspace.reactor != NULL) workspace_close(&agent->workspace);
}

void cairn_agent_close(cairn_agent *agent)
{
    if (agent == NULL || agent == &no_memory) return;
    cairn_agent_command(agent, "{\"close\":{}}");
    reactor_try(&agent->reactor, close_host, agent);
    if (agent->has_reactor) reactor_close(&agent->reactor);
    free(agent);
}
