#include "tools/host_call.h"

#include "base/text.h"
#include "model/context/content.h"
#include "tools/call_run.h"
#include "tools/exec.h"
#include "tools/suspension.h"
#include "turn/calls.h"
#include "turn/trace.h"

/* The tool has had its effect, so an output past the limits is shortened and not made a failure. */
static void keep_as_text(struct host_call *host_call)
{
    struct slice json = host_call->output;
    size_t limit =
        as_size(MIN_OF(host_call->limits->result_bytes, host_call->limits->tool_output_bytes));
    struct buffer clipped = buffer_on_heap(&host_call->bridge->heap);
    PUT(&clipped, "\"");
    if (slice_starts_with(json, "\"")) {
        text_put_clipped(&clipped, json_inside(json), limit);
    } else {
        text_put_json_clipped(&clipped, json, limit);
    }
    PUT(&clipped, "\"");
    arena_free(&host_call->arena);
    host_call->output = buffer_hand_over(&clipped, &host_call->arena);
}

/* A script would compute with the shortened text as if it were the value. */
static void withhold(struct host_call *host_call, const char *limit)
{
    arena_free(&host_call->arena);
    host_call->status = "failed";
    host_call->output =
        JOIN(&host_call->arena, "\"the tool ran, but its result passes limits.", limit, "\"");
}

void host_call_finish(struct host_call *host_call, const struct answer *answer)
{
    struct arena *scratch = &host_call->bridge->scratch;
    bool too_deep = false;
    host_call->status = "failed";
    if (answer->kind == ANSWER_VALUE) {
        if (!content_reports_error(answer->value)) host_call->status = "completed";
        too_deep = !json_nests_within(scratch, answer->value, as_size(host_call->limits->nesting));
        host_call->output = JOIN(&host_call->arena, answer->value);
    } else if (answer->kind == ANSWER_DATA) {
        host_call->status = "completed";
        too_deep = answer->depth > host_call->limits->nesting;
        host_call->output = arena_keep(&host_call->arena, answer->bytes);
    } else if (answer->kind == ANSWER_ERROR) {
        /* The tool ran, and only its value is lost. The model hears that it completed, so that it
         * does not call it again. A cell needs the value, so for it the call fails. */
        if (json_get_true(answer->value, "ran") && !host_call->is_for_cell)
            host_call->status = "completed";
        if (json_get_is(answer->value, "kind", "unknown")) host_call->status = "unknown";
        host_call->output = JOIN(&host_call->arena, quoted(answer->bytes));
    } else {
        host_call->status = "completed";
        host_call->output = JOIN(&host_call->arena, quoted(text_repaired(scratch, answer->bytes)));
    }
    if (!too_deep && host_call->output.len <= host_call->limits->result_bytes) return;
    if (host_call->is_for_cell && answer->kind != ANSWER_ERROR) {
        withhold(host_call, too_deep ? "nesting" : "result_bytes");
    } else {
        keep_as_text(host_call);
    }
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct host_call *host_call = CONTAINER_OF(wait, struct host_call, wait);
    bool is_error = answer->kind == ANSWER_ERROR;
    if (is_error && json_get_is(answer->value, "kind", "suspended")) {
        uint64_t timeout_ms = json_get_number(answer->value, "timeout_ms");
        host_call->suspends = true;
        if (timeout_ms != 0)
            host_call->answer_by = bridge_wall_clock(host_call->bridge) + timeout_ms;
    } else {
        host_call_finish(host_call, answer);
    }
}

static void recalled(struct host_wait *wait, const struct answer *answer)
{
    struct host_call *host_call = CONTAINER_OF(wait, struct host_call, wait);
    if (answer->kind == ANSWER_ERROR && json_get_is(answer->value, "kind", "missing")) {
        host_call->is_lost = true;
        host_call_abort(host_call, "unknown", slice_of(UNKNOWN_OUTCOME));
    } else {
        answered(wait, answer);
    }
}

struct host_call *host_call_new(struct bridge *bridge, const struct limits *limits,
                                const struct call *call)
{
    struct host_call *host_call = HEAP_NEW(&bridge->heap, struct host_call);
    *host_call = (struct host_call){
        .bridge = bridge,
        .limits = limits,
        .wait = {.answered = answered, .takes_data = true},
        .deadline = bridge->now + limits->tool_ms,
        .is_for_cell = call->parent.len > 0,
        .arena.heap = &bridge->heap,
    };
    return host_call;
}

