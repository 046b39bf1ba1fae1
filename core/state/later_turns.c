#include "state/later_turns.h"

struct listed_turn {
    uint64_t position;
    uint64_t at;
    struct slice request_id, owner; /* Escaped. */
};

static struct listed_turn take_listed(struct slice *rest)
{
    struct listed_turn turn = {.owner = slice_split(rest, '\n')};
    slice_to_number(slice_split(&turn.owner, '\t'), &turn.position);
    slice_to_number(slice_split(&turn.owner, '\t'), &turn.at);
    turn.request_id = slice_split(&turn.owner, '\t');
    return turn;
}

static struct listed_turn drop_first(struct buffer *list, struct arena *scratch)
{
    struct slice rest = buffer_slice(list);
    struct slice line = arena_keep(scratch, slice_split(&rest, '\n'));
    if (rest.len > 0) memmove(list->ptr, rest.ptr, rest.len);
    list->len = rest.len;
    return take_listed(&line);
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct scope *scope = CONTAINER_OF(scan, struct scope, scan);
    struct state *state = &scope->state;
    struct listed_turn listed = drop_first(&scope->later_turns, state->scratch);
    for (size_t i = 0; i < commit->record_count; i++) {
        const struct record *record = &commit->records[i];
        if (record->kind == RECORD_QUEUED && slice_equals(record->request_id, listed.request_id))
            state_apply(state, record);
    }
    struct turn *turn = state_find_turn(state, listed.request_id, NO_SLICE);
    if (turn == NULL || turn->at == 0 || turn->at != listed.at) {
        state->violation = "the index has a turn for later that the log has not";
        return false;
    }
    struct slice owner =
        json_string(json_parse(state->scratch, JOIN(state->scratch, "\"", listed.owner, "\"")));
    turn->claimed = !slice_equals(owner, turn->owner);
    turn->owner = arena_keep(&turn->arena, owner);
    return false;
}

bool later_turns_aim(struct scope *scope, struct scan *scan)
{
    for (; scope->later_turns.len > 0; drop_first(&scope->later_turns, scope->state.scratch)) {
        struct slice list = buffer_slice(&scope->later_turns);
        uint64_t position = take_listed(&list).position;
        if (position >= scope->position) continue; /* The main scan comes to it. */
        scan->from = scan->reaches = position;
        scan->page_rows = 1;
        scan->lookups = NO_SLICE;
        scan->found = commit_found;
        return true;
    }
    return false;
}

static bool joins_before(const struct turn *a, const struct turn *b)
{
    return a->at != b->at ? a->at < b->at : a->first_seq < b->first_seq;
}

bool later_turns_stage_due(struct scope *scope, uint64_t reached)
{
    const struct turn *due = state_next_later_turn(&scope->state);
    if (due == NULL) return false;
    uint64_t now = MAX_OF(reached, bridge_wall_clock(scope->store->bridge));
    while (due != NULL && due->at <= now) {
        scope_stage(scope, &(struct record){.kind = RECORD_DUE, .request_id = due->request_id});
        const struct turn *last = due;
        due = NULL;
        for (const struct turn *turn = scope->state.turns; turn != NULL; turn = turn->next) {
            if (joins_before(last, turn) && (due == NULL || joins_before(turn, due))) due = turn;
        }
    }
    return scope_has_staged(scope);
}
