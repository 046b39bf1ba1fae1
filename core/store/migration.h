/* migration.h: from format 1, the only part of the core that knows it.
 *
 * The first transaction renames the old log and records the new version, which stops release 0.1.0
 * whether it is running or starts later. Each step after that moves some whole commits, in order.
 *
 * MG1. A step either lands whole or fails, and fails if it has been taken before. So a kill loses
 *      nothing, and any number of instances may migrate at once.
 * MG2. Bodies are copied inside the database and never change, so neither do positions or events.
 *      What format 1 could not read, format 2 cannot read either. */
#ifndef CAIRN_STORE_MIGRATION_H
#define CAIRN_STORE_MIGRATION_H

#include "store/row.h"
#include "store/sql.h"

struct migration {
    struct buffer step;    /* The statements so far of the next step. */
    struct buffer line;    /* The start of a line that the next row goes on with. */
    uint64_t first_key;    /* Of that step. */
    uint64_t last_key;     /* Read so far. */
    struct row_label head; /* Of the commit that row is in. */
    uint64_t time;         /* Of that commit, or 0 until its first line has been read. */
};

/* Forgets a step that was under way. */
void migration_reset(struct migration *migration, struct heap *heap);

void migration_put_read(const struct migration *migration, struct buffer *out);

enum migration_next { MIGRATION_READS_ON, MIGRATION_WRITES, MIGRATION_ENDS };

/* Takes the answer to that read. Unless it reads on, `step` is then to be sent. */
enum migration_next migration_take(struct migration *migration, struct arena *scratch,
                                   const struct tables *tables);

#endif
