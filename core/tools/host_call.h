/* host_call.h: a call that the host runs, and its outcome until that is committed. */
#ifndef CAIRN_TOOLS_HOST_CALL_H
#define CAIRN_TOOLS_HOST_CALL_H

#include "turn/run.h"

struct host_call {
    struct bridge *bridge;
    const struct limits *limits;
    struct host_wait wait;
    uint64_t deadline;
    bool is_for_cell;
    const char *status; /* NULL until there is an outcome. */
    bool is_lost;       /* It was an earlier instance's, and the host does not have it. */
    bool suspends;      /* In place of one, */
    uint64_t answer_by; /* until this time on the wall clock, or 0. */
    struct arena arena;
    struct slice output; /* Minified JSON, within `result_bytes` and `nesting`. */
};

/* One that is not sent to the host, and only holds an outcome that its owner gives it. */
struct host_call *host_call_new(struct bridge *bridge, const struct limits *limits,
                                const struct call *call);
void host_call_finish(struct host_call *host_call, const struct answer *answer);

/* For a STARTED call: sends it, waits, or stages what became of it. True while it runs. */
bool host_call_step(struct turn_run *run, const struct call *call);

/* Aborts the call and gives it this outcome, unless it has one. `reason` is valid text. */
void host_call_abort(struct host_call *host_call, const char *status, struct slice reason);

/* Aborts the call if it is still running. Takes NULL. */
void host_call_free(struct host_call *host_call);

#endif
