#include "turn/calls.h"

#include "base/text.h"
#include "tools/exec.h"
#include "tools/remote_call.h"
#include "turn/call_input.h"
#include "turn/check.h"
#include "turn/work.h"

enum { CALL_ID_LETTERS = 22, SHOWN_NAME_BYTES = 128 };

static struct buffer open_fields(struct run *run, const struct call *call)
{
    struct buffer fields = buffer_in(run->scratch);
    PUT(&fields, "{\"call_id\":", quoted(call->id), ",\"tool\":", quoted(call->tool));
    if (call->parent.len > 0) PUT(&fields, ",\"parent\":", quoted(call->parent));
    return fields;
}

void calls_stage_with_input(struct run *run, enum record_kind kind, const struct call *call,
                            struct slice notes, struct slice input)
{
    struct buffer fields = open_fields(run, call);
    PUT(&fields, "}");
    run_stage(run,
              (struct record){
                  .kind = kind, .fields = buffer_slice(&fields), .notes = notes, .payload = input});
}

void calls_stage_mark(struct run *run, enum record_kind kind, const struct call *call,
                      struct slice notes, struct slice payload)
{
    run_stage(run, (struct record){
                       .kind = kind,
                       .fields = JOIN(run->scratch, "{\"call_id\":", quoted(call->id), "}"),
                       .notes = notes,
                       .payload = payload,
                   });
}

void calls_stage_held(struct run *run, const struct call *call)
{
    calls_stage_mark(run, RECORD_CALL_HELD, call, NO_SLICE, NO_SLICE);
}

void calls_stage_result(struct run *run, const struct call *call, const char *status,
                        struct slice output)
{
    struct buffer fields = open_fields(run, call);
    PUT(&fields, ",\"status\":\"", status, "\"}");
    run_stage(run, (struct record){.kind = RECORD_CALL_RESULT,
                                   .fields = buffer_slice(&fields),
                                   .payload = output});
    if (call->answers.len == 0) return;
    run_stage(run, context_result_record(run->scratch, call->answers, /* K3 */
                                         strcmp(status, "completed") != 0,
                                         content_of_output(run->scratch, output, run->limits)));
}

void calls_stage_refusal(struct run *run, const struct call *call, const char *status,
                         struct slice reason)
{
    calls_stage_result(run, call, status, JOIN(run->scratch, quoted(reason)));
}

/* `refusal` says why it may not run, if that is known already. */
static void stage_new(struct run *run, struct call *call, struct slice notes, const char *refusal,
                      struct admission *admission)
{
    struct slice fault = refusal == NULL ? call_input_fault(run, call) : NO_SLICE;
    calls_stage_with_input(run, RECORD_CALL, call, notes, call->input);
    if (refusal == NULL && fault.len == 0) {
        admission_step(run, admission, call);
        return;
    }
    calls_stage_refusal(run, call, "failed",
                        JOIN(run->scratch, "The tool did not run, because ",
                             refusal != NULL ? refusal : "its input ", fault));
}

static const char *refusal_of(const struct run *run, const struct reply_call *call)
{
    /* Local servers ignore the setting. */
    if (run->settings.tool_choice == CHOICE_NONE) return "no tool may be used in this turn.";
    return call->malformed ? "its input " NOT_AN_OBJECT : NULL;
}

void calls_stage_reply(struct run *run, const struct reply *reply)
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
        stage_new(run, &call, JOIN(scratch, "{\"answers\":", call.answers, "}"),
                  refusal_of(run, made), &admission);
    }
}

void calls_stage_nested(struct run *run, struct call *call, struct admission *admission)
{
    call->for_hand = exec_is_for_hand(run, call);
    stage_new(run, call, call->for_hand ? slice_of("{\"hand\":true}") : NO_SLICE, NULL, admission);
}

bool calls_block_request(const struct turn *turn)
{
    const struct call *call = turn->calls;
    while (call != NULL && call->parent.len > 0) call = call->next;
    return call != NULL;
}

static bool was_started_before(const struct run *run, const struct call *call)
{
    return call->state == CALL_STARTED && call->started_at < run->driver->opened_at;
}

static void stage_unknown(struct run *run, const struct call *call)
{
    calls_stage_refusal(run, call, "unknown", slice_of(UNKNOWN_OUTCOME));
}

