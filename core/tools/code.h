/* code.h: Code Mode, and the links to its machines. docs/frames.md has the protocol.
 *
 *   exec, wait         exec.c        what the model calls, and what it is told
 *    `- a cell         cell_run.c    runs on a peer, in step with its journal (state/cells.h)
 *        `- its calls  turn/calls.c  like any other; remote_call.c carries those that a hand runs
 *
 *   placement.c says which peer, peer.c is the link to it, and prefix.c shows its tools. */
#ifndef CAIRN_TOOLS_CODE_H
#define CAIRN_TOOLS_CODE_H

#include "state/state.h"
#include "tools/peer.h"

struct driver;

/* Lasts as long as its driver, so links and cells stay while a turn is parked. */
struct code {
    struct driver *driver;
    struct peer *peers; /* Newest first. */
    struct cell_run *cell_runs;
    struct remote_call *remote_calls;

    /* What the model is offered. */
    struct tool offered[2];
    struct buffer description;
    struct buffer tool_names; /* The inside of a JSON array. */
    struct buffer shown_hand; /* Whose tools are among them. */
    uint64_t shown_epoch;     /* Of that peer, or 0 for none. */
    uint64_t shown_for;       /* A hash of the turn's `tools`. */

    /* While a peer that a turn needs is away. */
    uint64_t patient_until;
    uint64_t patient_for; /* The position of the turn's `running`. */
    uint64_t greet_at;
};

void code_init(struct code *code, struct driver *driver);

/* Drops cells, and leaves the calls on hands running for the next driver. */
void code_drop_work(struct driver *driver);
void code_drop_executor(struct code *code);
void code_drop_links(struct code *code);

void code_free(struct code *code);

/* Call at the end of every poll. */
void code_flush(struct code *code);

/* Takes a committed record, just before the state does. */
void code_observe(struct driver *driver, const struct record *record);

/* The peer of that name that is UP, or NULL. An empty name is the standing executor's. */
struct peer *code_find_peer(const struct code *code, struct slice hand);

/* The standing executor, in any phase. */
struct peer *code_standing_peer(struct code *code);

/* Replies to `command`, now or once the hand's catalog is read. */
void code_attach(struct code *code, uint32_t command, struct slice hand, struct slice connection);
void code_detach(struct code *code, struct slice connection);

#endif
