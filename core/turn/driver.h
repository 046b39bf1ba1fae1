/* driver.h: the owner of one scope. It runs one turn at a time, with the subagents under it.
 *
 *   CLOSED --open--> READY --drive--> DRIVING --finished, idle or waiting--> READY
 *                      `-----------------+--fenced, storage failed or closed--> STOPPED
 *
 * driver_close takes it back to CLOSED.
 *
 * D1. Each step looks at committed state and at what the host has answered, and does one of three
 *     things: it stages records, starts work that a committed record calls for, or waits.
 * D2. Staging changes nothing in memory. If another writer gets in first, the step is simply taken
 *     again. An answer is let go only when the records made from it have been committed.
 * D3. The first `open` after its own is the fence: the driver aborts all work and writes no more.
 */
#ifndef CAIRN_TURN_DRIVER_H
#define CAIRN_TURN_DRIVER_H

#include "base/pointer_map.h"
#include "model/context/budget.h"
#include "turn/conversation.h"
#include "turn/pace.h"
#include "turn/tool_ops.h"

enum driver_phase { DRIVER_CLOSED, DRIVER_READY, DRIVER_DRIVING, DRIVER_STOPPED };

/* Whoever has the driver sets these, and may change them between steps. */
struct driver_orders {
    /* The drive is over: with the turn's `result`, because the driver has STOPPED, or else because
     * `turn` waits or is NULL. It must not call the driver. */
    void (*ended)(struct driver *driver, const struct record *result);
    void *context;
    struct slice worker;     /* What its records say of who drives. May be empty. */
    struct paces *pace;      /* Shared with other drivers. */
    bool host_keeps_results; /* The host may have the outcomes of an earlier instance's calls. */

    bool closing;         /* Commit what has been answered, and start nothing. */
    uint64_t drain_until; /* While closing: how long running work may go on. Monotonic. */
    bool hands_over;      /* While closing: park the turn for the next driver. */
    uint64_t reached;     /* A time on the wall clock that counts as passed, whatever that reads. */
};

struct driver {
    struct bridge *bridge;
    struct driver_orders orders;
    enum driver_phase phase;
    const struct config *config;
    struct prefix prefix;
    struct profile *profiles; /* Of the first model, and of each fallback. */
    const struct tool_ops *tools;
    struct scope *scope;
    uint64_t opened_at;                 /* The position of its `open`. */
    struct conversation *conversations; /* The one that was opened comes first. */
    struct scope_user user;
    struct scope_observer observer;
    const char *stop_kind;    /* Once it has STOPPED: `fenced`, `closed`, `storage` or `format`, */
    struct buffer stop_error; /* and why. */

    /* While DRIVING. */
    struct buffer wanted;    /* The escaped id that `drive` named, if any. */
    const struct turn *turn; /* The root turn, once one is chosen. */
    struct pointer_map runs; /* Of the turns in its tree, by their struct turn. */
    struct turn_run *writer; /* Whose records are being committed. */
    bool fresh;              /* The log has been seen to its end since the drive began. */
    bool has_parked;
    bool is_traced; /* The host has been told of the turn's open spans. */

    /* What the runs said in this step. */
    bool busy;
    struct turn_wait wait;
};

extern const struct fault driver_closed;

/* Makes a CLOSED driver of zeroed memory. `config` outlives it. */
void driver_init(struct driver *driver, struct bridge *bridge, const struct config *config,
                 const struct tool_ops *tools);

/* Aborts its work, and frees all but the struct. */
void driver_clear(struct driver *driver);

/* About how much memory its conversations take. */
uint64_t driver_bytes(const struct driver *driver);

/* Why `settings` do not go with the tools on offer, or nothing. */
struct slice driver_check_settings(struct arena *scratch, const struct prefix *prefix,
                                   const struct model_settings *settings);

/* Its `open` has been committed at `position`, for the conversation with that key. */
void driver_open(struct driver *driver, struct scope *scope, uint64_t position, struct slice key);

/* Whether it is READY, and no other has opened the scope since. */
bool driver_is_current(const struct driver *driver);

/* Begins a drive of a driver that is READY or STOPPED. `next` is an escaped request id, or empty.
 */
void driver_drive(struct driver *driver, struct slice next);

/* Frees the conversations, and leaves it CLOSED. Its tools keep their connections. It is not
 * DRIVING. */
void driver_close(struct driver *driver);

/* Takes one step (D1). The scope is idle. */
void driver_step(struct driver *driver);

/* Aborts all work, and ends any drive. */
void driver_stop(struct driver *driver, const struct fault *fault);

/* Whether a model request is out. It points into the prefix, which must then stay as it is. */
bool driver_has_request_out(const struct driver *driver);

/* A run waits on the host, and there will be a poll when it answers. */
static inline void driver_note_busy(struct driver *driver)
{
    driver->busy = true;
}

/* A run waits on something that may take long. If no run is busy, the drive ends as waiting. */
void driver_note_blocked(struct driver *driver, struct turn_wait wait);

#endif
