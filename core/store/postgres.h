/* postgres.h: how statements reach Postgres: by number, all of a transaction in one query.
 *
 * The texts of postgres.c become the branches of two stored functions, one for transactions that
 * only read and one for the rest. So a transaction takes one round trip, its plans are cached, and
 * it leaves nothing on its connection, which a pooler may give to someone else.
 *
 * PQ1. A transaction that only reads sees one snapshot, and locks nothing.
 * PQ2. Writers run side by side, and meet only at the key of a log's next row (L1). Whatever takes
 *      a name or a blob away runs alone.
 * PQ3. Every commit is synced, since other machines act on what they read.
 * PQ4. A transaction that writes sends one notice: its sender, and then a word for each piece of
 *      news. That is the hash of a scope's name, NOTICE_ANY_SCOPE or NOTICE_DUE. */
#ifndef CAIRN_STORE_POSTGRES_H
#define CAIRN_STORE_POSTGRES_H

#include "base/buffer.h"
#include "store/statements.h"

#define NOTICE_ANY_SCOPE "*"
#define NOTICE_DUE "!" /* A turn waits for a worker. */

/* The first character of a statement's text. The highest in a transaction holds for all of it. */
enum access {
    ACCESS_READ = '0',
    ACCESS_LOOSE, /* Leases and reservations: no lock, and no wait for the disk. */
    ACCESS_FIND,  /* It may name a new scope, which the first commit syncs. Safe to repeat. */
    ACCESS_WRITE,
    ACCESS_EXCLUSIVE, /* PQ2 */
};

/* What ends each cell of an answer, and what parts its rows and its tables. */
enum { CELL_END = 0x1F, BETWEEN_ROWS = 0x1E, BETWEEN_TABLES = 0x1D };

/* Start one with only its arena set. */
struct postgres {
    struct arena arena;
    struct slice schema;
    struct slice sender; /* This instance, in its notices. */
    uint64_t lock;       /* The advisory lock of the schema, which also names its channel. */
    uint64_t version;    /* Of the functions, so that releases can share a database. */
};

extern const struct dialect postgres_dialect;

/* Gives what is wrong with `schema`, if anything. */
const char *postgres_init(struct postgres *postgres, struct slice schema, struct slice sender);

struct slice postgres_channel(const struct postgres *postgres, struct arena *scratch);

/* One statement that makes whatever is missing. Any number of instances may run it at once. */
struct slice postgres_setup(const struct postgres *postgres, struct arena *scratch);

enum access postgres_access(struct slice statements);

/* The query whose one parameter is the statements. */
struct slice postgres_query(const struct postgres *postgres, struct arena *scratch,
                            enum access access);

#endif
