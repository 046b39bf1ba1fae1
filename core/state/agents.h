/* agents.h: the part of the fold that keeps track of subagents. */
#ifndef CAIRN_STATE_AGENTS_H
#define CAIRN_STATE_AGENTS_H

#include "state/state.h"

struct agent *agents_find(const struct state *state, struct slice key);

/* Finds the agent, or adds it. */
struct agent *agents_add(struct state *state, struct slice key, struct agent_origin origin);

void agents_apply(struct state *state, const struct record *record);

/* Call before `turn` ends with `result`. */
void agents_note_result(struct state *state, struct turn *turn, const struct record *result);

void agents_clear(struct state *state);

#endif
