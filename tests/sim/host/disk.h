/* disk.h: the database that every process shares, on real SQLite.
 *
 * Each write that is not yet synced stands behind a savepoint. A `store` commits them all, as a
 * sync of SQLite's log would, and a power cut rolls back to any one of them. */
#ifndef CAIRN_SIM_HOST_DISK_H
#define CAIRN_SIM_HOST_DISK_H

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

#endif
