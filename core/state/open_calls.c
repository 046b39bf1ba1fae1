#include "state/open_calls.h"

#include "state/cells.h"

struct call *turn_find_call(const struct turn *turn, struct slice call_id)
{
    struct call *call = turn->calls;
    while (call != NULL && !slice_equals(call->id, call_id)) call = call->next;
    return call;
}

static void remove_call(struct turn *turn, struct call *call)
{
    struct call **link = &turn->calls;
    while (*link != call) link = &(*link)->next;
    *link = call->next;
    struct arena arena = call->arena;
    arena_free(&arena);
}

static void add_call(struct turn *turn, const struct record *record, yyjson_val *fields,
                     yyjson_val *notes)
{
    struct arena arena = {.heap = turn->arena.heap};
    struct call *call = ARENA_NEW(&arena, struct call);
    call->arena = arena;
    call->id = arena_keep(&call->arena, json_get_string(fields, "call_id"));
    call->tool = arena_keep(&call->arena, json_get_string(fields, "tool"));
    call->parent = arena_keep(&call->arena, json_get_string(fields, "parent"));
    call->input = arena_keep(&call->arena, record->payload);
    yyjson_val *answers = json_get(notes, "answers");
    if (answers != NULL) call->answers = JOIN(&call->arena, answers);
    call->state = CALL_READY;
    call->made_at = record->position;
    call->time = record->time;
    call->for_hand = json_get_true(notes, "hand");
    cells_note_call(turn, call);

    struct call **link = &turn->calls;
    while (*link != NULL) link = &(*link)->next;
    *link = call;
}

void open_calls_apply(struct turn *turn, const struct record *record, yyjson_val *fields,
                      yyjson_val *notes)
{
    struct call *call = turn_find_call(turn, json_get_string(fields, "call_id"));
    /* Only an edited import repeats an open id, and no record could ever end the second. */
    if (call == NULL && record->kind == RECORD_CALL) add_call(turn, record, fields, notes);
    if (call == NULL || record->kind == RECORD_CALL) return;

    if (json_get_true(notes, "checked")) {
        call->checked =
            record->payload.len > 0 ? arena_keep(&call->arena, record->payload) : call->input;
    }
    if (record->kind == RECORD_CALL_STARTED) {
        call->state = CALL_STARTED;
        call->started_at = record->position;
        if (call->for_hand) call->started_notes = arena_keep(&call->arena, record->notes);
        call->replay_safe = json_get_true(notes, "safe");
    } else if (record->kind == RECORD_CALL_HELD) {
        call->state = CALL_READY;
    } else if (record->kind == RECORD_APPROVAL_REQUESTED) {
        call->state = CALL_ASKING;
        if (!json_get_true(notes, "checked")) call->checked = NO_SLICE;
    } else if (record->kind == RECORD_APPROVAL_RESOLVED) {
        bool approved = json_get_true(fields, "approved");
        call->state = approved ? CALL_READY : CALL_DENIED;
        /* Nobody here gave an imported approval, so a call that has yet to run asks again. */
        call->approved = approved && !json_get_true(notes, "imported");
        call->denial = arena_keep(&call->arena, json_get_string(fields, "reason"));
        turn->root->woken = true;
    } else {
        struct slice status = json_get_string(fields, "status");
        cells_note_result(turn, call, record, status);
        /* An unknown outcome is what a crash leaves behind, not a step in any direction. */
        bool is_known = !slice_is(status, "unknown");
        if (is_known) turn->root->recoveries = 0;
        if (is_known && call->parent.len == 0) {
            repeats_note(&turn->repeats, turn->steps, call->tool, call->input, record->payload,
                         !slice_is(status, "completed"));
        }
        remove_call(turn, call);
    }
}

void open_calls_clear(struct turn *turn)
{
    while (turn->calls != NULL) remove_call(turn, turn->calls);
}
