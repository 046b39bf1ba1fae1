/* disk.h: the database that every process shares, on real SQLite.
 *
 * Each write that is not yet synced stands behind a savepoint. A `store` commits them all, as a
 * sync of SQLite's log would, and a power cut rolls back to any one of them. */
#ifndef CAIRN_SIM_HOST_DISK_H
#define CAIRN_SIM_HOST_DISK_H

#include <sqlite3.h>

#include "sim/host/node.h"

void disk_begin(void);
void disk_end(void);

void disk_serve(struct request *request);
void disk_lose_tail(void);

/* Writes are numbered from 1. */
bool disk_has_synced(uint64_t write);
bool disk_has_tail(void);

/* Whether any transaction of this run was made to fail. */
bool disk_has_failed(void);

/* Whether it has its tables, and none of format 1. */
bool disk_is_current(void);

/* Whether the last outage was far longer than a lease, and nothing else has hindered it since. */
bool disk_outage_is_all_that_held_up(const struct node *node);

uint64_t disk_written_at(void);

/* How long to wait before a command that has failed is sent again. */
uint64_t disk_patience_ms(void);

/* Syncs it, and drops the writes that are on their way. False while it is full. */
bool disk_settle(void);

void disk_execute(struct slice statements);

/* For the checks, which no fault strikes. It binds any first parameter. Read all of its rows. */
sqlite3_stmt *disk_query(const char *sql, uint64_t parameter);
bool disk_next_row(sqlite3_stmt *rows);
struct slice disk_text(sqlite3_stmt *row, int column);
uint64_t disk_number(sqlite3_stmt *row, int column);

#endif
