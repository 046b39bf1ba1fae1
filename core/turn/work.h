/* work.h: one tool call in the hands of the host, and its outcome until that is committed. */
#ifndef CAIRN_TURN_WORK_H
#define CAIRN_TURN_WORK_H

#include "bridge/bridge.h"
#include "model/config/config.h"
#include "state/state.h"

#define UNKNOWN_OUTCOME                                                                         \
    "The outcome of this call is unknown: the process stopped while it was running. It may or " \
    "may "                                                                                      \
    "not have taken effect, so check before you repeat it."

struct work {
    struct bridge *bridge;
    const struct limits *limits;
    struct host_wait wait;
    uint64_t deadline;
    bool is_for_cell;
    const char *status;   /* NULL until there is an outcome. */
    struct buffer output; /* Minified JSON, within `result_bytes` and `nesting`. */
};

/* One that is in other hands than the host's. Its owner gives it its outcome. */
struct work *work_new(struct bridge *bridge, const struct limits *limits, const struct call *call);
void work_finish(struct work *work, const struct answer *answer);

struct work *work_start(struct bridge *bridge, const struct limits *limits, const struct call *call,
                        struct slice session_id);

/* Asks the host for the outcome of a call that an earlier instance of its own began. */
struct work *work_recall(struct bridge *bridge, const struct limits *limits,
                         const struct call *call);

/* Checks the deadline, and says whether there is an outcome. */
bool work_poll(struct work *work);

/* Aborts the call and gives it this outcome, unless it has one. `reason` is valid text. */
void work_abort(struct work *work, const char *status, struct slice reason);

/* Aborts the call if it is still running. Takes NULL. */
void work_free(struct work *work);

#endif
