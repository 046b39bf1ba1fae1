/* database.h: the `store` and `log` requests of docs/bridge.md, on real SQLite. */
#ifndef CAIRN_TESTS_DATABASE_H
#define CAIRN_TESTS_DATABASE_H

#include <sqlite3.h>

#include "base/buffer.h"

enum { KEPT_STATEMENTS = 64 };

struct database {
    sqlite3 *sqlite;
    sqlite3_stmt *prepared[KEPT_STATEMENTS];
};

/* In memory. */
struct database *database_open(void);
void database_close(struct database *database);

/* Runs a request's body all or nothing. `out` gets the rows, or the error if it returns false. */
bool database_run(struct database *database, struct slice statements, struct buffer *out);

#endif
