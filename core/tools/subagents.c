#include "tools/subagents.h"

#include "base/text.h"
#include "state/agents.h"
#include "turn/calls.h"

enum { TASK_BYTES = 200 };

static struct state *state_of(const struct turn_run *run)
{
    return &run->driver->scope->state;
}

static struct agent *next_child(const struct turn_run *run, struct agent *agent)
{
    while (agent != NULL && !slice_equals(agent->origin.parent, run->conversation->key))
        agent = agent->next;
    return agent;
}

#define EACH_CHILD(agent, run)                                                             \
    for (struct agent * (agent) = next_child(run, state_of(run)->agents); (agent) != NULL; \
         (agent) = next_child(run, (agent)->next))

bool subagents_outstanding(const struct turn_run *run)
{
    EACH_CHILD (agent, run) {
        if (agent->turn != NULL || agent->unreported) return true;
    }
    return false;
}

static void stage_in(struct turn_run *run, struct slice key, struct record record)
{
    record.session = key;
    run_stage(run, record);
}

static void stage_for(struct turn_run *run, const struct agent *agent, enum record_kind kind)
{
    stage_in(run, agent->key, (struct record){.kind = kind});
}

void subagents_stage_reports(struct turn_run *run)
{
    EACH_CHILD (agent, run) {
        if (!agent->unreported) continue;
        struct slice note = JOIN(run->scratch, "\"[A subagent has stopped.]\\n",
                                 escaped(buffer_slice(&agent->report)), "\"");
        stage_for(run, agent, RECORD_AGENT_REPORTED);
        run_stage(run, context_user_record(run->scratch,
                                           content_of_output(run->scratch, note, run->limits)));
    }
}

static void stop(struct turn_run *run, const struct agent *agent)
{
    if (state_is_cancelled(state_of(run), agent->turn)) return;
    stage_for(run, agent, RECORD_CANCEL_REQUESTED);
}

bool subagents_stop(struct turn_run *run)
{
    bool any = false;
    EACH_CHILD (agent, run) {
        if (agent->turn != NULL) stop(run, agent);
        any |= agent->turn != NULL;
    }
    return any;
}

static void refuse(struct turn_run *run, const struct call *call, struct slice reason)
{
    calls_stage_refusal(run, call, "failed", reason);
}

/* Refuses the call if `id` names none of the run's own. */
static struct agent *own_agent(struct turn_run *run, const struct call *call, yyjson_val *id)
{
    EACH_CHILD (agent, run) {
        if (slice_equals(agent->key, json_string(id))) return agent;
    }
    refuse(run, call, JOIN(run->scratch, "You have no subagent with the id ", id, "."));
    return NULL;
}

/* Refuses the call if the member is no text to give to a model. */
static yyjson_val *own_text(struct turn_run *run, const struct call *call, yyjson_val *input,
                            const char *key)
{
    yyjson_val *text = json_get(input, key);
    if (yyjson_is_str(text) && content_check_prompt(run->scratch, text).len == 0) return text;
    refuse(run, call, JOIN(run->scratch, "`", key, "` must be a string that is not empty."));
    return NULL;
}

static void stage_turn(struct turn_run *run, const struct call *call, struct slice key,
                       struct agent_origin origin, yyjson_val *prompt, bool spawned)
{
    struct agent_queued_record queued = {.call_id = call->id,
                                         .spawned = spawned,
                                         .origin = origin,
                                         .prompt = JOIN(run->scratch, prompt)};
    if (run->turn->agent != NULL) queued.parent_agent = run->conversation->key;
    stage_in(run, key, record_write_agent_queued(run->scratch, &queued));
}

static void answer_with_status(struct turn_run *run, const struct call *call, struct slice key,
                               const char *status)
{
    calls_stage_result(
        run, call, "completed",
        JOIN(run->scratch, "{\"agent_id\":", quoted(key), ",\"status\":\"", status, "\"}"));
}

static void spawn_agent(struct turn_run *run, const struct call *call, yyjson_val *input)
{
    struct arena *scratch = run->scratch;
    const struct limits *limits = run->limits;
    uint64_t depth = run->turn->agent != NULL ? run->turn->agent->origin.depth + 1 : 1;
    yyjson_val *task = own_text(run, call, input, "task");
    if (task == NULL) return;
    if (depth > limits->subagent_depth) {
        refuse(run, call,
               JOIN(scratch, "Subagents may nest only ", limits->subagent_depth,
                    " deep (limits.subagent_depth). Do this task yourself."));
        return;
    }
    if (run->turn->root->spawned >= limits->subagents) {
        refuse(run, call,
               JOIN(scratch, "This turn has begun all its ", limits->subagents,
                    " subagents (limits.subagents). Do this task yourself."));
        return;
    }

    struct slice key = JOIN(scratch, "a", scope_next_seq(run->driver->scope));
    struct session_record begun = {
        .session_id = bridge_uuid(run->driver->bridge),
        .origin = {run->conversation->key, depth, text_head(json_string(task), TASK_BYTES)},
    };
    stage_in(run, key, record_write_session(scratch, &begun));
    stage_turn(run, call, key, begun.origin, task, true);
    answer_with_status(run, call, key, "running");
}

