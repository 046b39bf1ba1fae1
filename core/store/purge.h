/* purge.h: deleting the rows of scopes that are listed in `cairn_removals`, a little at a time.
 *
 * PG1. A scope loses its name in the first transaction, so it is gone at once and takes no more
 *      writes. Its id is never used again, so a stale writer harms no later scope.
 * PG2. It stays listed until its last row is gone. Whichever instance starts next, or removes
 *      anything, goes on where a crash left off.
 * PG3. After each step the database is left alone for as long as that took, for other writers.
 * PG4. A scope that is being filled is listed for a later time, in case it is never finished. */
#ifndef CAIRN_STORE_PURGE_H
#define CAIRN_STORE_PURGE_H

#include "store/sql.h"

struct purge_waiter {
    struct list_node node;
    void (*purged)(struct purge_waiter *waiter, const struct fault *fault);
};

/* Start one with only `bridge` set. */
struct purge {
    struct bridge *bridge;
    struct task task;
    struct host_wait wait;
    struct list waiters;
    bool is_wanted;
    uint64_t began_at; /* The last step. */
    uint64_t next_at;  /* Or 0 until a poll has chosen it. */
};

/* Gives a row if there is anything to purge. */
void purge_put_look(struct buffer *out, struct bridge *bridge);

struct store;

/* Takes one step, and then looks. */
void purge_put_step(struct buffer *out, const struct store *store);

/* Takes steps until nothing is left, or one fails. `waiter` may be NULL. */
void purge_start(struct purge *purge, struct purge_waiter *waiter);

#endif
