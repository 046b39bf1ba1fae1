/* batch.h: the commits of different scopes share a transaction, and with it a sync.
 *
 * BT1. A batch stays open until the host has had a chance to deliver what else has arrived.
 * BT2. If it fails, every member is told so. Each finds out what became of its own statements, and
 *      sends them again alone, so one scope's conflict fails no other's. */
#ifndef CAIRN_STORE_BATCH_H
#define CAIRN_STORE_BATCH_H

#include "store/sql.h"

/* Statements whose rows nobody needs. Set `written` first. */
struct write {
    /* `fault` is NULL if they have landed. */
    void (*written)(struct write *write, const struct fault *fault);
    struct list_node member;
    struct task *task;
};

struct batches {
    struct bridge *bridge;
    struct batch *open;
    struct list all;
};

/* With `alone`, or if only one scope is at work, the statements go at once. The caller
 * frees them. */
void batch_write(struct batches *batches, struct write *write, bool synced, bool alone,
                 const char *operation, struct buffer *statements);

/* Its statements may still land. */
static inline void batch_abandon(struct write *write)
{
    list_remove(&write->member);
}

/* Call at the end of every poll. */
void batches_poll(struct batches *batches);

void batches_free(struct batches *batches);

#endif
