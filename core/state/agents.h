/* agents.h: the part of the fold that keeps track of subagents. */
#ifndef CAIRN_STATE_AGENTS_H
#define CAIRN_STATE_AGENTS_H

#include "state/state.h"

struct agent *agents_find(const struct state *state, struct slice key);

/* Finds the agent, or adds it. */
struct agent *agents_add(struct state *state, struct slice key, struct agent_origin origin);

void agents_apply(struct state *state, const struct record *record);

/* Call before `turn` ends with the result in `record`. */
void agents_note_result(struct state *state, struct turn *turn, const struct record *record);

void agents_clear(struct state *state);

#endif
