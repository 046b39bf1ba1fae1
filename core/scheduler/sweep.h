/* sweep.h: finding the stored turns that can go on, through the index of work.
 *
 * For each name that this instance answers to, a sweep asks whether the workers of its turns still
 * live, and then wakes the due sessions a page at a time. The first is begun by `resume`. After
 * that they repeat, if anyone else can write, or else when the next turn is due.
 *
 * SW1. It reads the next page only when the last one's sessions have a slot or rest, so a backlog
 *      stays in the database.
 * SW2. On Postgres it first claims what it has room for (FL1), and lists the rest only if it was
 *      asked. A notice begins one at once. The workers are asked about on a timer of their own,
 *      which is set for when the first of their leases would end. */
#ifndef CAIRN_SCHEDULER_SWEEP_H
#define CAIRN_SCHEDULER_SWEEP_H

#include "scheduler/worker.h"
#include "store/due.h"

/* How often an instance looks for what other writers have done. */
enum { LOOK_MS = 250 };

struct scope_queue;

struct sweep {
    struct task task;
    bool has_begun;
    uint64_t next_at;    /* Monotonic, or 0 for never. */
    uint64_t next_due;   /* On the wall clock: the soonest turn that was not due yet, or 0. */
    struct list waiters; /* The `resume` commands. */
    bool has_failed;
    bool has_news; /* Of times, since the last one began. */

    bool is_wanted;          /* By a notice, since the last one began. */
    uint64_t workers_at;     /* SW2 */
    bool asks_of_workers[2]; /* It is time, for the owner and for the former owner. */
    uint64_t own_turns_at;   /* When to check that it still drives what the index says it does. */

    /* While one is under way. */
    bool is_running;
    bool is_asked;
    enum { SWEEP_OWNER, SWEEP_FORMER_OWNER, SWEEP_OWNERLESS, SWEEP_END } subject;
    bool is_claiming;
    size_t claims;       /* How many it last asked for, */
    uint64_t claimed_at; /* and when. */
    bool has_listed;
    uint64_t listed_at;
    bool has_waited; /* A session of the last page has taken a slot. */
    bool has_more;
    struct due_cursor cursor;
    struct buffer workers; /* Those left to ask about, each followed by a line feed. */
    struct probe probe;
    struct host_wait wait;
    size_t unplaced; /* SW1 */
};

void sweep_init(struct scheduler *scheduler);
void sweep_free(struct scheduler *scheduler);

/* A `resume` has arrived. Sweeps begin even if it is refused because the database is away. */
void sweep_expect_resume(struct scheduler *scheduler);

/* Begins a sweep that also takes turns with no owner. Replies to `command` once that has ended, and
 * every session that was awake by then has rested. */
void sweep_resume(struct scheduler *scheduler, uint32_t command);

/* Whether sweeps will find whatever another writer makes due, unasked. */
bool sweep_is_repeating(const struct scheduler *scheduler);

/* The times in the index of work have changed, so a sweep follows soon. */
void sweep_note_times(struct scheduler *scheduler);

/* A turn waits for a worker. */
void sweep_note_due(struct scheduler *scheduler);

/* The same, and the workers are asked about too. */
void sweep_look_now(struct scheduler *scheduler);

/* This worker may have room for another turn. */
void sweep_note_room(struct scheduler *scheduler);

/* The session has a slot, or rests. */
void sweep_note_placed(struct scope_queue *queue);

void sweep_note_store(struct scheduler *scheduler, const struct fault *fault);

#endif
