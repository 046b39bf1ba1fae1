#include "state/open_calls.h"

#include "base/text.h"
#include "state/invariants.h"

enum { SHOWN_EDIT_BYTES = 16384 };

struct call *turn_find_call(const struct turn *turn, struct slice call_id)
{
    struct call *call = turn->calls;
    while (call != NULL && !slice_equals(call->id, call_id)) call = call->next;
    return call;
}

struct turn *state_find_caller(const struct state *state, struct slice call_id)
{
    struct turn *turn = state->turns;
    while (turn != NULL && turn_find_call(turn, call_id) == NULL) turn = turn->next;
    return turn;
}

static void remove_call(struct turn *turn, struct call *call)
{
    struct call **link = &turn->calls;
    while (*link != call) link = &(*link)->next;
    *link = call->next;
    struct arena arena = call->arena;
    arena_free(&arena);
}

struct record call_record(struct arena *arena, const struct call *call)
{
    return record_write_call(arena, &(struct call_record){.call_id = call->id,
                                                          .tool = call->tool,
                                                          .parent = call->parent,
                                                          .answers = call->answers,
                                                          .hand = call->for_hand,
                                                          .input = call->input});
}

static void add_call(struct state *state, struct turn *turn, const struct record *record)
{
    struct call_record made = record_read_call(state->scratch, record);
    struct call **link = &turn->calls;
    while (*link != NULL && !slice_equals((*link)->id, made.call_id)) link = &(*link)->next;
    if (*link != NULL) {
        invariants_check_new_call(state, NULL);
        return;
    }

    struct arena arena = {.heap = turn->arena.heap};
    struct call *call = *link = ARENA_NEW(&arena, struct call);
    call->arena = arena;
    call->id = arena_keep(&call->arena, made.call_id);
    call->tool = arena_keep(&call->arena, made.tool);
    call->parent = arena_keep(&call->arena, made.parent);
    call->input = arena_keep(&call->arena, made.input);
    call->answers = arena_keep(&call->arena, made.answers);
    call->state = CALL_READY;
    call->made_at = record->position;
    call->time = record->time;
    call->for_hand = made.hand;
    cells_note_call(turn, call);
    invariants_check_new_call(state, call);
}

/* The open call that `record` names, or NULL. */
static struct call *call_for(struct state *state, const struct turn *turn,
                             const struct record *record, struct slice id)
{
    struct call *call = turn_find_call(turn, id);
    invariants_check_call(state, call, record->kind);
    return call;
}

static void keep_checked(struct call *call, struct slice input)
{
    call->checked = input.len > 0 ? arena_keep(&call->arena, input) : call->input;
}

static void apply_requested(struct state *state, struct turn *turn, const struct record *record)
{
    struct approval_requested_record requested =
        record_read_approval_requested(state->scratch, record);
    struct call *call = call_for(state, turn, record, requested.call_id);
    if (call == NULL) return;
    call->state = CALL_ASKING;
    call->edit_error = arena_keep(&call->arena, requested.error);
    if (requested.error.len > 0 && call->unedited.input.len > 0) {
        call->input = call->unedited.input;
        call->is_edited = call->unedited.is_edited;
        call->approved = false;
    }
    call->unedited.input = NO_SLICE;
    call->checked = NO_SLICE;
    if (requested.checked) keep_checked(call, requested.input);
}

static void apply_resolved(struct state *state, struct turn *turn, const struct record *record)
{
    struct approval_resolved_record resolved =
        record_read_approval_resolved(state->scratch, record);
    struct call *call = call_for(state, turn, record, resolved.call_id);
    if (call == NULL) return;
    call->state = resolved.approved ? CALL_READY : CALL_DENIED;
    /* Nobody here gave an imported approval, so a call that has yet to run asks again. */
    call->approved = resolved.approved && !resolved.imported;
    call->approved_by = arena_keep(&call->arena, resolved.by);
    call->denial = arena_keep(&call->arena, resolved.reason);
    turn->root->woken = true;
    call->edit_error = NO_SLICE;
    if (resolved.input.len == 0) return;
    call->unedited.input = call->input;
    call->unedited.checked = call->checked;
    call->unedited.is_edited = call->is_edited;
    call->input = arena_keep(&call->arena, resolved.input);
    call->checked = NO_SLICE;
    call->is_edited = true;
}

