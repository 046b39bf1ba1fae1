/* store.h: the database: its tables, its version, and what the host said of it.
 *
 *   UNCHECKED --> LOOKING --> READING --> READY        A failure goes back to UNCHECKED.
 *
 * S1. Nothing else touches the database until it is READY, so a newer format is refused untouched.
 */
#ifndef CAIRN_STORE_STORE_H
#define CAIRN_STORE_STORE_H

#include "store/batch.h"

#define FORMAT_VERSION 1

enum store_state { STORE_UNCHECKED, STORE_LOOKING, STORE_READING, STORE_READY };

struct store {
    struct bridge *bridge;
    uint64_t value_limit; /* The largest value the host can store. */
    bool shared;          /* Other instances may write to it. */

    enum store_state state;
    struct host_wait wait;
    struct batches batches;
    /* It has become READY, or with a `fault` has failed to. */
    void (*prepared)(struct store *store, const struct fault *fault);
};

/* journal/services.h describes this table. */
#define CREATE_SERVICES                                                                       \
    SQL "CREATE TABLE IF NOT EXISTS cairn_services (service TEXT, fact TEXT, value INTEGER, " \
        "learned_at INTEGER, PRIMARY KEY (service, fact)) WITHOUT ROWID"

/* Whether it is READY. If not, begins or goes on making it so, creating the tables if need be. */
bool store_prepare(struct store *store);

#endif
