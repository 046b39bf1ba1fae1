/* worker.h: this instance as others see it while it drives, and whether one of them still lives.
 *
 *   ABSENT --a turn needs a slot--> JOINING --> PRESENT --none has for a while--> LEAVING -->
 * ABSENT
 *
 * WK1. One lock or lease covers all the turns of a worker, however many it drives.
 * WK2. It has a new id each time it joins, so an id that has ended never comes back.
 * WK3. No lease can be renewed in an outage of the database. An instance that has seen one takes no
 *      turn from another for the length of a lease, so that the results in hand are committed.
 * WK4. On Postgres, a worker whose lease may have run out takes no step until it has renewed that
 *      and read its logs again. So it starts no tool that it had journaled before it stalled. */
#ifndef CAIRN_SCHEDULER_WORKER_H
#define CAIRN_SCHEDULER_WORKER_H

#include "bridge/bridge.h"

struct scheduler;

enum liveness {
    LIVENESS_ALONE, /* No other instance runs at the same time. */
    LIVENESS_LOCK,  /* The host has locks that end with their process. */
    LIVENESS_LEASE, /* A row that is renewed. */
};

enum worker_phase { WORKER_ABSENT, WORKER_JOINING, WORKER_PRESENT, WORKER_LEAVING };

enum { WORKER_ID_LETTERS = 12 };

struct worker {
    struct task task;
    enum worker_phase phase;
    char id[WORKER_ID_LETTERS];
    struct host_wait wait;
    uint64_t renew_at;
    uint64_t leave_at;     /* 0 while it has a turn. */
    bool has_failed;       /* To write its lease, the last time. */
    uint64_t spares_until; /* WK3 */
    uint64_t asked_at;     /* For the latest renewal. */
    uint64_t sure_until;   /* WK4 */

    size_t homes; /* It stays while it is the home of a session. */
    uint64_t last_stamp;
    struct buffer errands; /* Statements that go with each renewal until they have landed. */
    size_t errands_sent;
};

void worker_init(struct scheduler *scheduler);

/* Whether it is PRESENT, or need not be. If not, it joins and then fills the slots. */
bool worker_enlist(struct scheduler *scheduler);

/* Empty unless it is PRESENT. */
struct slice worker_id(const struct scheduler *scheduler);

/* The id that it has, or will have when it joins. */
struct slice worker_next_id(struct scheduler *scheduler);

/* Appends the statements that begin or renew its lease. */
void worker_put_lease(struct buffer *out, struct scheduler *scheduler);

/* Gives `errands` to append to, and renews soon. */
struct buffer *worker_add_errand(struct scheduler *scheduler);

/* WK4 */
bool worker_has_lapsed(struct scheduler *scheduler);

/* WK3 */
void worker_note_outage(struct scheduler *scheduler);
bool worker_may_yet_renew(const struct scheduler *scheduler, struct slice id);

enum life { LIFE_UNKNOWN, LIFE_GOES_ON, LIFE_ENDED };

/* Start one as all zero. */
struct probe {
    struct host_wait wait;
    struct bridge *bridge;
    uint64_t subject; /* A digest of the id that `life` is about. */
    enum life life;
};

/* LIFE_UNKNOWN until the host has answered. A worker that cannot be asked about counts as alive. */
enum life probe_worker(struct probe *probe, struct scheduler *scheduler, struct slice id);

/* Forgets the answer. */
void probe_reset(struct probe *probe, struct bridge *bridge);

#endif
