/* call_run.h: what this instance has under way for an open call. `struct call` is what the log says
 * of it. A call_run ends with the call's result, or with the run of its turn. */
#ifndef CAIRN_TOOLS_CALL_RUN_H
#define CAIRN_TOOLS_CALL_RUN_H

#include "tools/progress.h"

struct call_run {
    struct pointer_entry by_call;
    bool is_valid; /* Its input has passed the schema, so later steps need not look again. */
    struct check *check;
    struct host_call *host_call;
    struct call_progress progress;
};

/* NULL if there is none. */
struct call_run *call_run_find(const struct driver *driver, const struct call *call);

/* Adds one if there is none. The call is committed. */
struct call_run *call_run_get(struct driver *driver, const struct call *call);

/* Aborts and frees the call's, if it has one. */
void call_run_drop(struct driver *driver, const struct call *call);

#endif
