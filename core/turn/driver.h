/* driver.h: the owner of one scope. It runs one turn at a time, with the subagents under it.
 *
 *   CLOSED --open--> READY --drive--> DRIVING --finished, idle or waiting--> READY
 *                      `-----------------+--fenced, storage failed or closed--> STOPPED
 *
 * D1. Each step looks at committed state and at what the host has answered, and does one of three
 *     things: it stages records, starts work that a committed record calls for, or waits.
 * D2. Staging changes nothing in memory. If another writer gets in first, the step is simply taken
 *     again. An answer is let go only when the records made from it have been committed.
 * D3. The first `open` after its own is the fence: the driver aborts all work and writes no more.
 */
#ifndef CAIRN_TURN_DRIVER_H
#define CAIRN_TURN_DRIVER_H

#include "code/code.h"
#include "context/budget.h"
#include "turn/session.h"

enum driver_phase { DRIVER_CLOSED, DRIVER_READY, DRIVER_DRIVING, DRIVER_STOPPED };

struct driver {
    struct bridge *bridge;
    enum driver_phase phase;
    struct config config;
    struct prefix prefix;
    struct profile profile;
    struct code code;
    struct scope *scope;
    uint64_t opened_at;       /* The position of its `open`. */
    struct session *sessions; /* The one that was opened comes first. */
    struct scope_user user;
    struct scope_observer observer;
    bool closing;          /* Commit what has been answered, and start nothing. */
    struct buffer stopped; /* Why, as members of a JSON object. */

    /* While DRIVING. */
    uint32_t command;
    struct buffer wanted; /* The escaped id that `drive` named, if any. */
    struct buffer owner;
    struct turn *turn;  /* The root turn, once one is chosen. */
    struct run *writer; /* Whose records are being committed. */
    bool fresh;         /* The log has been seen to its end since the drive began. */
    uint64_t watch_at;  /* When to look for other instances' writes. */

    /* What the runs said in this step. */
    bool busy;
    struct blockage blockage;
};

extern const struct fault driver_closed;

void driver_init(struct driver *driver, struct bridge *bridge);
void driver_free(struct driver *driver);

/* Reads the config. Returns why it is refused, or nothing. */
struct slice driver_configure(struct driver *driver, yyjson_val *json);

/* Why `settings` do not go with the tools on offer, or nothing. */
struct slice driver_check_settings(struct driver *driver, const struct model_settings *settings);

/* Its `open` has been committed at `position`, for the session with that key. */
void driver_open(struct driver *driver, struct scope *scope, uint64_t position, struct slice key);

/* Replies to `command`, now or later. `next` is an escaped request id, or empty. Unless `owner`
 * is empty, a turn that another owner submitted is left waiting. */
void driver_drive(struct driver *driver, uint32_t command, struct slice next, struct slice owner);

/* Takes one step (D1). The scope is idle. */
void driver_step(struct driver *driver);

/* Aborts all work for good, and ends any drive with `{retry: true}`. */
void driver_stop(struct driver *driver, const struct fault *fault);

/* A run waits on the host, and there will be a poll when it answers. */
static inline void driver_note_busy(struct driver *driver)
{
    driver->busy = true;
}

/* A run waits on something that may take long. If no run is busy, the drive ends as waiting. */
void driver_note_blocked(struct driver *driver, struct blockage blockage);

#endif
