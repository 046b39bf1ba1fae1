/* database.h: the `store` and `log` requests of docs/bridge.md, on real SQLite. */
#ifndef CAIRN_TESTS_DATABASE_H
#define CAIRN_TESTS_DATABASE_H

#include <sqlite3.h>

#include "base/buffer.h"

enum { KEPT_STATEMENTS = 256 };

struct database {
    sqlite3 *sqlite;
    struct kept_statement {
        struct slice sql;
        sqlite3_stmt *statement;
    } kept[KEPT_STATEMENTS];
};

/* In memory. */
struct database *database_open(void);
void database_close(struct database *database);

/* Kept until the database is closed. NULL if SQLite refuses the text. */
sqlite3_stmt *database_prepare(struct database *database, struct slice sql);

/* Runs a request's body all or nothing. `out` gets the rows, or the error if it returns false. */
bool database_run(struct database *database, struct slice statements, struct buffer *out);

#endif
