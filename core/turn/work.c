#include "turn/work.h"

#include "base/text.h"
#include "model/context/content.h"

/* The tool has had its effect, so an output past the limits is shortened and not made a failure. */
static void keep_as_text(struct work *work)
{
    struct slice json = buffer_slice(&work->output);
    struct slice text = slice_starts_with(json, "\"") ? json_inside(json)
                                                      : JOIN(&work->bridge->scratch, escaped(json));
    struct buffer clipped = buffer_on_heap(&work->bridge->heap);
    PUT(&clipped, "\"");
    text_put_clipped(&clipped, text,
                     as_size(MIN_OF(work->limits->result_bytes, work->limits->tool_output_bytes)));
    PUT(&clipped, "\"");
    buffer_free(&work->output);
    work->output = clipped;
}

/* A script would compute with the shortened text as if it were the value. */
static void withhold(struct work *work, const char *limit)
{
    buffer_free(&work->output);
    work->status = "failed";
    PUT(&work->output, "\"the tool ran, but its result passes limits.", limit, "\"");
}

void work_finish(struct work *work, const struct answer *answer)
{
    struct arena *scratch = &work->bridge->scratch;
    bool too_deep = false;
    work->status = "failed";
    if (answer->kind == ANSWER_VALUE) {
        if (!content_reports_error(answer->value)) work->status = "completed";
        too_deep = !json_nests_within(scratch, answer->value, as_size(work->limits->nesting));
        PUT(&work->output, answer->value);
    } else if (answer->kind == ANSWER_ERROR) {
        /* Only its value is lost. A model must not try again, and a script has no value to use. */
        if (json_get_true(answer->value, "ran") && !work->is_for_cell) work->status = "completed";
        if (json_get_is(answer->value, "kind", "unknown")) work->status = "unknown";
        PUT(&work->output, quoted(answer->bytes));
    } else {
        work->status = "completed";
        PUT(&work->output, quoted(text_repaired(scratch, answer->bytes)));
    }
    if (!too_deep && work->output.len <= work->limits->result_bytes) return;
    if (work->is_for_cell && answer->kind != ANSWER_ERROR) {
        withhold(work, too_deep ? "nesting" : "result_bytes");
    } else {
        keep_as_text(work);
    }
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    work_finish(CONTAINER_OF(wait, struct work, wait), answer);
}

static void recalled(struct host_wait *wait, const struct answer *answer)
{
    struct work *work = CONTAINER_OF(wait, struct work, wait);
    if (answer->kind == ANSWER_ERROR && json_get_is(answer->value, "kind", "missing")) {
        work_abort(work, "unknown", slice_of(UNKNOWN_OUTCOME));
    } else {
        work_finish(work, answer);
    }
}

struct work *work_new(struct bridge *bridge, const struct limits *limits, const struct call *call)
{
    struct work *work = HEAP_NEW(&bridge->heap, struct work);
    *work = (struct work){
        .bridge = bridge,
        .limits = limits,
        .wait.answered = answered,
        .deadline = bridge->now + limits->tool_ms,
        .is_for_cell = call->parent.len > 0,
        .output = buffer_on_heap(&bridge->heap),
    };
    return work;
}

struct work *work_start(struct bridge *bridge, const struct limits *limits, const struct call *call,
                        struct slice session_id)
{
    struct work *work = work_new(bridge, limits, call);
    struct buffer request = buffer_in(&bridge->scratch);
    PUT(&request, "{\"op\":\"tool_call\",\"name\":", quoted(call->tool),
        ",\"call_id\":", quoted(call->id), ",\"session\":\"", session_id,
        "\",\"batch\":", call->made_at, ",\"timeout_ms\":", limits->tool_ms,
        ",\"input\":", call_final_input(call));
    if (work->is_for_cell) PUT(&request, ",\"parent\":", quoted(call->parent));
    if (!slice_equals(call_final_input(call), call->input)) {
        PUT(&request, ",\"unchecked_input\":", call->input);
    }
    PUT(&request, "}");
    bridge_dispatch(bridge, &work->wait, buffer_slice(&request), NO_SLICE);
    return work;
}

struct work *work_recall(struct bridge *bridge, const struct limits *limits,
                         const struct call *call)
{
    struct work *work = work_new(bridge, limits, call);
    work->wait.answered = recalled;
    bridge_dispatch(
        bridge, &work->wait,
        JOIN(&bridge->scratch, "{\"op\":\"tool_recall\",\"call_id\":", quoted(call->id), "}"),
        NO_SLICE);
    return work;
}

bool work_poll(struct work *work)
{
    if (work->status == NULL && bridge_due(work->bridge, work->deadline)) {
        work_abort(work, "failed",
                   JOIN(&work->bridge->scratch, "The call timed out after ", work->limits->tool_ms,
                        " ms and was stopped. It may have taken effect."));
    }
    return work->status != NULL;
}

void work_abort(struct work *work, const char *status, struct slice reason)
{
    if (work->status != NULL) return;
    bridge_cancel(work->bridge, &work->wait);
    work->status = status;
    PUT(&work->output, quoted(reason));
}

void work_free(struct work *work)
{
    if (work == NULL) return;
    bridge_cancel(work->bridge, &work->wait);
    buffer_free(&work->output);
    heap_free(&work->bridge->heap, work);
}
