/* cell_run.h: a cell while this instance runs it on a peer. `struct cell` is what the log says of
 * it.
 *
 * CR1. Only committed inputs are sent, in the order of the log, so a first run and a replay are one
 *     and the same: send the start, then whatever the peer has not had.
 * CR2. Every call that comes back is compared with the log. None is added to it, and none of the
 *     cell's starts, until the run has made all the calls that the log holds.
 * CR3. A run that differs from the log ends the cell as unknown. */
#ifndef CAIRN_TOOLS_CELL_RUN_H
#define CAIRN_TOOLS_CELL_RUN_H

#include "state/cells.h"
#include "tools/code.h"
#include "tools/output.h"
#include "turn/run.h"

struct cell_run {
    struct cell_run *next;
    struct code *code;
    struct arena arena;
    struct slice cell_id;
    struct slice hand;

    /* Set anew each time that it starts on a peer. */
    uint64_t number;      /* What frames call it, or 0 if the peer does not have it. */
    uint64_t epoch;       /* Of the peer, or 0 if it has to start again. */
    uint64_t start_batch; /* Set if a refusal of that batch means that nothing has happened. */
    uint64_t sent;        /* The start and the inputs. */
    uint64_t steps;       /* Those that have been answered. */
    uint64_t replayed;    /* Those that the log held at the start. */
    uint64_t shown;       /* Those whose output the model had seen by then. */
    uint64_t deadline;    /* For the next step, or 0. */
    uint64_t losses;      /* Starts since a run last caught up. */
    uint64_t wake_at;
    uint64_t received_bytes;

    /* Calls that have come back and are not known to be in the log, as lines of tool TAB input. */
    struct buffer calls;
    size_t calls_from;
    size_t calls_until; /* The end of those whose step has ended. */
    size_t matched;

    struct output fresh;
    struct output reported; /* Kept until `cell.yielded` is committed for `reported_steps`. */
    uint64_t reported_steps;
    bool yields;

    const char *status; /* For the result of `exec`. NULL until it has ended. */
    bool terminated;    /* By `wait`, perhaps before its replay had caught up. */
    struct buffer error;
    struct buffer changes; /* To the stored values. */
    size_t stopped_calls;

    /* The `exec` or `wait` that is open. */
    struct buffer observer;
    uint64_t observed_for; /* The position of the root's `running`. */
    uint64_t yield_at;
};

/* NULL if there is none. */
struct cell_run *cell_run_find(const struct code *code, struct slice id);
struct cell_run *cell_run_get(struct turn_run *run, const struct cell *cell);

/* Tells the peer to drop it. Takes NULL. */
void cell_run_free(struct cell_run *cell_run);

/* The first end stands. `error` is valid text. */
void cell_run_end(struct cell_run *cell_run, const char *status, struct slice error);

/* Whether it is running and has caught up with the log (CR2). */
bool cell_run_is_current(const struct cell_run *cell_run, const struct cell *cell);

/* Whether one of the cell's calls waits for an approval or an answer. */
bool cell_awaits_answer(const struct turn *turn, const struct cell *cell);

/* Moves each of the turn's cells on. Its conversation has been read. */
void cell_runs_step(struct turn_run *run);

/* For struct peer_listener. */
bool cell_runs_receive(struct peer *peer, struct slice type, yyjson_val *frame);
void cell_runs_refuse(struct peer *peer, uint64_t batch, struct slice reason);

#endif
