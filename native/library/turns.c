#include "library/turns.h"

#include "host/exhaustion.h"
#include "host/session.h"

enum {
    FIRST_LOOK_MS = 100, /* Most quiet spells end sooner, in the session being driven here. */
    WATCH_MS = 60000,
    NEXT_LOOK_MS = WATCH_MS - 5000,
};

#define TURN_OPTIONS \
    "prompt context output tools at metadata temperature tool_choice extra_body provider_tools"

struct sending {
    struct task task;
    const cairn_turn *turn;
    size_t turn_size;
};

bool view_is_finished(yyjson_val *view)
{
    return json_present(json_get(view, "last_seq"));
}

/* The session's next turn that is queued, from `node` on. */
static struct sent_turn *find_queued(struct hash_node *node, struct slice session)
{
    for (; node != NULL; node = node->next) {
        struct sent_turn *turn = CONTAINER_OF(node, struct sent_turn, in_turns_by_session);
        if (turn->first_seq != 0 && slice_is(session, turn->session)) return turn;
    }
    return NULL;
}

static struct sent_turn *first_queued(cairn_agent *agent, struct slice session)
{
    return find_queued(hash_table_chain(&agent->turns_by_session, (uint32_t)slice_hash(session)),
                       session);
}

static struct sent_turn *next_queued(struct sent_turn *turn)
{
    return find_queued(turn->in_turns_by_session.next, slice_of(turn->session));
}

void turns_forget(struct sent_turn *turn)
{
    cairn_agent *agent = turn->agent;
    host_abandon(&agent->host, &turn->command);
    hash_table_remove(&agent->turns_by_session, &turn->in_turns_by_session);
    list_remove(&turn->in_turns);
    reactor_discard(turn->look);
    arena_free(&turn->reply);
    heap_free(&agent->reactor.heap, turn);
}

static void end(struct sent_turn *turn, cairn_result result)
{
    result.session = turn->session;
    result.request_id = turn->request_id;
    agent_report(turn->agent, &result, turn->done, turn->context);
    turns_forget(turn);
}

static void fail(struct sent_turn *turn, const char *kind, const char *error)
{
    end(turn, (cairn_result){.error = error, .kind = kind});
}

/* `report` is that of a view, or a `result` event. */
static void finish(struct sent_turn *turn, yyjson_val *report)
{
    struct arena *arena = &turn->reply;
    struct buffer json = buffer_in(arena);
    PUT(&json, "{");
    JSON_EACH_MEMBER (key, report) {
        if (slice_is(json_string(key), "type")) continue;
        buffer_comma(&json);
        PUT(&json, key, ":", json_member(key));
    }
    PUT(&json, "}");
    yyjson_val *ok = json_get(report, "ok");
    cairn_result result = {.json = c_string(arena, buffer_slice(&json))};
    if (json_get_is(report, "status", "completed")) {
        result.text = c_string(arena, json_get_string(ok, "message"));
        if (json_get(ok, "output") != NULL) result.output = as_json(arena, json_get(ok, "output"));
    } else if (json_get_is(report, "status", "cancelled")) {
        result.kind = "cancelled";
        result.error = "the turn was cancelled";
    } else {
        result.kind = c_string(arena, json_get_string(report, "kind"));
        result.error = c_string(arena, json_get_string(report, "error"));
    }
    end(turn, result);
}

static void fail_as_refused(struct sent_turn *turn)
{
    fail(turn, c_string(&turn->reply, turn->command.kind),
         c_string(&turn->reply, turn->command.error));
}

static void viewed(struct command *command)
{
    struct sent_turn *turn = CONTAINER_OF(command, struct sent_turn, command);
    bool is_outage = slice_is(command->kind, "storage") && turn->look != NULL;
    if (view_is_finished(command->ok)) {
        finish(turn, json_get(command->ok, "report"));
    } else if (yyjson_is_null(command->ok)) {
        fail(turn, "fenced", "the session was removed");
    } else if (command->ok == NULL && !is_outage) {
        fail_as_refused(turn);
    } else {
        arena_free(&turn->reply);
    }
}

void turns_look(struct sent_turn *turn)
{
    struct host *host = &turn->agent->host;
    struct slice session = slice_of(turn->session);
    host_abandon(host, &turn->command);
    if (turn->look != NULL) {
        host_tell(host, JOIN(&turn->reply, "{\"watch\":{\"scope\":", quoted(session),
                             ",\"milliseconds\":", WATCH_MS, "}}"));
    }
    turn->command.answered = viewed;
    host_send(host, &turn->command,
              JOIN(&turn->reply, "{\"turn\":{\"scope\":", quoted(session),
                   ",\"request_id\":", quoted(slice_of(turn->request_id)), "}}"));
}

static void look(void *turn)
{
    turns_look(turn);
}

static void look_when_due(uv_timer_t *timer)
{
    struct sent_turn *turn = timer->data;
    timer_start(timer, look_when_due, NEXT_LOOK_MS);
    reactor_try(&turn->agent->reactor, look, turn);
}

static void submitted(struct command *command)
{
    struct sent_turn *turn = CONTAINER_OF(command, struct sent_turn, command);
    struct arena *arena = &turn->reply;
    yyjson_val *view = json_get(command->ok, "turn");
    if (command->ok == NULL) {
        fail_as_refused(turn);
    } else if (json_get_is(command->ok, "submitted", "too_large")) {
        fail(turn, "too_large", "the prompt is too large");
    } else if (json_get_is(command->ok, "submitted", "conflict")) {
        fail(turn, "conflict",
             c_string(arena,
                      JOIN(arena, "request ", turn->request_id, " was made with another prompt")));
    } else if (turn->done == NULL) {
        turns_forget(turn);
    } else if (view_is_finished(view)) {
        finish(turn, json_get(view, "report"));
    } else {
        turn->first_seq = json_get_number(view, "first_seq");
        arena_free(arena);
        if (turn->look != NULL) timer_start(turn->look, look_when_due, FIRST_LOOK_MS);
    }
}

