/* attempts.h: the part of the fold that follows a turn's model requests. Only state.c uses it. */
#ifndef CAIRN_STATE_ATTEMPTS_H
#define CAIRN_STATE_ATTEMPTS_H

#include "state/state.h"

/* Takes a delta, a retraction, `retrying`, `model.switched` or `usage`. */
void attempts_apply(struct arena *scratch, struct turn *turn, const struct record *record);

#endif
