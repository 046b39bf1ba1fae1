/* The calls that block: each sends a turn or posts a command, and steps until that is done. */
#include "host/exhaustion.h"
#include "host/network.h"
#include "host/session.h"
#include "library/posts.h"
#include "library/turns.h"

struct blocked_call {
    struct task task;
    const char *request_id;
    const char *text; /* The prompt, or the command. */
    bool is_done;
    const cairn_result *result; /* While it is copied. */
};

static void copy_result(void *context)
{
    struct blocked_call *wait = context;
    const cairn_result *result = wait->result;
    if (result->error != NULL) {
        task_fail(&wait->task, slice_of(result->kind), slice_of(result->error));
    } else {
        wait->task.result = c_string(&wait->task.arena,
                                     slice_of(result->text != NULL ? result->text : result->json));
    }
}

static void end_wait(const cairn_result *result, void *context)
{
    struct blocked_call *wait = context;
    wait->is_done = true;
    wait->result = result;
    reactor_try(&wait->task.agent->reactor, copy_result, wait);
}

/* Steps once. False if the agent is about to stop. */
static bool step(cairn_agent *agent)
{
    if (agent->reactor.failure != NULL || agent->host.panic[0] != '\0') return false;
    reactor_step(&agent->reactor);
    return true;
}

static yyjson_val *call(struct task *task, struct slice json)
{
    return task_result_of(task, host_call(&task->agent->host, &task->arena, json));
}

/* Has the session driven through that turn. Gives the result of `resume`, or NULL. */
static yyjson_val *resume_through(struct task *task, uint64_t first_seq, bool takes_over)
{
    cairn_agent *agent = task->agent;
    /* This is no fault of the turn's, which stays unfinished. */
    const char *problem = network_start(&agent->reactor);
    if (problem != NULL) {
        task_fail(task, slice_of("system"), slice_of(problem));
        return NULL;
    }
    return task_result_of(task, session_resume(&agent->host, &task->arena,
                                               slice_of(agent->options.session), first_seq,
                                               takes_over, (struct watcher){0}));
}

/* The core leaves `drive` to hosts that do not `serve`. It runs the oldest turn, whoever's it is.
 */
static const char *drive(struct task *task)
{
    struct arena *arena = &task->arena;
    struct slice scope = JOIN(arena, "\"scope\":", quoted(slice_of(task->agent->options.session)));
    yyjson_val *views = call(task, JOIN(arena, "{\"pending\":{", scope, "}}"));
    yyjson_val *view = yyjson_arr_get_first(views);
    if (view == NULL) return views != NULL ? "{\"idle\":true}" : NULL;
    yyjson_val *outcome = resume_through(task, json_get_number(view, "first_seq"), true);
    if (outcome == NULL) return NULL;
    view = call(task, JOIN(arena, "{\"turn\":{", scope, ",\"request_id\":",
                           json_get(json_get(view, "report"), "request_id"), "}}"));
    if (view == NULL) return NULL;
    return view_is_finished(view) ? c_string(arena, JOIN(arena, "{\"finished\":", view, "}"))
                                  : as_json(arena, outcome);
}

static void run_command(void *context)
{
    struct blocked_call *wait = context;
    struct task *task = &wait->task;
    struct slice json = optional(wait->text);
    if (!task->agent->serves_many && json_get(json_parse(&task->arena, json), "drive") != NULL) {
        task->result = drive(task);
        return;
    }
    posts_send(task, json, end_wait, wait);
    host_step_until(&task->agent->host, &wait->is_done, (struct watcher){0});
}

const char *cairn_agent_command(cairn_agent *agent, const char *json)
{
    struct blocked_call wait = {{agent}, .text = json};
    return agent_perform_stepping(&wait.task, run_command) ? wait.task.result : NULL;
}

static void fail_to_finish(struct task *task, struct slice reason)
{
    if (slice_is_among(reason, "owner busy")) {
        task_fail(task, slice_of("busy"),
                  slice_of("the prompt is queued behind another agent's turn"));
    } else if (reason.len == 0) {
        task_fail(task, slice_of("fenced"), slice_of("the session was removed"));
    } else {
        task_fail(task, reason, JOIN(&task->arena, "the turn is waiting for: ", reason));
    }
}

static void run_turn(void *context)
{
    struct blocked_call *wait = context;
    struct task *task = &wait->task;
    cairn_agent *agent = task->agent;
    if (agent->serves_many) {
        task_fail(task, slice_of("invalid"), slice_of("cairn_agent_ask needs cairn_agent_open"));
        return;
    }
    struct sent_turn *turn = turns_send(
        task, &(cairn_turn){NULL, wait->request_id, wait->text, .done = end_wait, .context = wait});
    while (!wait->is_done && turn->first_seq == 0) {
        if (!step(agent)) return;
    }
    yyjson_val *outcome = wait->is_done ? NULL : resume_through(task, turn->first_seq, false);
    if (!wait->is_done && outcome != NULL) turns_look(turn);
    while (!wait->is_done && !turn->command.done) {
        if (!step(agent)) return;
    }
    if (wait->is_done) return;
    turns_forget(turn);
    if (outcome != NULL) fail_to_finish(task, json_get_string(outcome, "reason"));
}

const char *cairn_agent_ask(cairn_agent *agent, const char *request_id, const char *prompt)
{
    struct blocked_call wait = {{agent}, request_id, prompt != NULL ? prompt : ""};
    return agent_perform_stepping(&wait.task, run_turn) ? wait.task.result : NULL;
}
