/* workers.h: the host's locks, and the simulator's own account of whose lock or lease holds. */
#ifndef CAIRN_SIM_HOST_WORKERS_H
#define CAIRN_SIM_HOST_WORKERS_H

#include "sim/host/node.h"

struct worker {
    struct worker *next;
    struct slice id;
    struct node *node;
    uint64_t expires_at;   /* On the wall clock. UINT64_MAX for a lock that is held. */
    uint64_t lapsed_until; /* When it last came to hold again, or 0. */
};

void workers_begin(void);

/* NULL if no such worker has had a lock or a lease. */
const struct worker *workers_find(struct slice id);
bool worker_holds(const struct worker *worker); /* False for NULL. */

/* `lock`, `unlock` and `is_locked`. */
void workers_serve(struct request *request);

/* Reads `cairn_workers`. Ids that are new there are the `author`'s. */
void workers_read_leases(struct node *author);

/* The clock is set back, so a question that is on its way may find any lease run out. */
void workers_doubt_all(void);

#endif
