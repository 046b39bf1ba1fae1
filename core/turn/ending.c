#include "turn/ending.h"

#include "journal/event.h"
#include "turn/attempt.h"
#include "turn/calls.h"

/* NULL if neither the turn nor a subagent of it has made a request. */
static const struct usage *usage_so_far(const struct turn_run *run)
{
    const struct turn *turn = run->turn;
    return turn->attempt + run->attempt.number + turn->usage.input > 0 ? &turn->usage : NULL;
}

static struct record write_result(const struct turn_run *run, const struct result_record *result)
{
    return record_write_result(
        run->scratch, run->turn->agent != NULL ? RECORD_AGENT_RESULT : RECORD_RESULT, result);
}

static void stage_failed(struct turn_run *run, struct slice kind, struct slice error,
                         const struct usage *usage)
{
    bool keeps_prompt = run->turn->replies.answered || run->turn->carries_on;
    run_stage(run, write_result(run, &(struct result_record){STATUS_FAILED, keeps_prompt, usage,
                                                             .error = error, .kind = kind}));
}

static void stage_completed(struct turn_run *run, struct slice message, struct slice output,
                            const char *stop_reason, const struct usage *usage)
{
    calls_abandon(run); /* Those of background work that the model has left running. */
    struct usage total = run->turn->usage;
    usage_add(&total, usage);
    struct result_record completed = {
        .status = STATUS_COMPLETED,
        .message = message,
        .session_id = run->conversation->id,
        .model = run->model->model,
        .stop_reason = stop_reason,
        .output = output,
        .usage = &total,
    };

    struct record result = write_result(run, &completed);
    result.request_id = run->turn->request_id; /* It counts towards the event's size. */

    uint64_t limit = run->driver->scope->store->value_limit;
    size_t size = result.kind == RECORD_RESULT ? event_size_past(run->scratch, &result, limit) : 0;
    if (size == 0) {
        run_stage(run, result);
    } else {
        stage_failed(
            run, slice_of("limit"),
            JOIN(run->scratch, "the result is ", size, " bytes, and value_limit is ", limit),
            &total);
    }
}

void ending_stage_completed(struct turn_run *run, struct slice message, const char *stop_reason,
                            const struct usage *usage)
{
    stage_completed(run, message, NO_SLICE, stop_reason, usage);
}

void ending_stage_output(struct turn_run *run, struct slice output)
{
    stage_completed(run, run->turn->last_text, output, "end_turn", &(struct usage){0});
}

/* Input that led to a failure would be sent again with every later prompt, and could fail it too.
 */
static void withdraw_input(struct turn_run *run)
{
    const struct turn *turn = run->turn;
    bool refused_for_policy = slice_is(turn->failing.kind, "policy");
    bool to_blame = slice_is_among(turn->failing.kind, "policy context invalid");
    const struct context *context = &run->conversation->context;
    bool results =
        refused_for_policy && turn->replies.answered && context_unproven(context) < context->count;
    if (turn->prompt.len == 0 || (turn->replies.answered && !to_blame)) return;
    if (turn->replies.inputs == 0 && !results) return;
    run_stage(run, context_withdrawal(run->scratch, turn->replies.inputs, results));
}

void ending_wind_down(struct turn_run *run)
{
    if (run->attempt.exchange != NULL) attempt_abort(run);
    calls_abandon(run);
    bool work_remains = run->tools->wind_down(run);
    if (work_remains || run_has_staged(run)) return;

    for (const struct steer *steer = run->turn->steers; steer != NULL; steer = steer->next) {
        run_stage(run, record_write_steer(run->scratch, RECORD_STEER_WITHDRAWN,
                                          &(struct steer_record){.id = steer->id}));
    }
    if (state_is_cancelled(&run->driver->scope->state, run->turn)) {
        /* One that was bound to fail may have only a part of its prompt in the context. */
        bool keeps_prompt = run->turn->replies.answered || run->turn->failing.kind.len == 0;
        run_stage(run, write_result(run, &(struct result_record){STATUS_CANCELLED, keeps_prompt,
                                                                 .usage = usage_so_far(run)}));
    } else {
        withdraw_input(run);
        stage_failed(run, run->turn->failing.kind, run->turn->failing.error, usage_so_far(run));
    }
}
