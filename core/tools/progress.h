/* progress.h: what a running call says of itself. As with deltas, news after a quiet spell goes at
 * once. Of what follows within `event_coalesce_ms` the latest stands, and it goes before the
 * result. */
#ifndef CAIRN_TOOLS_PROGRESS_H
#define CAIRN_TOOLS_PROGRESS_H

#include "turn/run.h"

/* Start one as all zero. */
struct call_progress {
    struct buffer data; /* JSON that is not in the log yet, or empty. */
    uint64_t next_at;   /* Monotonic. */
};

/* False if this driver is not running that call. */
bool progress_take(struct driver *driver, struct slice call_id, struct slice data);

/* Stages the call's news if it is due, or if `is_last`. */
void progress_step(struct turn_run *run, const struct call *call, bool is_last);

/* Takes a committed `tool.progress`. */
void progress_observe(struct driver *driver, const struct record *record);

#endif
