#include "tools/suspension.h"

#include "tools/host_call.h"
#include "turn/calls.h"

bool suspension_stage_answer(struct turn_run *run, const struct call *call)
{
    if (call->answer.len == 0) return false;
    /* It passes the limits as a tool's own value does. */
    struct host_call *outcome = host_call_new(run->driver->bridge, run->limits, call);
    host_call_finish(outcome,
                     &(struct answer){ANSWER_VALUE, json_parse(run->scratch, call->answer)});
    calls_stage_result(run, call, call->answer_failed ? "failed" : outcome->status,
                       outcome->output);
    host_call_free(outcome);
    return true;
}

bool suspension_step(struct turn_run *run, const struct call *call)
{
    struct driver *driver = run->driver;
    if (suspension_stage_answer(run, call)) return false; /* SU2 */
    if (call->answer_by != 0) {
        uint64_t now = MAX_OF(bridge_wall_clock(driver->bridge), driver->orders.reached);
        if (now >= call->answer_by) {
            calls_stage_refusal(run, call, "failed",
                                slice_of("The call timed out: no answer came before its deadline. "
                                         "What it began may still take effect."));
            return false;
        }
        bridge_due(driver->bridge, driver->bridge->now + (call->answer_by - now));
    }
    driver_note_blocked(driver, (struct turn_wait){WAIT_RESULT, call->answer_by});
    return true;
}

void suspension_abort(struct turn_run *run, const struct call *call)
{
    if (suspension_stage_answer(run, call)) return;
    calls_stage_refusal(run, call, "cancelled",
                        slice_of("The call was cancelled while it waited for its answer. What it "
                                 "began may still take effect."));
}
