#include "turn/admission.h"

#include "turn/call_input.h"
#include "turn/calls.h"

#define INVALID "Invalid input: "

struct queue {
    struct queue *next;
    struct slice parent;
    bool has_open;
    bool has_serial;
};

/* Adds the call to its queue, and returns whether it may go on (AD1). */
static bool take_place(struct turn_run *run, struct admission *admission, const struct call *call,
                       const struct tool *tool)
{
    struct queue *queue = admission->queues;
    while (queue != NULL && !slice_equals(queue->parent, call->parent)) queue = queue->next;
    if (queue == NULL) {
        queue = ARENA_NEW(run->scratch, struct queue);
        *queue = (struct queue){admission->queues, call->parent};
        admission->queues = queue;
    }
    bool is_serial = tool != NULL && tool->serial;
    bool may_go_on = is_serial ? !queue->has_open : !queue->has_serial;
    queue->has_open = true;
    queue->has_serial |= is_serial;
    return may_go_on;
}

void admission_pass(struct turn_run *run, struct admission *admission, const struct call *call)
{
    take_place(run, admission, call, run->tools->find(run, call));
}

struct admission admission_after_open_calls(struct turn_run *run)
{
    struct admission admission = {0};
    for (const struct call *call = run->turn->calls; call != NULL; call = call->next) {
        admission.running += call->state == CALL_STARTED;
        admission_pass(run, &admission, call);
    }
    return admission;
}

/* The model did not make a mistake that is in an edit, so the person is asked again. */
static void refuse(struct turn_run *run, const struct call *call, struct slice reason)
{
    if (call->unedited.input.len == 0) {
        calls_stage_refusal(run, call, "failed", reason);
        return;
    }
    /* Whoever reads the session sees this, and any other failure of a check may name a secret. */
    if (!slice_starts_with(reason, INVALID))
        reason = slice_of("The tool's check refused the edit.");
    bool was_checked = call->unedited.checked.len > 0;
    struct approval_requested_record requested = {
        call->id, call->tool,  call->parent,
        reason,   was_checked, was_checked ? call->unedited.checked : call->unedited.input};
    run_stage(run, record_write_approval_requested(run->scratch, &requested));
}

/* Returns whether it staged a refusal. */
static bool refuse_invalid(struct turn_run *run, const struct call *call, const struct tool *tool)
{
    struct call copy = *call;
    struct slice fault = call->is_edited ? call_input_fault(run, &copy) : NO_SLICE;
    if (fault.len > 0) {
        fault = JOIN(run->scratch, "it ", fault);
    } else if (tool->validate && (!call->approved || call->is_edited)) {
        fault = run->tools->validate(run, call, tool);
    }
    if (fault.len == 0) return false;
    refuse(run, call, JOIN(run->scratch, INVALID, fault));
    return true;
}

/* `check` is NULL if none was made just now. */
static void ask(struct turn_run *run, const struct call *call, const struct check_result *check)
{
    struct approval_requested_record requested = {
        .call_id = call->id,
        .tool = call->tool,
        .parent = call->parent,
        .checked = check != NULL,
        .input = check != NULL ? check->input : call->input,
    };
    run_stage(run, record_write_approval_requested(run->scratch, &requested));
}

static void start(struct turn_run *run, const struct call *call, const struct tool *tool,
                  const struct check_result *check)
{
    struct call_started_record started = {
        .call_id = call->id, .safe = tool->replay_safe, .checked = check != NULL};
    if (check != NULL && !slice_equals(check->input, call->input)) started.input = check->input;
    run->tools->describe_start(run, call, &started);
    run_stage(run, record_write_call_started(run->scratch, &started));
    if (!tool->suspends) return;
    uint64_t now = bridge_wall_clock(run->driver->bridge);
    calls_stage_suspended(run, call, check != NULL ? check->input : call_final_input(call),
                          tool->timeout_ms != 0 ? now + tool->timeout_ms : 0);
}

/* An approval is for the input that was shown, in whatever order a check puts its keys (AD3). */
static bool is_approved(struct turn_run *run, const struct call *call,
                        const struct check_result *check)
{
    if (!call->approved) return false;
    /* yyjson_equals recurses, and only an input that a check has replaced has a bounded depth. */
    return check == NULL || slice_equals(call->input, check->input) ||
           yyjson_equals(json_parse(run->scratch, call->input),
                         json_parse(run->scratch, check->input));
}

const struct builtin *admission_step(struct turn_run *run, struct admission *admission,
                                     const struct call *call)
{
    const struct tool *tool = run->tools->find(run, call);
    if (tool == NULL) {
        calls_stage_refusal(run, call, "failed", run->tools->explain_unknown(run, call));
        return NULL;
    }
    if (refuse_invalid(run, call, tool)) return NULL;
    bool is_next = take_place(run, admission, call, tool);
    const struct check_result *check = NULL;
    if (tool_is_checked(tool) && !(call->approved && call->checked.len > 0)) {
        /* A call that is only being staged has nowhere to keep a check. */
        bool may_check = (is_next || tool->check_early) && call_is_committed(call); /* AD2 */
        check = may_check ? run->tools->check(run, call, tool) : NULL;
        if (check == NULL) return NULL;
    }
    bool needs_approval =
        tool->approval || call->is_edited || (check != NULL && check->needs_approval);
    if (check != NULL && check->refusal.len > 0) {
        refuse(run, call, check->refusal);
    } else if (needs_approval && !is_approved(run, call, check)) {
        ask(run, call, check);
    } else if (is_next && tool->builtin != NULL) {
        return tool->builtin;
    } else if (is_next && admission->running < run->limits->parallel_calls &&
               !run->driver->orders.closing) {
        admission->running++;
        start(run, call, tool, check);
    }
    return NULL;
}
