/* invariants.h: what holds of the state after every record, and the checks of it.
 *
 * F3. At most one root turn has been taken up.
 * F4. A turn that is still queued has no request, call, wait or failure.
 * F5. A subagent has at most one turn, whose root has been taken up. That turn begins and ends with
 *     `agent.*` records and is never parked. No root begins or ends with them.
 * F6. A turn ends with no open call and no waiting steer, and a root after its subagents' turns.
 * F7. An open call's id is not empty, and is its own. Its records follow the diagram in state.h, so
 *     it cannot start while it waits for approval, and has one result.
 * F8. A call with a parent belongs to an open cell, and only such a call is for a hand. Each call
 * of a cell is open or is among its inputs. A cell ends with none open.
 *
 * The fold calls these in every build, on what a record touches, and each takes constant time. The
 * core's own records keep the invariants, but an edited import or a damaged log may not. So a check
 * never panics: it sets `state->violation`, the fold goes on safely, and the scope fails its users
 * with a `format` error. */
#ifndef CAIRN_STATE_INVARIANTS_H
#define CAIRN_STATE_INVARIANTS_H

#include "state/cells.h"

/* After a record of `kind` has been applied to the turn. */
void invariants_check_turn(struct state *state, const struct turn *turn, enum record_kind kind);

/* Before `agent` is given a turn. */
void invariants_check_agent(struct state *state, const struct agent *agent);

/* Before a record of `kind` ends the turn. */
void invariants_check_ending(struct state *state, const struct turn *turn, enum record_kind kind);

/* After a call has been added. NULL if it was not, because its id is taken. */
void invariants_check_new_call(struct state *state, const struct call *call);

/* Before a later record of `kind` is applied to the call, which is NULL if none is open. */
void invariants_check_call(struct state *state, const struct call *call, enum record_kind kind);

/* Before a record of `kind` is applied to the cell. */
void invariants_check_cell(struct state *state, const struct cell *cell, enum record_kind kind);

#endif
