/* An agent's life: opening, the frame around each call, stepping, stopping and closing. */
#include "library/agent.h"

#include <stdlib.h>
#include <unistd.h>

#include "host/exhaustion.h"
#include "library/posts.h"
#include "library/settings.h"
#include "library/turns.h"

struct opening {
    struct task task;
    const cairn_options *options;
    size_t options_size;
    size_t tool_size;
};

struct step {
    struct task task;
    int wait_ms;
};

/* What is given out if not even an agent can be allocated. Nothing writes to it. */
static cairn_agent no_memory = {.stop = {"system", OUT_OF_MEMORY},
                                .failure = {"system", OUT_OF_MEMORY}};

const char *cairn_version(void)
{
    return CAIRN_VERSION;
}

const char *text_or_null(struct arena *arena, yyjson_val *value)
{
    return yyjson_is_str(value) ? c_string(arena, json_string(value)) : NULL;
}

const char *as_json(struct arena *arena, yyjson_val *value)
{
    return c_string(arena, JOIN(arena, value));
}

struct fields read_object(struct arena *arena, const char *json, struct slice owner,
                          const char *known)
{
    struct slice text = slice_of(json != NULL ? json : "{}");
    struct fields fields = fields_open(arena, json_parse(arena, text), owner, known);
    if (fields.object == NULL) fields.error = JOIN(arena, owner, json_complaint(arena, text));
    return fields;
}

bool read_sized(void *to, size_t size, const void *from, size_t their_size)
{
    if (from == NULL) return true;
    memcpy(to, from, MIN_OF(size, their_size));
    for (size_t i = size; i < their_size; i++) {
        if (((const char *)from)[i] != 0) return false;
    }
    return true;
}

void task_fail(struct task *task, struct slice kind, struct slice error)
{
    task->failure = (struct failure){c_string(&task->arena, kind), c_string(&task->arena, error)};
}

yyjson_val *task_result_of(struct task *task, struct command command)
{
    struct reactor *reactor = &task->agent->reactor;
    if (reactor->failure != NULL) heap_panic(&reactor->heap, reactor->failure);
    if (command.ok == NULL) task_fail(task, command.kind, command.error);
    return command.ok;
}

void agent_report(cairn_agent *agent, const cairn_result *result, cairn_done *done, void *context)
{
    if (done != NULL) {
        done(result, context);
    } else if (result->error != NULL && agent->options.on_error != NULL &&
               agent->stop.kind == NULL) {
        agent->options.on_error(result, agent->options.context);
    }
}

/* A child has none of the sandbox's threads, and shares the loop's descriptors with its parent. A
 * program of release 0.1.0 could open an agent and then become a daemon, so that much is allowed.
 */
static bool is_inherited(const cairn_agent *agent)
{
    return (agent->serves_many || agent->has_cells) && agent->process != getpid();
}

static struct failure reason_to_stop(const cairn_agent *agent)
{
    const struct host *host = &agent->host;
    if (agent->reactor.failure != NULL) return (struct failure){"system", agent->reactor.failure};
    /* The core has memory of its own, and says so itself when that runs out. */
    if (host->panic[0] != '\0') return (struct failure){"system", host->panic};
    if (host->has_given_up) return (struct failure){"storage", host->outage.ptr};
    if (agent->has_drained) return (struct failure){"closed", "the agent is closed"};
    return (struct failure){0};
}

/* Calls every `done` that is still due. It allocates nothing. */
static void end_waits(cairn_agent *agent)
{
    turns_end_all(agent);
    host_refuse_commands(&agent->host, agent->stop.kind, agent->stop.error);
}

static void refuse_reentry(void *task)
{
    task_fail(task, slice_of("invalid"),
              slice_of("a tool or callback cannot step its agent, or wait for it"));
}

static bool perform(struct task *task, void (*work)(void *task), bool steps)
{
    cairn_agent *agent = task->agent;
    if (is_inherited(agent))
        agent->stop =
            (struct failure){"invalid", "an agent does not survive a fork: make it afterwards"};
    if (agent->stop.kind != NULL) {
        if (agent != &no_memory) agent->failure = agent->stop;
        return false;
    }
    /* The last results are freed only after the call, whose arguments may be among them. */
    struct arena last = agent->results;
    agent->results = task->arena = (struct arena){.heap = &agent->reactor.heap};
    task->failure = reason_to_stop(agent);
    bool is_in_callback = agent->is_stepping;
    agent->is_stepping |= steps;
    /* If the agent failed in a call that runs no callback, the next that does so stops it. */
    if (task->failure.kind == NULL)
        reactor_try(&agent->reactor, steps && is_in_callback ? refuse_reentry : work, task);
    struct failure reason = reason_to_stop(agent);
    if (steps && !is_in_callback && reason.kind != NULL) {
        agent->stop = reason;
        end_waits(agent);
    }
    if (task->result == NULL && reason.kind != NULL) task->failure = reason;
    agent->is_stepping = is_in_callback;
    arena_free(&last);
    arena_free(&agent->results);
    agent->results = task->arena;
    agent->failure = task->failure;
    return task->failure.kind == NULL;
}

