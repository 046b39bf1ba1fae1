/* view.h: a turn as commands report it: `{report, first_seq, last_seq, ...}`. */
#ifndef CAIRN_STATE_VIEW_H
#define CAIRN_STATE_VIEW_H

#include "state/state.h"

void view_put_unfinished(struct buffer *out, const struct turn *turn);

/* An open call of `turn`. */
void view_put_call(struct buffer *out, const struct turn *turn, const struct call *call);

/* What a host needs to decide whether to drive `turn`, which may be NULL. */
void view_put_next(struct buffer *out, const struct state *state, const struct turn *turn);

/* `first_seq` and `metadata` come from the turn's `queued` record. */
void view_put_finished(struct buffer *out, struct arena *scratch, uint64_t first_seq,
                       struct slice metadata, const struct record *result);

#endif
