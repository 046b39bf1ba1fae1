#include "turn/ending.h"

#include "journal/event.h"
#include "turn/attempt.h"
#include "turn/calls.h"

static struct record result_record(const struct turn_run *run, struct slice fields,
                                   struct slice message)
{
    return (struct record){
        .kind = run->turn->agent != NULL ? RECORD_AGENT_RESULT : RECORD_RESULT,
        .session = run->conversation->key,
        .request_id = run->turn->request_id,
        .fields = fields,
        .payload = message,
    };
}

static void stage_failed(struct turn_run *run, struct slice kind, struct slice error)
{
    struct slice fields = JOIN(run->scratch, "{\"status\":\"failed\",\"error\":", quoted(error),
                               ",\"kind\":", quoted(kind), "}");
    run_stage(run, result_record(run, fields, NO_SLICE));
}

void ending_stage_completed(struct turn_run *run, struct slice message, const char *stop_reason,
                            const struct usage *usage)
{
    calls_abandon(run); /* Those of background work that the model has left running. */
    struct usage total = run->turn->usage;
    usage_add(&total, usage);
    struct buffer fields = buffer_in(run->scratch);
    PUT(&fields, "{\"status\":\"completed\",\"ok\":{\"session_id\":\"", run->conversation->id,
        "\",\"model\":", quoted(run->driver->config->model), ",\"stop_reason\":\"", stop_reason,
        "\",");
    usage_put(&fields, &total);
    PUT(&fields, "}}");
    struct record result = result_record(run, buffer_slice(&fields), message);

    uint64_t limit = run->driver->scope->store->value_limit;
    size_t size = result.kind == RECORD_RESULT ? event_size_past(run->scratch, &result, limit) : 0;
    if (size == 0) {
        run_stage(run, result);
    } else {
        stage_failed(
            run, slice_of("limit"),
            JOIN(run->scratch, "the result is ", size, " bytes, and value_limit is ", limit));
    }
}

/* Input that led to a failure would be sent again with every later prompt, and could fail it too.
 */
static void withdraw_input(struct turn_run *run)
{
    const struct turn *turn = run->turn;
    bool refused_for_policy = slice_is(turn->failure_kind, "policy");
    bool to_blame = slice_is_among(turn->failure_kind, "policy context invalid");
    const struct context *context = &run->conversation->context;
    bool results =
        refused_for_policy && turn->answered && context_unproven(context) < context->count;
    if (turn->prompt.len == 0 || (turn->answered && !to_blame)) return;
    if (turn->inputs == 0 && !results) return;
    run_stage(run, context_withdrawal(run->scratch, turn->inputs, results));
}

void ending_wind_down(struct turn_run *run)
{
    if (run->attempt.exchange != NULL) attempt_abort(run);
    calls_abandon(run);
    bool work_remains = run->tools->wind_down(run);
    if (work_remains || run_has_staged(run)) return;

    for (const struct steer *steer = run->turn->steers; steer != NULL; steer = steer->next) {
        run_stage(run, (struct record){
                           .kind = RECORD_STEER_WITHDRAWN,
                           .fields = JOIN(run->scratch, "{\"id\":", quoted(steer->id), "}"),
                       });
    }
    if (state_is_cancelled(&run->driver->scope->state, run->turn)) {
        struct slice fields = slice_of("{\"status\":\"cancelled\",\"cancelled\":true}");
        run_stage(run, result_record(run, fields, NO_SLICE));
    } else {
        withdraw_input(run);
        stage_failed(run, run->turn->failure_kind, run->turn->failure);
    }
}