bool agent_perform(struct task *task, void (*work)(void *task))
{
    bool is_done = perform(task, work, false);
    /* The caller's loop may already have asked for the timeout. */
    if (task->agent->stop.kind == NULL && !task->agent->is_stepping)
        calls_wake(&task->agent->calls);
    return is_done;
}

bool agent_perform_stepping(struct task *task, void (*work)(void *task))
{
    return perform(task, work, true);
}

static void set_up(void *context)
{
    struct opening *opening = context;
    cairn_agent *agent = opening->task.agent;
    host_init(&agent->host, &agent->reactor, &agent->routes);
    calls_open(&agent->calls, &agent->host);
    agent->patience = reactor_timer(&agent->reactor, NULL);
    agent->give_up = reactor_timer(&agent->reactor, agent);
    if (read_sized(&agent->options, sizeof agent->options, opening->options,
                   opening->options_size)) {
        settings_apply(&opening->task, opening->tool_size);
    } else {
        task_fail(&opening->task, slice_of("configuration"), slice_of("an option" IS_TOO_NEW));
    }
}

static cairn_agent *open_agent(struct opening opening, bool serves_many)
{
    cairn_agent *agent = opening.task.agent = calloc(1, sizeof *agent);
    if (agent == NULL) return &no_memory;
    agent->serves_many = serves_many;
    agent->process = getpid();
    const char *error = reactor_open(&agent->reactor);
    agent->has_reactor = error == NULL;
    if (agent->has_reactor && !reactor_add_reserve(&agent->reactor)) error = OUT_OF_MEMORY;
    if (error != NULL) agent->stop = (struct failure){"system", error};
    /* While a call blocks, only its caller could free anything. */
    agent->reactor.stops_at_shortage = !serves_many;
    if (!agent_perform_stepping(&opening.task, set_up) && agent->stop.kind == NULL)
        agent->stop = agent->failure;
    return agent;
}

cairn_agent *cairn_agent_open_sized(const cairn_options *options, size_t options_size,
                                    size_t tool_size)
{
    return open_agent((struct opening){{0}, options, options_size, tool_size}, false);
}

cairn_agent *cairn_agent_start_sized(const cairn_options *options, size_t options_size,
                                     size_t tool_size)
{
    return open_agent((struct opening){{0}, options, options_size, tool_size}, true);
}

static void stop_waiting(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

static void take_step(void *context)
{
    struct step *step = context;
    cairn_agent *agent = step->task.agent;
    if (step->wait_ms > 0) timer_start(agent->patience, stop_waiting, (uint64_t)step->wait_ms);
    agent->host.yields = true;
    uv_run(&agent->reactor.loop, step->wait_ms == 0 ? UV_RUN_NOWAIT : UV_RUN_ONCE);
    agent->host.yields = false;
    uv_timer_stop(agent->patience);
}

bool cairn_agent_step(cairn_agent *agent, int wait_ms)
{
    return agent_perform_stepping(&(struct step){{agent}, wait_ms}.task, take_step);
}

int cairn_agent_fd(const cairn_agent *agent)
{
    return agent->has_reactor && !is_inherited(agent) ? uv_backend_fd(&agent->reactor.loop) : -1;
}

int cairn_agent_timeout(cairn_agent *agent)
{
    /* The next step will say that it has stopped. */
    if (agent->stop.kind != NULL || reason_to_stop(agent).kind != NULL || is_inherited(agent))
        return 0;
    uv_update_time(&agent->reactor.loop);
    return uv_backend_timeout(&agent->reactor.loop);
}

const char *cairn_agent_error(const cairn_agent *agent)
{
    return agent->failure.error;
}

const char *cairn_agent_error_kind(const cairn_agent *agent)
{
    return agent->failure.kind;
}

static void close_host(void *context)
{
    cairn_agent *agent = context;
    hash_table_free(&agent->turns_by_session, &agent->reactor.heap);
    reactor_discard(agent->patience);
    reactor_discard(agent->give_up);
    if (agent->host.reactor != NULL) host_close(&agent->host);
    calls_close(&agent->calls);
    if (agent->workspace.reactor != NULL) workspace_close(&agent->workspace);
}

void cairn_agent_close(cairn_agent *agent)
{
    /* Closing in a child would release what the parent still uses. */
    if (agent == NULL || agent == &no_memory || is_inherited(agent)) return;
    if (agent->is_stepping) {
        cairn_agent_drain(agent, 0); /* Frames further up the stack still use it. */
        return;
    }
    agent_perform_stepping(&(struct task){agent}, posts_close);
    agent->stop = (struct failure){"closed", "the agent is closed"};
    agent->is_stepping = true;
    end_waits(agent);
    reactor_try(&agent->reactor, close_host, agent);
    if (agent->has_reactor) reactor_close(&agent->reactor);
    free(agent);
}