static void send_agent_message(struct turn_run *run, const struct call *call, yyjson_val *input)
{
    struct agent *agent = own_agent(run, call, json_get(input, "agent_id"));
    yyjson_val *message = agent != NULL ? own_text(run, call, input, "message") : NULL;
    if (message == NULL) return;

    if (agent->turn == NULL) {
        stage_turn(run, call, agent->key, agent->origin, message, false);
    } else if (agent->turn->cancel_requested) {
        return;
    } else {
        struct steer_record steer = {call->id, JOIN(run->scratch, message)};
        stage_in(run, agent->key, record_write_steer(run->scratch, RECORD_STEER_QUEUED, &steer));
    }
    answer_with_status(run, call, agent->key, "running");
}

static bool is_listed(yyjson_val *ids, const struct agent *agent)
{
    JSON_EACH (id, ids) {
        if (slice_equals(json_string(id), agent->key)) return true;
    }
    return false;
}

static void wait_agent(struct turn_run *run, const struct call *call, yyjson_val *input)
{
    yyjson_val *ids = json_get(input, "agent_ids");
    if (yyjson_arr_size(ids) == 0) {
        refuse(run, call, slice_of("`agent_ids` must be a list of at least one id."));
        return;
    }
    bool working = false;
    JSON_EACH (id, ids) {
        const struct agent *agent = own_agent(run, call, id);
        if (agent == NULL) return;
        working |= agent->turn != NULL;
    }
    if (working) return;

    struct buffer output = buffer_in(run->scratch);
    PUT(&output, "{\"agents\":[");
    EACH_CHILD (agent, run) {
        if (!is_listed(ids, agent)) continue;
        if (agent->unreported) stage_for(run, agent, RECORD_AGENT_REPORTED);
        buffer_comma(&output);
        PUT(&output, buffer_slice(&agent->report));
        if (agent->report.len > 0) continue;
        PUT(&output, "{\"agent_id\":", quoted(agent->key), ",\"status\":\"idle\"}");
    }
    PUT(&output, "]}");
    calls_stage_result(run, call, "completed", buffer_slice(&output));
}

static void list_agents(struct turn_run *run, const struct call *call, yyjson_val *input)
{
    (void)input;
    struct buffer output = buffer_in(run->scratch);
    PUT(&output, "{\"agents\":[");
    EACH_CHILD (agent, run) {
        buffer_comma(&output);
        PUT(&output, "{\"agent_id\":", quoted(agent->key), ",\"status\":\"",
            agent->turn != NULL ? "running" : "idle", "\",\"task\":", quoted(agent->origin.task),
            "}");
    }
    PUT(&output, "]}");
    calls_stage_result(run, call, "completed", buffer_slice(&output));
}

static bool descends_from(const struct state *state, const struct agent *agent,
                          const struct agent *ancestor)
{
    while (agent != NULL && agent != ancestor) agent = agents_find(state, agent->origin.parent);
    return agent != NULL;
}

static void close_agent(struct turn_run *run, const struct call *call, yyjson_val *input)
{
    const struct agent *closed = own_agent(run, call, json_get(input, "agent_id"));
    if (closed == NULL) return;
    if (closed->turn != NULL) {
        stop(run, closed);
        return;
    }
    const struct state *state = state_of(run);
    for (const struct agent *agent = closed; agent != NULL; agent = agent->next) {
        if (descends_from(state, agent, closed)) stage_for(run, agent, RECORD_AGENT_CLOSED);
    }
    answer_with_status(run, call, closed->key, "closed");
}

#define TEXT(name) "\"" name "\":{\"type\":\"string\"}"
#define SCHEMA(properties, required) \
    "{\"type\":\"object\",\"properties\":{" properties "},\"required\":[" required "]}"

static const struct {
    struct builtin builtin;
    const char *name, *description, *parameters;
} tools[] = {
    {{spawn_agent},
     "spawn_agent",
     "Start a subagent on a task and get {agent_id} at once. It has your tools but sees none of "
     "this conversation, so the task must say everything. Its final reply comes to you as a "
     "message, or from wait_agent.",
     SCHEMA(TEXT("task"), "\"task\"")},
    {{wait_agent},
     "wait_agent",
     "Wait until all these subagents have stopped. Gives {agents: [{agent_id, status, message?, "
     "error?}]}.",
     SCHEMA("\"agent_ids\":{\"type\":\"array\",\"items\":{\"type\":\"string\"}}", "\"agent_ids\"")},
    {{send_agent_message},
     "send_agent_message",
     "Give a subagent more input. A running one reads it at its next step, and an idle one starts "
     "again and remembers its earlier work.",
     SCHEMA(TEXT("agent_id") "," TEXT("message"), "\"agent_id\",\"message\"")},
    {{list_agents},
     "list_agents",
     "List your subagents as {agents: [{agent_id, status, task}]}.",
     SCHEMA("", "")},
    {{close_agent},
     "close_agent",
     "Stop a subagent and those it started, and forget them.",
     SCHEMA(TEXT("agent_id"), "\"agent_id\"")},
};

struct slice subagents_add_tools(struct config *config)
{
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        struct tool tool = {
            .name = slice_of(tools[i].name),
            .description = slice_of(tools[i].description),
            .parameters = slice_of(tools[i].parameters),
            .builtin = &tools[i].builtin,
        };
        if (config_add_tool(config, &tool)) continue;
        return JOIN(&config->arena, "with `subagents`, no tool may be named ", tool.name);
    }
    return NO_SLICE;
}
