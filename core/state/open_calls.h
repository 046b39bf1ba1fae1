/* open_calls.h: the part of the fold that keeps a turn's calls until they have a result. */
#ifndef CAIRN_STATE_OPEN_CALLS_H
#define CAIRN_STATE_OPEN_CALLS_H

#include "state/state.h"

/* Takes a `tool.*` or `approval.*` record. */
void open_calls_apply(struct state *state, struct turn *turn, const struct record *record);

void open_calls_clear(struct turn *turn);

#endif