/* The `submit` command, or nothing if the task has failed. */
static struct slice write_submit(struct task *task, const cairn_turn *turn)
{
    struct arena *arena = &task->arena;
    struct fields fields = read_object(arena, turn->options, slice_of("options"), TURN_OPTIONS);
    yyjson_val *options = fields.object;
    if (turn->prompt != NULL && json_get(options, "prompt") != NULL)
        fields_refuse(&fields, "prompt", slice_of("is given twice"));
    if (fields.error.len > 0) {
        task_fail(task, slice_of("invalid"), fields.error);
        return NO_SLICE;
    }
    struct buffer json = buffer_in(arena);
    PUT(&json, "{\"submit\":{\"scope\":", quoted(slice_of(turn->session)),
        ",\"request_id\":", quoted(slice_of(turn->request_id)));
    if (turn->prompt != NULL) PUT(&json, ",\"prompt\":", quoted(slice_of(turn->prompt)));
    JSON_EACH_MEMBER (key, options) PUT(&json, ",", key, ":", json_member(key));
    PUT(&json, "}}");
    return buffer_slice(&json);
}

struct sent_turn *turns_send(struct task *task, const cairn_turn *turn)
{
    cairn_agent *agent = task->agent;
    struct heap *heap = &agent->reactor.heap;
    struct arena *arena = &task->arena;
    cairn_turn named = *turn;
    if (turn->session == NULL) named.session = agent->options.session;
    named.request_id = c_string(arena, turn->request_id != NULL ? slice_of(turn->request_id)
                                                                : new_request_id(arena));
    struct slice json = write_submit(task, &named);
    if (json.len == 0) return NULL;

    size_t session_size = strlen(named.session) + 1;
    size_t id_size = strlen(named.request_id) + 1;
    struct sent_turn *sent = heap_alloc(heap, sizeof *sent + session_size + id_size);
    *sent = (struct sent_turn){agent, turn->done, turn->context,
                               .command = {&sent->reply, submitted}, .reply.heap = heap};
    memcpy(sent->session, named.session, session_size);
    sent->request_id = memcpy(sent->session + session_size, named.request_id, id_size);
    if (agent->serves_many && turn->done != NULL) sent->look = reactor_timer(&agent->reactor, sent);
    hash_table_add(&agent->turns_by_session, heap, &sent->in_turns_by_session,
                   (uint32_t)slice_hash(slice_of(sent->session)));
    host_send(&agent->host, &sent->command, json);
    list_append(&agent->turns, &sent->in_turns);
    if (agent->serves_many) task->result = named.request_id;
    return sent;
}

static void send_turn(void *context)
{
    struct sending *sending = context;
    struct task *task = &sending->task;
    cairn_turn turn = {0};
    if (!task->agent->serves_many) {
        task_fail(task, slice_of("invalid"), slice_of("cairn_agent_send needs cairn_agent_start"));
    } else if (!read_sized(&turn, sizeof turn, sending->turn, sending->turn_size)) {
        task_fail(task, slice_of("invalid"), slice_of("a member of the turn" IS_TOO_NEW));
    } else {
        turns_send(task, &turn);
    }
}

const char *cairn_agent_send_sized(cairn_agent *agent, const cairn_turn *turn, size_t turn_size)
{
    struct sending sending = {{agent}, turn, turn_size};
    agent_perform(&sending.task, send_turn);
    return sending.task.result;
}

void turns_note_event(cairn_agent *agent, struct slice session, yyjson_val *logged)
{
    yyjson_val *event = json_get(logged, "event");
    bool is_result = json_get_is(event, "type", "result");
    if (!is_result && !json_get_is(event, "event_type", "result")) return;
    for (struct sent_turn *turn = first_queued(agent, session); turn != NULL;) {
        if (!json_get_is(logged, "request_id", turn->request_id)) {
            turn = next_queued(turn);
        } else if (is_result) {
            finish(turn, event);
            turn = first_queued(agent, session); /* `done` may have changed the table. */
        } else {
            turns_look(turn); /* The event was too large. */
            turn = next_queued(turn);
        }
    }
}

void turns_note_state(cairn_agent *agent, struct slice session, struct slice state)
{
    if (!agent->serves_many || slice_is(state, "released")) return;
    for (struct sent_turn *turn = first_queued(agent, session); turn != NULL;
         turn = next_queued(turn)) {
        if (slice_is(state, "driving")) {
            uv_timer_stop(turn->look);
        } else {
            timer_start(turn->look, look_when_due, FIRST_LOOK_MS);
        }
    }
}

void turns_fail(cairn_agent *agent, struct slice session, struct failure failure)
{
    for (struct sent_turn *turn; (turn = first_queued(agent, session)) != NULL;)
        fail(turn, failure.kind, failure.error);
}

void turns_end_all(cairn_agent *agent)
{
    for (struct list_node *node = agent->turns.first, *next; node != NULL; node = next) {
        next = node->next;
        fail(CONTAINER_OF(node, struct sent_turn, in_turns), agent->stop.kind, agent->stop.error);
    }
}