static void step_started(struct run *run, struct call *call)
{
    struct driver *driver = run->driver;
    if (call->work == NULL) {
        const struct tool *tool = config_find_tool(driver->config, call->tool);
        bool is_replay = was_started_before(run, call);
        bool may_repeat = call->replay_safe && tool != NULL && tool->replay_safe &&
                          (call->approved || !tool->approval);
        if (is_replay && !may_repeat && driver->orders.host_keeps_results) {
            call->work = work_recall(driver->bridge, run->limits, call);
            driver_note_busy(driver);
            return;
        }
        if (is_replay && !may_repeat) { /* K2 */
            stage_unknown(run, call);
            return;
        }
        if (is_replay && tool->check && (call->checked.len == 0 || run->turn->root->imported)) {
            calls_stage_held(run, call); /* No check of this host's has seen it. */
            return;
        }
        if (driver->orders.closing) {
            /* It never began, so the next instance need not doubt it. */
            if (!is_replay) calls_stage_held(run, call);
            return;
        }
        if (is_replay && exec_holds_back(run, call)) return;
        call->work = work_start(driver->bridge, run->limits, call, run->session->id); /* K1 */
    }
    if (work_poll(call->work)) {
        calls_stage_result(run, call, call->work->status, buffer_slice(&call->work->output));
    } else {
        driver_note_busy(driver);
    }
}

static struct work *work_of(struct run *run, const struct call *call)
{
    return call->for_hand ? remote_call_work(run, call) : call->work;
}

/* Whether it stays open after this step's records. */
static bool step_unstarted(struct run *run, const struct call *call)
{
    if (call->state == CALL_ASKING) {
        driver_note_blocked(run->driver, (struct turn_wait){.reason = WAIT_APPROVAL});
    } else if (call->state == CALL_DENIED) {
        calls_stage_refusal(run, call, "denied",
                            JOIN(run->scratch, "The user denied this call",
                                 call->denial.len > 0 ? ": " : ".", call->denial));
    }
    return call->state != CALL_DENIED;
}

static bool has_outcome(struct run *run, const struct call *call)
{
    const struct work *work = work_of(run, call);
    return work != NULL && work->status != NULL;
}

void calls_step(struct run *run)
{
    struct admission admission = {0};
    for (struct call *call = run->turn->calls; call != NULL; call = call->next) {
        if (call->state != CALL_STARTED) continue;
        if (call->for_hand) {
            admission.running += remote_call_step(run, call);
        } else {
            step_started(run, call);
            admission.running += call->work != NULL && call->work->status == NULL;
        }
    }
    for (struct call *call = run->turn->calls; call != NULL; call = call->next) {
        if (call->state != CALL_READY || exec_holds_back(run, call)) {
            /* The next call may start in the commit that has this one's result. */
            bool stays_open =
                call->state == CALL_STARTED ? !has_outcome(run, call) : step_unstarted(run, call);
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

static void abandon(struct run *run, const struct call *call)
{
    struct work *work = work_of(run, call);
    if (work != NULL) {
        work_abort(work, "cancelled",
                   slice_of("The call was cancelled while it ran, and may have taken effect."));
        calls_stage_result(run, call, work->status, buffer_slice(&work->output));
    } else if (was_started_before(run, call)) {
        stage_unknown(run, call);
    } else {
        calls_stage_refusal(run, call, "cancelled", slice_of("The call was cancelled."));
    }
}

void calls_abandon(struct run *run)
{
    for (struct call *call = run->turn->calls; call != NULL; call = call->next) abandon(run, call);
}

void calls_abandon_nested(struct run *run, struct slice parent)
{
    for (struct call *call = run->turn->calls; call != NULL; call = call->next) {
        if (slice_equals(call->parent, parent)) abandon(run, call);
    }
}

void calls_observe_result(struct run *run, const struct record *result)
{
    yyjson_val *fields = json_parse(run->scratch, result->fields);
    struct call *call = turn_find_call(run->turn, json_get_string(fields, "call_id"));
    if (call == NULL) return;
    remote_call_finish(run, call);
    check_free(run, call);
    work_free(call->work);
    call->work = NULL;
}

void calls_free(struct run *run)
{
    for (struct call *call = run->turn->calls; call != NULL; call = call->next) {
        check_free(run, call);
        work_free(call->work);
        call->work = NULL;
    }
}
