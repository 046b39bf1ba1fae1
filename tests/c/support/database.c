#include "support/database.h"

#include "support/check.h"

struct database *database_open(void)
{
    struct database *database = calloc(1, sizeof *database);
    CHECK(database != NULL && sqlite3_open(":memory:", &database->sqlite) == SQLITE_OK);
    return database;
}

void database_close(struct database *database)
{
    for (size_t i = 0; i < KEPT_STATEMENTS; i++) sqlite3_finalize(database->kept[i].statement);
    CHECK(sqlite3_close(database->sqlite) == SQLITE_OK);
    free(database);
}

sqlite3_stmt *database_prepare(struct database *database, struct slice sql)
{
    struct kept_statement *kept = database->kept;
    while (kept->statement != NULL && !slice_equals(sql, kept->sql)) {
        kept++;
        CHECK(kept < database->kept + KEPT_STATEMENTS); /* The core has a few dozen texts. */
    }
    if (kept->statement == NULL && sqlite3_prepare_v2(database->sqlite, sql.ptr, (int)sql.len,
                                                      &kept->statement, NULL) == SQLITE_OK) {
        kept->sql = slice_of(sqlite3_sql(kept->statement));
    }
    return kept->statement;
}

static size_t put_word(struct buffer *out, uint32_t word)
{
    buffer_put_bytes(out, (const char *)&word, sizeof word);
    return out->len - sizeof word;
}

static void put_row(struct buffer *out, sqlite3_stmt *statement)
{
    int cells = sqlite3_column_count(statement);
    put_word(out, (uint32_t)cells);
    for (int i = 0; i < cells; i++) {
        int type = sqlite3_column_type(statement, i);
        CHECK(type != SQLITE_INTEGER && type != SQLITE_FLOAT);
        const char *bytes = sqlite3_column_blob(statement, i);
        uint32_t len = (uint32_t)sqlite3_column_bytes(statement, i);
        put_word(out, type == SQLITE_NULL ? UINT32_MAX : len);
        buffer_put_bytes(out, bytes, len);
    }
}

static bool run_statement(struct database *database, struct slice text, struct buffer *out)
{
    sqlite3_stmt *statement = database_prepare(database, slice_split(&text, '\x1F'));
    if (statement == NULL) return false;
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
        struct slice value = slice_split(&text, '\x1F');
        sqlite3_bind_text(statement, i, value.len > 0 ? value.ptr : "", (int)value.len,
                          SQLITE_STATIC);
    }
    size_t count_at = put_word(out, 0);
    uint32_t rows = 0;
    for (; sqlite3_step(statement) == SQLITE_ROW; rows++) put_row(out, statement);
    memcpy(out->ptr + count_at, &rows, sizeof rows);
    return sqlite3_reset(statement) == SQLITE_OK;
}

static void control(struct database *database, const char *sql)
{
    sqlite3_stmt *statement = database_prepare(database, slice_of(sql));
    CHECK(sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK);
}

bool database_run(struct database *database, struct slice statements, struct buffer *out)
{
    uint32_t count = 0;
    out->len = 0;
    put_word(out, 0);
    control(database, "SAVEPOINT request");
    for (; statements.len > 0; count++) {
        if (run_statement(database, slice_split(&statements, '\x1E'), out)) continue;
        out->len = 0;
        PUT(out, sqlite3_errmsg(database->sqlite));
        /* SQLite ends the transaction by itself on some errors, such as a full disk. */
        if (sqlite3_get_autocommit(database->sqlite)) return false;
        control(database, "ROLLBACK TO request");
        control(database, "RELEASE request");
        return false;
    }
    control(database, "RELEASE request");
    memcpy(out->ptr, &count, sizeof count);
    return true;
}
