#include "state/view.h"

#include "journal/event.h"

static void put_queued(struct buffer *out, uint64_t first_seq, struct slice metadata)
{
    PUT(out, ",\"first_seq\":", first_seq,
        ",\"metadata\":", metadata.len > 0 ? metadata : slice_of("null"));
}

static void put_approvals(struct buffer *out, const struct turn *turn)
{
    for (const struct call *call = turn->calls; call != NULL; call = call->next) {
        if (call->state != CALL_ASKING) continue;
        buffer_comma(out);
        PUT(out, "{\"call_id\":", quoted(call->id), ",\"tool\":", quoted(call->tool),
            ",\"input\":", call_final_input(call));
        if (turn->agent != NULL) PUT(out, ",\"agent\":", quoted(turn->conversation));
        PUT(out, "}");
    }
}

void view_put_unfinished(struct buffer *out, const struct turn *turn)
{
    PUT(out, "{\"report\":{\"request_id\":\"", turn->request_id, "\",\"status\":\"",
        turn->running_at != 0 ? "running" : "queued", "\"");
    if (turn->retry.fields.len > 2) PUT(out, ",", json_inside(turn->retry.fields));
    PUT(out, "}");
    put_queued(out, turn->first_seq, turn->metadata);
    if (turn->owner.len > 0) PUT(out, ",\"owner\":", quoted(turn->owner));
    if (turn->claimed) PUT(out, ",\"claimed\":true");
    if (turn->imported) PUT(out, ",\"imported\":true");
    PUT(out, ",\"last_seq\":null,\"cancel_requested\":", turn->cancel_requested,
        ",\"approvals\":[");
    for (const struct turn *member = turn; member != NULL; member = member->next) {
        if (member->root == turn && !turn->cancel_requested) put_approvals(out, member);
    }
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
