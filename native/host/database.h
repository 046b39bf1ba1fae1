/* database.h: the journal's SQLite file.
 *
 * docs/format.md has these rules, which js/node/sqlite/ follows too.
 *
 * DF1. A transaction starts only on a connection that still has its locks and its files.
 * DF2. A store is acknowledged only if it is in the files that the next process will open.
 * DF3. A connection whose files have gone saves its commits, and leaves the files now under their
 *     names alone. */
#ifndef CAIRN_HOST_DATABASE_H
#define CAIRN_HOST_DATABASE_H

#include "host/reactor.h"

struct database;

/* Opens `path` or ":memory:". A new file and its folders are made for their owner alone. A file
 * that is not cairn's is left untouched, and one that cannot be written can still be read. Returns
 * why it fails, in `arena`, or nothing. */
struct slice database_open(struct database **out, struct arena *arena, const char *path);

/* Applies DF3 with no transaction to prompt it. */
void database_check(struct database *database);

/* False if it is read-only or has gone, which waiting does not mend. */
bool database_may_recover(struct database *database);

/* Takes NULL. */
void database_close(struct database *database);

/* With links resolved. NULL if it is in memory. */
const char *database_path(const struct database *database);

enum transacted { TRANSACTION_COMMITTED, TRANSACTION_FAILED, TRANSACTION_BLOCKED };

/* Runs the statements of docs/bridge.md. Fills `out` with their rows, or else with an error. Unless
 * it `waits`, another's lock leaves it blocked, with nothing done. */
enum transacted database_transact(struct database *database, bool synced, bool waits,
                                  struct slice statements, struct buffer *out);

/* Zeroes unused space and empties its log, so that neither holds what was deleted. Returns why it
 * cannot, or nothing. */
struct slice database_purge(struct database *database, struct arena *arena);

/* Writes a consistent copy to a new file. Returns why it cannot, or nothing. */
struct slice database_backup(struct database *database, struct arena *arena, const char *path);

#endif
