#include "library/posts.h"

#include "host/exhaustion.h"

struct post {
    struct command command;
    struct arena reply;
    cairn_agent *agent;
    cairn_done *done;
    void *context;
    bool closes;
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

void posts_send(struct task *task, struct slice json, cairn_done *done, void *context)
{
    cairn_agent *agent = task->agent;
    struct heap *heap = &agent->reactor.heap;
    bool closes = json_get(json_parse(&task->arena, json), "close") != NULL;
    if (closes) calls_deliver(&agent->calls); /* Those answers are in hand. */
    struct post *post = HEAP_NEW(heap, struct post);
    *post = (struct post){{&post->reply, answered}, {.heap = heap}, agent, done, context, closes};
    host_send(&agent->host, &post->command, json);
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
