#include "state/invariants.h"

/* The first violation stands, since later ones may only follow from it. */
static void require(struct state *state, bool holds, const char *otherwise)
{
    if (!holds && state->violation == NULL) state->violation = otherwise;
}

static void check_kind(struct state *state, const struct turn *turn, enum record_kind kind)
{
    bool is_roots = kind == RECORD_RUNNING || kind == RECORD_PARKED || kind == RECORD_RESULT;
    bool is_agents = kind == RECORD_AGENT_RUNNING || kind == RECORD_AGENT_RESULT;
    require(state, turn->agent != NULL ? !is_roots : !is_agents,
            "a record does not suit its turn"); /* F5 */
}

void invariants_check_turn(struct state *state, const struct turn *turn, enum record_kind kind)
{
    check_kind(state, turn, kind);
    if (turn->agent != NULL || turn->running_at != 0) {
        require(state, state->running == turn->root, "a turn runs out of order"); /* F3, F5 */
    }
    bool has_done_nothing = turn->attempt == 0 && turn->calls == NULL &&
                            turn->parked.reason == WAIT_NONE && turn->failing.kind.len == 0;
    require(state, turn->running_at != 0 || has_done_nothing,
            "a queued turn has done work"); /* F4 */
}

void invariants_check_agent(struct state *state, const struct agent *agent)
{
    require(state, agent->turn == NULL, "a subagent has two turns"); /* F5 */
}

void invariants_check_ending(struct state *state, const struct turn *turn, enum record_kind kind)
{
    check_kind(state, turn, kind);
    require(state, turn->calls == NULL && turn->steers == NULL && turn->open_agent_turns == 0,
            "a turn ends with work still open"); /* F6 */
}

void invariants_check_new_call(struct state *state, const struct call *call)
{
    require(state, call != NULL && call->id.len > 0, "a call has no id of its own"); /* F7 */
    if (call == NULL || call->number != 0) return;
    require(state, call->parent.len == 0 && !call->for_hand, "a call has lost its cell"); /* F8 */
}

static bool may_follow(enum call_state call, enum record_kind kind)
{
    if (kind == RECORD_CALL_RESULT || kind == RECORD_CALL_ANSWERED) return true;
    if (kind == RECORD_CALL_SUSPENDED) return call == CALL_STARTED;
    if (kind == RECORD_APPROVAL_RESOLVED) return call == CALL_ASKING;
    return call == (kind == RECORD_CALL_HELD ? CALL_STARTED : CALL_READY);
}

void invariants_check_call(struct state *state, const struct call *call, enum record_kind kind)
{
    require(state, call != NULL && may_follow(call->state, kind),
            "a call's records are out of order"); /* F7 */
}

void invariants_check_cell(struct state *state, const struct cell *cell, enum record_kind kind)
{
    bool adds_up = cell->open_calls + (cell->input_count - cell->wakings) == cell->call_count;
    require(state, adds_up && (kind != RECORD_CELL_ENDED || cell->open_calls == 0),
            "a cell has lost a call"); /* F8 */
}