static void apply_suspended(struct state *state, struct turn *turn, const struct record *record)
{
    struct call_suspended_record suspended = record_read_call_suspended(state->scratch, record);
    struct call *call = call_for(state, turn, record, suspended.call_id);
    if (call == NULL) return;
    call->state = CALL_SUSPENDED;
    call->answer_by = suspended.deadline;
    turn->root->recoveries = 0;
}

static void apply_answered(struct state *state, struct turn *turn, const struct record *record)
{
    struct call_answered_record answered = record_read_call_answered(state->scratch, record);
    struct call *call = call_for(state, turn, record, answered.call_id);
    if (call == NULL) return;
    call->answer = arena_keep(&call->arena, answered.output);
    call->answer_failed = answered.failed;
    turn->root->woken = true;
}

static void apply_started(struct state *state, struct turn *turn, const struct record *record)
{
    struct call_started_record started = record_read_call_started(state->scratch, record);
    struct call *call = call_for(state, turn, record, started.call_id);
    if (call == NULL) return;
    call->state = CALL_STARTED;
    call->unedited.input = NO_SLICE;
    call->started_at = record->position;
    call->replay_safe = started.safe;
    call->runtime_id = arena_keep(&call->arena, started.runtime);
    call->deadline = started.deadline;
    if (started.checked) keep_checked(call, started.input);
}

static void apply_held(struct state *state, struct turn *turn, const struct record *record)
{
    struct call *call =
        call_for(state, turn, record, record_read_call_held(state->scratch, record).call_id);
    if (call != NULL) call->state = CALL_READY;
}

struct slice call_describe_edit(struct arena *arena, const struct call *call)
{
    struct buffer text = buffer_in(arena);
    PUT(&text, "[The person who approved the call of ", escaped(call->tool),
        " changed its input to ");
    text_put_json_clipped(&text, call_final_input(call), SHOWN_EDIT_BYTES);
    PUT(&text, "]");
    return buffer_slice(&text);
}

static void apply_result(struct state *state, struct turn *turn, const struct record *record)
{
    struct call_result_record result = record_read_call_result(state->scratch, record);
    struct call *call = call_for(state, turn, record, result.call_id);
    if (call == NULL) return;
    cells_note_result(turn, call, record->time, &result);
    /* A crash leaves an unknown outcome behind, so that is neither progress nor a repeat. */
    bool is_known = !slice_is(result.status, "unknown");
    if (is_known) turn->root->recoveries = 0;
    if (is_known && call->parent.len == 0) {
        repeats_note(&turn->repeats, turn->replies.count, call->tool, call->input, result.output,
                     !slice_is(result.status, "completed"));
    }
    if (call->is_edited && call->parent.len > 0) {
        turn->edits = JOIN(&turn->arena, turn->edits, call_describe_edit(state->scratch, call));
    }
    remove_call(turn, call);
}

void open_calls_apply(struct state *state, struct turn *turn, const struct record *record)
{
    switch (record->kind) {
    case RECORD_CALL:
        add_call(state, turn, record);
        break;
    case RECORD_APPROVAL_REQUESTED:
        apply_requested(state, turn, record);
        break;
    case RECORD_APPROVAL_RESOLVED:
        apply_resolved(state, turn, record);
        break;
    case RECORD_CALL_STARTED:
        apply_started(state, turn, record);
        break;
    case RECORD_CALL_HELD:
        apply_held(state, turn, record);
        break;
    case RECORD_CALL_SUSPENDED:
        apply_suspended(state, turn, record);
        break;
    case RECORD_CALL_ANSWERED:
        apply_answered(state, turn, record);
        break;
    default:
        apply_result(state, turn, record);
        break;
    }
}

void open_calls_clear(struct turn *turn)
{
    while (turn->calls != NULL) remove_call(turn, turn->calls);
}
