/* replicas.h: the processes that `serve`, and the supervisor that starts them again.
 *
 * Their host sends `resume` at the start, and carries out requests. It never decides to drive, so a
 * turn that the scheduler does not take up by itself is stuck, which is a violation. */
#ifndef CAIRN_SIM_HOST_REPLICAS_H
#define CAIRN_SIM_HOST_REPLICAS_H

#include "sim/host/node.h"

/* A place in the deployment, which one process after another fills. */
struct replica {
    struct replica *next;
    struct slice owner;
    uint64_t concurrency;
    struct slice former_owner;
    bool is_cramped; /* Its `active_bytes` may leave room for only one turn. */
    bool drives;
    bool has_timers;
    bool is_on_request; /* For the first scope, as the program and the C library are. */
    bool is_restarted;
    bool is_starting;
    struct node *node;
};

static inline bool replica_looks_for_work(const struct replica *replica)
{
    return replica->has_timers && !replica->is_on_request;
}

void replicas_begin(void); /* Chooses them, and starts none. */
void replicas_stop(void);  /* None is started again. */

/* Call it between steps. */
void replicas_tend(void);

/* Starts one more process like this one, as a rolling deployment does. */
void replicas_add_spare(const struct replica *like);

/* Closes some process, which is then started again. */
void replicas_redeploy(void *unused);

/* Whether the deployment has a replica that drives the turns of `owner`. */
bool replicas_drive_for(struct slice owner);

static inline bool replica_drives_for(const struct replica *replica, struct slice owner)
{
    return replica->drives && owner.len > 0 &&
           (slice_equals(replica->owner, owner) || slice_equals(replica->former_owner, owner));
}

static inline bool node_drives_for(const struct node *node, struct slice owner)
{
    return node->replica != NULL && !node->dead && !node->closing &&
           replica_drives_for(node->replica, owner);
}

/* Sends `resume` for one session, until it is not refused. */
void replicas_resume(struct node *node, struct book *book);

/* The `session` and `error` notices. */
void replicas_serve(struct request *request);

#endif
