#include "library/events.h"

#include "library/turns.h"

static void tell_caller(cairn_agent *agent, yyjson_val *logged)
{
    const cairn_options *options = &agent->options;
    struct arena *scratch = &agent->host.scratch;
    yyjson_val *inner = json_get(logged, "event");
    const char *json = as_json(scratch, logged);
    if (options->on_event != NULL) options->on_event(json, options->context);
    if (options->on_session_event == NULL) return;
    cairn_event event = {
        .session = c_string(scratch, agent->host.scope),
        .request_id = text_or_null(scratch, json_get(logged, "request_id")),
        .type = text_or_null(scratch, json_get(inner, "type")),
        .subagent = text_or_null(scratch, json_get(inner, "agent")),
        .text = text_or_null(scratch, json_get(inner, "text")),
        .call_id = text_or_null(scratch, json_get(inner, "call_id")),
        .json = json,
    };
    options->on_session_event(&event, options->context);
}

static void publish(void *context, struct host *host, uint32_t id, yyjson_val *logged)
{
    (void)id;
    cairn_agent *agent = context;
    if (agent->options.on_event != NULL || agent->options.on_session_event != NULL)
        tell_caller(agent, logged);
    turns_note_event(agent, host->scope, logged);
}

static void notice(void *context, struct host *host, uint32_t id, yyjson_val *request)
{
    (void)id;
    cairn_agent *agent = context;
    if (json_get_is(request, "op", "session")) {
        turns_note_state(agent, host->scope, json_get_string(request, "state"));
        return;
    }
    struct arena *scratch = &host->scratch;
    cairn_result result = {.session = host->scope.len > 0 ? c_string(scratch, host->scope) : NULL,
                           .error = c_string(scratch, json_get_string(request, "error")),
                           .kind = c_string(scratch, json_get_string(request, "kind"))};
    agent_report(agent, &result, NULL, NULL);
    if (json_get_true(request, "final"))
        turns_fail(agent, host->scope, (struct failure){result.kind, result.error});
}

void events_listen(cairn_agent *agent)
{
    agent->host.published = (struct handler){publish, agent};
    agent->host.noticed = (struct handler){notice, agent};
}