static struct host_call *start(const struct turn_run *run, const struct call *call)
{
    struct bridge *bridge = run->driver->bridge;
    const struct limits *limits = run->limits;
    struct host_call *host_call = host_call_new(bridge, limits, call);
    struct buffer request = buffer_in(&bridge->scratch);
    PUT(&request, "{\"op\":\"tool_call\",\"name\":", quoted(call->tool),
        ",\"call_id\":", quoted(call->id), ",\"session\":\"", run->conversation->id,
        "\",\"batch\":", call->made_at, ",\"timeout_ms\":", limits->tool_ms,
        ",\"input\":", call_final_input(call));
    if (call->approved) PUT(&request, ",\"approved_by\":", quoted(call->approved_by));
    if (host_call->is_for_cell) PUT(&request, ",\"parent\":", quoted(call->parent));
    if (!slice_equals(call_final_input(call), call->input)) {
        PUT(&request, ",\"unchecked_input\":", call->input);
    }
    PUT(&request, trace_describe(run->scratch, run, call), "}");
    bridge_dispatch(bridge, &host_call->wait, buffer_slice(&request), NO_SLICE);
    return host_call;
}

/* Asks the host for the outcome of a call that an earlier instance of its own began. */
static struct host_call *recall(struct bridge *bridge, const struct limits *limits,
                                const struct call *call)
{
    struct host_call *host_call = host_call_new(bridge, limits, call);
    host_call->wait.answered = recalled;
    bridge_dispatch(
        bridge, &host_call->wait,
        JOIN(&bridge->scratch, "{\"op\":\"tool_recall\",\"call_id\":", quoted(call->id), "}"),
        NO_SLICE);
    return host_call;
}

/* Checks the deadline, and says whether there is an outcome. */
static bool has_ended(struct host_call *host_call)
{
    if (host_call->status == NULL && bridge_due(host_call->bridge, host_call->deadline)) {
        host_call_abort(host_call, "failed",
                        JOIN(&host_call->bridge->scratch, "The call timed out after ",
                             host_call->limits->tool_ms,
                             " ms and was stopped. It may have taken effect."));
    }
    return host_call->status != NULL;
}

/* NULL if the call may not run now. What becomes of it instead may have been staged. */
static struct host_call *begin(struct turn_run *run, const struct call *call)
{
    struct driver *driver = run->driver;
    const struct tool *tool = config_find_tool(driver->config, call->tool);
    bool is_replay = calls_was_started_before(run, call);
    bool may_repeat = call->replay_safe && tool != NULL && tool->replay_safe &&
                      (call->approved || !tool->approval);
    if (is_replay && !may_repeat) { /* K2 */
        if (driver->orders.host_keeps_results) return recall(driver->bridge, run->limits, call);
        if (!suspension_stage_answer(run, call)) /* SU1 */
            calls_stage_refusal(run, call, "unknown", slice_of(UNKNOWN_OUTCOME));
    } else if (is_replay && tool->check && (call->checked.len == 0 || run->turn->root->imported)) {
        calls_stage_held(run, call); /* No check of this host's has seen it. */
    } else if (driver->orders.closing) {
        /* It never began, so the next instance need not doubt it. */
        if (!is_replay) calls_stage_held(run, call);
    } else if (!is_replay || !exec_holds_back(run, call)) {
        return start(run, call); /* K1 */
    }
    return NULL;
}

bool host_call_step(struct turn_run *run, const struct call *call)
{
    struct call_run *call_run = call_run_get(run->driver, call);
    if (call_run->host_call == NULL) call_run->host_call = begin(run, call);
    struct host_call *host_call = call_run->host_call;
    if (host_call == NULL) return false;
    bool is_running = !host_call->suspends && !has_ended(host_call);
    progress_step(run, call, !is_running);
    if (is_running) {
        driver_note_busy(run->driver);
    } else if (host_call->suspends) {
        calls_stage_suspended(run, call, call_final_input(call), host_call->answer_by);
    } else if (!host_call->is_lost || !suspension_stage_answer(run, call)) {
        calls_stage_result(run, call, host_call->status, host_call->output);
    }
    return is_running;
}

void host_call_abort(struct host_call *host_call, const char *status, struct slice reason)
{
    if (host_call->status != NULL) return;
    bridge_cancel(host_call->bridge, &host_call->wait);
    host_call->status = status;
    host_call->output = JOIN(&host_call->arena, quoted(reason));
}

void host_call_free(struct host_call *host_call)
{
    if (host_call == NULL) return;
    bridge_cancel(host_call->bridge, &host_call->wait);
    arena_free(&host_call->arena);
    heap_free(&host_call->bridge->heap, host_call);
}
