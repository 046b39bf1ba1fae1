#include "state/view.h"

#include "journal/event.h"

static void put_queued(struct buffer *out, uint64_t first_seq, struct slice metadata)
{
    PUT(out, ",\"first_seq\":", first_seq,
        ",\"metadata\":", metadata.len > 0 ? metadata : slice_of("null"));
}

void view_put_call(struct buffer *out, const struct turn *turn, const struct call *call)
{
    PUT(out, "{\"call_id\":", quoted(call->id), ",\"tool\":", quoted(call->tool),
        ",\"input\":", call_final_input(call));
    if (call->edit_error.len > 0) PUT(out, ",\"error\":", quoted(call->edit_error));
    if (call->answer_by != 0) PUT(out, ",\"deadline\":", call->answer_by);
    if (turn->agent != NULL) PUT(out, ",\"agent\":", quoted(turn->conversation));
    PUT(out, "}");
}

/* Appends the calls of the root's tree that await an answer in that state. Returns how many. */
static size_t put_waiting(struct buffer *out, const struct turn *root, enum call_state state)
{
    size_t count = 0;
    for (const struct turn *turn = root; turn != NULL && !root->cancel_requested;
         turn = turn->next) {
        if (turn->root != root) continue;
        for (const struct call *call = turn->calls; call != NULL; call = call->next) {
            if (call->state != state || !call_awaits_answer(call)) continue;
            if (count++ > 0) PUT(out, ",");
            view_put_call(out, turn, call);
        }
    }
    return count;
}

void view_put_unfinished(struct buffer *out, const struct turn *turn)
{
    PUT(out, "{\"report\":{\"request_id\":\"", turn->request_id, "\",\"status\":\"",
        turn->running_at != 0 ? "running" : "queued", "\"");
    if (turn->retry.fields.len > 2) PUT(out, ",", json_inside(turn->retry.fields));
    PUT(out, "}");
    put_queued(out, turn->first_seq, turn->metadata);
    if (turn->owner.len > 0) PUT(out, ",\"owner\":", quoted(turn->owner));
    if (turn->at != 0) PUT(out, ",\"at\":", turn->at);
    if (turn->claimed) PUT(out, ",\"claimed\":true");
    if (turn->imported) PUT(out, ",\"imported\":true");
    PUT(out, ",\"last_seq\":null,\"cancel_requested\":", turn->cancel_requested,
        ",\"approvals\":[");
    put_waiting(out, turn, CALL_ASKING);
    size_t without_suspended = out->len;
    PUT(out, "],\"suspended\":[");
    if (put_waiting(out, turn, CALL_SUSPENDED) == 0) out->len = without_suspended;
    PUT(out, "]}");
}

void view_put_next(struct buffer *out, const struct state *state, const struct turn *turn)
{
    if (turn == NULL) {
        PUT(out, "null");
        return;
    }
    bool is_due = turn->running_at == 0 || (turn->parked.reason != WAIT_NONE && turn->woken);
    PUT(out, "{\"request_id\":\"", turn->request_id, "\",\"due\":", is_due);
    if (turn->owner.len > 0) PUT(out, ",\"owner\":", quoted(turn->owner));
    PUT(out, ",\"tools\":[");
    for (const struct turn *member = state->turns; member != NULL; member = member->next) {
        if (member->root != turn || turn->cancel_requested) continue;
        for (const struct call *call = member->calls; call != NULL; call = call->next) {
            /* The core's own tools never leave READY. */
            if (call->for_hand || (call->state == CALL_READY && !call->approved)) continue;
            buffer_comma(out);
            PUT(out, quoted(call->tool));
        }
    }
    PUT(out, "]}");
}

void view_put_finished(struct buffer *out, struct arena *scratch, uint64_t first_seq,
                       struct slice metadata, const struct record *result)
{
    bool cancelled = record_read_result(scratch, result).status == STATUS_CANCELLED;
    PUT(out, "{\"report\":{\"request_id\":\"", result->request_id, "\"");
    event_put_members(out, result);
    PUT(out, "}");
    put_queued(out, first_seq, metadata);
    PUT(out, ",\"last_seq\":", result->seq, ",\"cancel_requested\":", cancelled,
        ",\"approvals\":[]}");
}
