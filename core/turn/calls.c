#include "turn/calls.h"

#include "base/text.h"
#include "store/due.h"
#include "turn/call_input.h"

enum { CALL_ID_LETTERS = 22, SHOWN_NAME_BYTES = 128 };

void calls_stage_held(struct turn_run *run, const struct call *call)
{
    run_stage(run, record_write_call_held(run->scratch, &(struct call_held_record){call->id}));
}

void calls_stage_suspended(struct turn_run *run, const struct call *call, struct slice input,
                           uint64_t deadline)
{
    struct call_suspended_record suspended = {call->id, call->tool, call->parent,
                                              MIN_OF(deadline, LATEST_TIME), input};
    run_stage(run, record_write_call_suspended(run->scratch, &suspended));
}

void calls_stage_result(struct turn_run *run, const struct call *call, const char *status,
                        struct slice output)
{
    struct call_result_record result = {call->id, call->tool, call->parent, slice_of(status),
                                        output};
    run_stage(run, record_write_call_result(run->scratch, &result));
    if (call->answers.len == 0) return;
    struct content content = content_of_output(run->scratch, output, run->limits);
    /* The reply still shows the model's own input. */
    if (call->is_edited)
        content = content_after_note(run->scratch, call_describe_edit(run->scratch, call), content);
    run_stage(run, context_result_record(run->scratch, call->answers, /* K3 */
                                         strcmp(status, "completed") != 0, content));
}

void calls_stage_refusal(struct turn_run *run, const struct call *call, const char *status,
                         struct slice reason)
{
    calls_stage_result(run, call, status, JOIN(run->scratch, quoted(reason)));
}

/* `refusal` says why it may not run, if that is known already. */
static void stage_new(struct turn_run *run, struct call *call, const char *refusal,
                      struct admission *admission)
{
    struct slice fault = refusal == NULL ? call_input_fault(run, call) : NO_SLICE;
    run_stage(run, call_record(run->scratch, call));
    if (refusal == NULL && fault.len == 0) {
        admission_step(run, admission, call);
        return;
    }
    calls_stage_refusal(run, call, "failed",
                        JOIN(run->scratch, "The tool did not run, because ",
                             refusal != NULL ? refusal : "its input ", fault));
}

static const char *refusal_of(const struct turn_run *run, const struct reply_call *call)
{
    /* Local servers ignore the setting. */
    if (run->settings.tool_choice == CHOICE_NONE) return "no tool may be used in this turn.";
    return call->malformed ? "its input " NOT_AN_OBJECT : NULL;
}

void calls_stage_reply(struct turn_run *run, const struct reply *reply)
{
    struct arena *scratch = run->scratch;
    struct admission admission = {0};
    for (size_t i = 0; i < reply->call_count; i++) {
        const struct reply_call *made = &reply->calls[i];
        struct call call = {
            .id = JOIN(scratch, "call_", bridge_random_name(run->driver->bridge, CALL_ID_LETTERS)),
            .tool = text_head(made->name, SHOWN_NAME_BYTES),
            .input = made->input,
            .answers = context_answers(scratch, made->id, made->kind, i),
        };
        stage_new(run, &call, refusal_of(run, made), &admission);
    }
}

void calls_stage_nested(struct turn_run *run, struct call *call, struct admission *admission)
{
    stage_new(run, call, NULL, admission);
}

bool calls_block_request(const struct turn *turn)
{
    const struct call *call = turn->calls;
    while (call != NULL && call->parent.len > 0) call = call->next;
    return call != NULL;
}

bool calls_was_started_before(const struct turn_run *run, const struct call *call)
{
    return call->state == CALL_STARTED && call->started_at < run->driver->opened_at;
}

/* Whether it stays open after this step's records. */
static bool step_waiting(struct turn_run *run, const struct call *call)
{
    if (call->state == CALL_SUSPENDED) return run->tools->step_suspended(run, call);
    if (call->state == CALL_ASKING) {
        driver_note_blocked(run->driver, (struct turn_wait){.reason = WAIT_APPROVAL});
    } else if (call->state == CALL_DENIED) {
        calls_stage_refusal(run, call, "denied",
                            JOIN(run->scratch, "The user denied this call",
                                 call->denial.len > 0 ? ": " : ".", call->denial));
    }
    return call->state != CALL_DENIED;
}

void calls_step(struct turn_run *run)
{
    struct admission admission = {0};
    for (const struct call *call = run->turn->calls; call != NULL; call = call->next) {
        if (call->state == CALL_STARTED) admission.running += run->tools->step(run, call);
    }
    for (const struct call *call = run->turn->calls; call != NULL; call = call->next) {
        if (call->state != CALL_READY || run->tools->holds_back(run, call)) {
            /* The next call may start in the commit that has this one's result. */
            bool stays_open = call->state == CALL_STARTED ? !run->tools->has_outcome(run, call)
                                                          : step_waiting(run, call);
            if (stays_open) admission_pass(run, &admission, call);
            continue;
        }
        const struct builtin *builtin = admission_step(run, &admission, call);
        /* A builtin reads the state, so it gets a commit to itself. */
        if (builtin == NULL || run_has_staged(run)) continue;
        builtin->step(run, call, json_parse(run->scratch, call->input));
        if (run_has_staged(run)) return; /* It may have ended the calls that follow. */
    }
}

static void abandon(struct turn_run *run, const struct call *call)
{
    bool has_begun = call->state == CALL_STARTED || call->state == CALL_SUSPENDED;
    if (has_begun && run->tools->abort(run, call)) return;
    if (calls_was_started_before(run, call)) {
        calls_stage_refusal(run, call, "unknown", slice_of(UNKNOWN_OUTCOME));
    } else {
        calls_stage_refusal(run, call, "cancelled", slice_of("The call was cancelled."));
    }
}

void calls_abandon(struct turn_run *run)
{
    for (const struct call *call = run->turn->calls; call != NULL; call = call->next)
        abandon(run, call);
}

void calls_abandon_nested(struct turn_run *run, struct slice parent)
{
    for (const struct call *call = run->turn->calls; call != NULL; call = call->next) {
        if (slice_equals(call->parent, parent)) abandon(run, call);
    }
}

void calls_observe_result(struct turn_run *run, const struct record *result)
{
    struct slice id = record_read_call_result(run->scratch, result).call_id;
    const struct call *call = turn_find_call(run->turn, id);
    if (call != NULL) run->tools->release(run, call, true);
}

void calls_free(struct turn_run *run)
{
    for (const struct call *call = run->turn->calls; call != NULL; call = call->next) {
        run->tools->release(run, call, false);
    }
}
