#include "library/posts.h"

#include "host/exhaustion.h"

/* How long after its deadline a drain waits for the database, and then how often it looks. */
enum { LAST_COMMITS_MS = 3000, LOOK_AGAIN_MS = 100 };

struct post {
    struct command command;
    struct arena reply;
    cairn_agent *agent;
    cairn_done *done;
    void *context;
    bool closes; /* It is the first `close`, whose reply ends the drain. */
    cairn_result result;
};

struct posting {
    struct task task;
    const char *json;
    cairn_done *done;
    void *context;
};

struct cancelling {
    struct task task;
    const char *session;
    const char *request_id;
};

struct draining {
    struct task task;
    unsigned drain_ms;
};

static void read_result(void *context)
{
    struct post *post = context;
    struct command *command = &post->command;
    struct arena *arena = &post->reply;
    post->result = command->ok != NULL ? (cairn_result){.json = as_json(arena, command->ok)}
                                       : (cairn_result){.error = c_string(arena, command->error),
                                                        .kind = c_string(arena, command->kind)};
}

static void answered(struct command *command)
{
    struct post *post = CONTAINER_OF(command, struct post, command);
    cairn_agent *agent = post->agent;
    if (agent->stop.kind != NULL) {
        post->result = (cairn_result){.error = agent->stop.error, .kind = agent->stop.kind};
    } else if (!reactor_try(&agent->reactor, read_result, post)) {
        post->result = (cairn_result){.error = agent->reactor.failure, .kind = "system"};
    }
    agent->has_drained |= post->closes && command->ok != NULL;
    if (agent->has_drained) agent->host.yields = false; /* This step is the last. */
    agent_report(agent, &post->result, post->done, post->context);
    arena_free(&post->reply);
    heap_free(&agent->reactor.heap, post);
}

static void abandon_commits(void *context)
{
    cairn_agent *agent = context;
    agent->has_drained = true;
    host_refuse_commands(
        &agent->host, "storage",
        "the agent closed while the database was locked, so its last results may be lost");
}

/* If nothing is blocked, the time went to a tool or to the caller, and the commits will follow. */
static void give_up_if_blocked(uv_timer_t *timer)
{
    cairn_agent *agent = timer->data;
    if (agent->host.blocked.count == 0) {
        timer_start(timer, give_up_if_blocked, LOOK_AGAIN_MS);
    } else if (!agent->has_drained) {
        reactor_try(&agent->reactor, abandon_commits, agent);
        uv_stop(timer->loop);
    }
}

static void limit_drain(cairn_agent *agent, uint64_t drain_ms)
{
    uv_update_time(&agent->reactor.loop);
    uint64_t at = uv_now(&agent->reactor.loop) + drain_ms + LAST_COMMITS_MS;
    if (agent->give_up_at != 0 && agent->give_up_at <= at) return;
    agent->give_up_at = at;
    timer_start(agent->give_up, give_up_if_blocked, drain_ms + LAST_COMMITS_MS);
}

void posts_send(struct task *task, struct slice json, cairn_done *done, void *context)
{
    cairn_agent *agent = task->agent;
    struct heap *heap = &agent->reactor.heap;
    yyjson_val *closing = json_get(json_parse(&task->arena, json), "close");
    if (closing != NULL) calls_deliver(&agent->calls); /* Those answers are in hand. */
    struct post *post = HEAP_NEW(heap, struct post);
    *post = (struct post){{&post->reply, answered}, {.heap = heap}, agent, done, context};
    host_send(&agent->host, &post->command, json);
    /* The core replies at once to a `close` that it refuses, or that only shortens a drain. */
    post->closes = closing != NULL && !post->command.done;
    if (post->closes || (closing != NULL && post->command.ok != NULL))
        limit_drain(agent, json_get_number(closing, "drain_ms"));
}

/* From here on `done` is due, so the call has succeeded whatever becomes of the agent. */
static void post_for_caller(struct task *task, struct slice json, cairn_done *done, void *context)
{
    posts_send(task, json, done, context);
    task->result = "";
}

static void post_command(void *context)
{
    struct posting *posting = context;
    post_for_caller(&posting->task, optional(posting->json), posting->done, posting->context);
}

bool cairn_agent_post(cairn_agent *agent, const char *json, cairn_done *done, void *context)
{
    return agent_perform(&(struct posting){{agent}, json, done, context}.task, post_command);
}

static void post_cancel(void *context)
{
    struct cancelling *turn = context;
    const char *session = turn->session != NULL ? turn->session : turn->task.agent->options.session;
    post_for_caller(&turn->task,
                    JOIN(&turn->task.arena, "{\"cancel\":{\"scope\":", quoted(slice_of(session)),
                         ",\"request_id\":", quoted(optional(turn->request_id)), "}}"),
                    NULL, NULL);
}

bool cairn_agent_cancel(cairn_agent *agent, const char *session, const char *request_id)
{
    return agent_perform(&(struct cancelling){{agent}, session, request_id}.task, post_cancel);
}

static void ignore(const cairn_result *result, void *context)
{
    (void)result, (void)context;
}

void posts_close(void *context)
{
    struct task *task = context;
    cairn_agent *agent = task->agent;
    /* A drain that has begun reports for itself. */
    posts_send(task, slice_of("{\"close\":{}}"), agent->give_up_at != 0 ? ignore : NULL, NULL);
    host_step_until(&agent->host, &agent->has_drained, (struct watcher){0});
}

static void post_close(void *context)
{
    struct draining *draining = context;
    post_for_caller(
        &draining->task,
        JOIN(&draining->task.arena, "{\"close\":{\"drain_ms\":", draining->drain_ms, "}}"), NULL,
        NULL);
}

bool cairn_agent_drain(cairn_agent *agent, unsigned drain_ms)
{
    return agent_perform(&(struct draining){{agent}, drain_ms}.task, post_close);
}
