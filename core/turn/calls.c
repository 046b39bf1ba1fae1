#include "turn/calls.h"

#include "base/text.h"
#include "turn/work.h"

enum { CALL_ID_LETTERS = 22, SHOWN_NAME_BYTES = 128 };

static struct buffer open_fields(struct run *run, const struct call *call)
{
    struct buffer fields = buffer_in(run->scratch);
    PUT(&fields, "{\"call_id\":", quoted(call->id), ",\"tool\":", quoted(call->tool));
    if (call->parent.len > 0) PUT(&fields, ",\"parent\":", quoted(call->parent));
    return fields;
}

/* For the records that show the call's input. */
static void stage_with_input(struct run *run, enum record_kind kind, const struct call *call,
                             struct slice notes)
{
    struct buffer fields = open_fields(run, call);
    PUT(&fields, "}");
    run_stage(run, (struct record){.kind = kind,
                                   .fields = buffer_slice(&fields),
                                   .notes = notes,
                                   .payload = call->input});
}

static void stage_mark(struct run *run, enum record_kind kind, const struct call *call, bool safe)
{
    run_stage(run, (struct record){
                       .kind = kind,
                       .fields = JOIN(run->scratch, "{\"call_id\":", quoted(call->id), "}"),
                       .notes = safe ? slice_of("{\"safe\":true}") : NO_SLICE,
                   });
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

static void note_asking(struct run *run)
{
    driver_note_blocked(run->driver, (struct blockage){.reason = WAIT_APPROVAL});
}

/* Moves a READY call on, unless it is a builtin's, which is returned. `running` counts the calls of
 * the turn that have started. */
static const struct builtin *admit(struct run *run, const struct call *call, uint64_t *running)
{
    const struct tool *tool = config_find_tool(&run->driver->config, call->tool);
    if (tool == NULL) {
        calls_stage_refusal(run, call, "failed",
                            JOIN(run->scratch, "There is no tool named ", quoted(call->tool), "."));
    } else if (tool->approval && !call->approved) {
        stage_with_input(run, RECORD_APPROVAL_REQUESTED, call, NO_SLICE);
    } else if (tool->builtin != NULL) {
        return tool->builtin;
    } else if (*running < run->limits->parallel_calls && !run->driver->closing) {
        ++*running;
        stage_mark(run, RECORD_CALL_STARTED, call, tool->replay_safe);
    }
    return NULL;
}

static bool nests_too_deep(struct run *run, struct slice input)
{
    size_t depth = as_size(run->limits->nesting);
    return input.len / 2 > depth &&
           !json_nests_within(run->scratch, json_parse(run->scratch, input), depth);
}

void calls_stage_reply(struct run *run, const struct reply *reply)
{
    struct arena *scratch = run->scratch;
    uint64_t running = 0;
    for (size_t i = 0; i < reply->call_count; i++) {
        const struct reply_call *made = &reply->calls[i];
        bool too_deep = nests_too_deep(run, made->input);
        struct call call = {
            .id = JOIN(scratch, "call_", bridge_random_name(run->driver->bridge, CALL_ID_LETTERS)),
            .tool = text_head(made->name, SHOWN_NAME_BYTES),
            .input = too_deep ? slice_of("{}") : made->input,
            .answers = context_answers(scratch, made->id, made->kind, i),
        };
        stage_with_input(run, RECORD_CALL, &call,
                         JOIN(scratch, "{\"answers\":", call.answers, "}"));
        if (made->malformed || too_deep) {
            calls_stage_refusal(
                run, &call, "failed",
                JOIN(scratch, "The tool did not run, because its input ",
                     too_deep ? "nests too deeply." : "is not a valid JSON object."));
        } else {
            admit(run, &call, &running);
        }
    }
}

static bool was_started_before(const struct run *run, const struct call *call)
{
    return call->state == CALL_STARTED && call->started_at < run->driver->opened_at;
}

static void stage_unknown(struct run *run, const struct call *call)
{
    calls_stage_refusal(
        run, call, "unknown",
        slice_of("The outcome of this call is unknown: the process stopped while it "
                 "was running. It may or may not have taken effect, so check before "
                 "you repeat it."));
}

static void step_started(struct run *run, struct call *call)
{
    struct driver *driver = run->driver;
    if (call->work == NULL) {
        const struct tool *tool = config_find_tool(&driver->config, call->tool);
        bool is_replay = was_started_before(run, call);
        if (is_replay && !(call->replay_safe && tool != NULL && tool->replay_safe)) { /* K2 */
            stage_unknown(run, call);
            return;
        }
        if (driver->closing) {
            /* It never began, so the next instance need not doubt it. */
            if (!is_replay) stage_mark(run, RECORD_CALL_HELD, call, false);
            return;
        }
        call->work = work_start(driver->bridge, run->limits, call); /* K1 */
    }
    if (work_poll(call->work)) {
        calls_stage_result(run, call, call->work->status, buffer_slice(&call->work->output));
    } else {
        driver_note_busy(driver);
    }
}

void calls_step(struct run *run)
{
    uint64_t running = 0;
    for (struct call *call = run->turn->calls; call != NULL; call = call->next) {
        if (call->state != CALL_STARTED) continue;
        step_started(run, call);
        running += call->work != NULL && call->work->status == NULL;
    }
    for (struct call *call = run->turn->calls; call != NULL; call = call->next) {
        if (call->state == CALL_ASKING) {
            note_asking(run);
        } else if (call->state == CALL_DENIED) {
            calls_stage_refusal(run, call, "denied",
                                JOIN(run->scratch, "The user denied this call",
                                     call->denial.len > 0 ? ": " : ".", call->denial));
        } else if (call->state == CALL_READY) {
            const struct builtin *builtin = admit(run, call, &running);
            /* A builtin reads the state, so it gets a commit to itself. */
            if (builtin == NULL || run_has_staged(run)) continue;
            builtin->step(run, call, json_parse(run->scratch, call->input));
        }
    }
}

void calls_abandon(struct run *run)
{
    for (struct call *call = run->turn->calls; call != NULL; call = call->next) {
        if (call->work != NULL) {
            work_abort(call->work, "cancelled",
                       slice_of("The call was cancelled while it ran, and may have taken effect."));
            calls_stage_result(run, call, call->work->status, buffer_slice(&call->work->output));
        } else if (was_started_before(run, call)) {
            stage_unknown(run, call);
        } else {
            calls_stage_refusal(run, call, "cancelled", slice_of("The call was cancelled."));
        }
    }
}

void calls_observe_result(struct run *run, const struct record *result)
{
    yyjson_val *fields = json_parse(run->scratch, result->fields);
    struct call *call = turn_find_call(run->turn, json_get_string(fields, "call_id"));
    if (call == NULL) return;
    work_free(call->work);
    call->work = NULL;
}

void calls_free(struct run *run)
{
    for (struct call *call = run->turn->calls; call != NULL; call = call->next) {
        work_free(call->work);
        call->work = NULL;
    }
}
