/* batch.h: the commits of different scopes share a transaction, and with it a sync. On Postgres so
 * do reads, since each costs a round trip.
 *
 * BT1. A batch stays open until the host has had a chance to deliver what else has arrived. On
 *      Postgres it also waits, though not for long, while others of its lane are on their way.
 * BT2. If commits fail, every member is told so. Each finds out what became of its own statements,
 *      and sends them again alone, so one scope's conflict fails no other's.
 * BT3. Reads that fail are sent again, each alone if one of them may be the cause. Only a fault
 *      that lasts for PATIENCE_MS reaches the reader, so a restart of the server just delays it. */
#ifndef CAIRN_STORE_BATCH_H
#define CAIRN_STORE_BATCH_H

#include "store/sql.h"

enum lane { LANE_COMMITS, LANE_READS, LANE_FINDS, LANE_COUNT };

struct batches {
    struct bridge *bridge;
    struct task timer;
    struct lane_state {
        struct batch *open;
        size_t in_flight;
        uint64_t sent_at;
    } lanes[LANE_COUNT];
    struct list all;
    struct list retrying;
    uint64_t away_since; /* Or 0 if the server has answered since it last could not be reached. */
    uint64_t away_at;    /* When that last was. */
};

/* `wait` is answered with an error, or with a null value if the statements have landed. With
 * `alone`, or if only one scope is at work, they go at once. The caller frees them. */
void batch_write(struct batches *batches, struct host_wait *wait, bool synced, bool alone,
                 const char *operation, struct buffer *statements);

/* `wait` is answered as if the statements had gone alone. They must be safe to repeat. */
void batch_read(struct batches *batches, struct host_wait *wait, enum lane lane,
                const char *operation, struct slice statements);

/* Call at the end of every poll. */
void batches_poll(struct batches *batches);

void batches_free(struct batches *batches);

#endif
