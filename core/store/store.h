/* store.h: the database: its tables, its version, and what the host said of it.
 *
 *   UNCHECKED --> LOOKING --> READING --> READY       A new database goes from LOOKING to CREATING.
 *
 * Postgres:  UNCHECKED --> INSTALLING --> READING --> READY
 *
 *   Without the tables of journal/overview.h:  READING --> ADDING_OVERVIEW --> LOOKING
 *
 *   Format 1:  READING --> CREATING --> READING --> LISTING_OLD --> DROPPING_OLD --> READING
 *                                                     ^     |
 *                                                    MOVING_OLD
 *
 * S1. Nothing else touches the database until it is READY, so a newer format is refused untouched.
 * S2. A write fails if another instance has made it first. So after any failure the store looks
 *     again, and goes back to UNCHECKED only if it fails twice at the same place. */
#ifndef CAIRN_STORE_STORE_H
#define CAIRN_STORE_STORE_H

#include "store/batch.h"
#include "store/migration.h"
#include "store/postgres.h"
#include "store/purge.h"

#define FORMAT_VERSION 2

enum store_state {
    STORE_UNCHECKED,
    STORE_INSTALLING,
    STORE_LOOKING,
    STORE_READING,
    STORE_CREATING,
    STORE_ADDING_OVERVIEW,
    STORE_LISTING_OLD,
    STORE_MOVING_OLD,
    STORE_DROPPING_OLD,
    STORE_READY
};

struct store {
    struct bridge *bridge;
    const struct dialect *dialect;
    struct postgres postgres;
    uint64_t value_limit; /* The largest value the host can store. */
    bool shared;          /* Other instances may write to it. */
    bool has_overview;    /* journal/overview.h */

    enum store_state state;
    struct host_wait wait;
    bool is_old;        /* It has format 1, or rows of it that are still to be moved. */
    uint64_t failed_at; /* S2 */
    struct migration migration;
    struct batches batches;
    struct purge purge;
    /* It has become READY, or with a `fault` has failed to. */
    void (*prepared)(struct store *store, const struct fault *fault);
};

static inline bool store_is_postgres(const struct store *store)
{
    return store->dialect == &postgres_dialect;
}

/* Whether it is READY. If not, begins or goes on making it so: creating or migrating the tables. */
bool store_prepare(struct store *store);

void store_free(struct store *store);

#endif
