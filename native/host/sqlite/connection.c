#include "host/sqlite/connection.h"

enum { BUSY_STEP_MS = 5 };

#define NEXT_STATEMENT '\x1e'
#define NEXT_PARAMETER '\x1f'

static int connect_to(struct connection *connection, const char *name, int flags)
{
    int code = sqlite3_open_v2(name, &connection->sqlite, flags | SQLITE_OPEN_NOMUTEX, NULL);
    return code == SQLITE_OK ? sqlite3_busy_timeout(connection->sqlite, LOCK_PATIENCE_MS) : code;
}

static int execute(sqlite3 *connection, const char *sql)
{
    return sqlite3_exec(connection, sql, NULL, NULL, NULL);
}

static int stop_at_row(void *context, int count, char **cells, char **names)
{
    (void)context, (void)count, (void)cells, (void)names;
    return 1;
}

static const char *problem_of(sqlite3 *connection, int code)
{
    return code == SQLITE_OK ? NULL : sqlite3_errmsg(connection);
}

static const char *check_owner(sqlite3 *connection)
{
    static const char foreign_table[] = "SELECT 1 FROM sqlite_master WHERE NOT EXISTS "
                                        "(SELECT 1 FROM sqlite_master WHERE name = 'cairn_format')";
    int code = sqlite3_exec(connection, foreign_table, stop_at_row, NULL, NULL);
    if (code == SQLITE_ABORT || code == SQLITE_NOTADB) return "it is not a cairn database";
    return problem_of(connection, code);
}

/* SQLite does not wait when two connections switch a new file at once: one is refused. */
static int switch_to_wal(sqlite3 *connection)
{
    for (int waited = 0;; waited += BUSY_STEP_MS) {
        /* The last makes SQLite open its side files. */
        int code = execute(connection, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                                       "PRAGMA schema_version");
        if (code != SQLITE_BUSY || waited > LOCK_PATIENCE_MS) return code;
        sqlite3_sleep(BUSY_STEP_MS);
    }
}

const char *connection_open_memory(struct connection *connection)
{
    int code = connect_to(connection, ":memory:", SQLITE_OPEN_READWRITE);
    return problem_of(connection->sqlite, code);
}

const char *connection_open_writer(struct connection *connection, const char *path, bool is_empty)
{
    int code = connect_to(connection, path, SQLITE_OPEN_READWRITE);
    sqlite3 *sqlite = connection->sqlite;
    /* On macOS a plain sync leaves the data in the drive's cache. */
    if (code == SQLITE_OK)
        code = execute(sqlite, "PRAGMA fullfsync = ON; PRAGMA secure_delete = ON");
    if (code != SQLITE_OK) return problem_of(sqlite, code);
    const char *problem = is_empty ? NULL : check_owner(sqlite);
    /* An empty file has nothing to roll back to, and a journal for the switch costs three syncs. */
    if (is_empty) execute(sqlite, "PRAGMA journal_mode = MEMORY");
    return problem != NULL ? problem : problem_of(sqlite, switch_to_wal(sqlite));
}

const char *connection_open_reader(struct connection *connection, const char *path, bool has_log,
                                   bool has_index)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "file://");
    for (const char *at = path; *at != '\0'; at++)
        sqlite3_str_appendf(text, strchr("%?#", *at) != NULL ? "%%%02X" : "%c", *at);
    sqlite3_str_appendall(text, !has_log ? "?immutable=1" : !has_index ? "?vfs=unix-none" : "");
    char *url = sqlite3_str_finish(text);
    if (url == NULL) return sqlite3_errstr(SQLITE_NOMEM);
    int code = connect_to(connection, url, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
    sqlite3_free(url);
    if (code != SQLITE_OK) return problem_of(connection->sqlite, code);
    connection_keep_log(connection);
    /* In this mode SQLite keeps the log's index in memory. */
    if (has_log && !has_index) execute(connection->sqlite, "PRAGMA locking_mode = EXCLUSIVE");
    return check_owner(connection->sqlite);
}

void connection_set_patience(struct connection *connection, int milliseconds)
{
    sqlite3_busy_timeout(connection->sqlite, milliseconds);
}

void connection_keep_log(struct connection *connection)
{
    sqlite3_db_config(connection->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

static void forget_statements(struct connection *connection)
{
    while (connection->prepared_count > 0) {
        sqlite3_finalize(connection->prepared[--connection->prepared_count].statement);
    }
}

void connection_close(struct connection *connection)
{
    forget_statements(connection);
    sqlite3_close(connection->sqlite);
    connection->sqlite = NULL;
    connection->syncing = false;
}

void connection_roll_back(struct connection *connection)
{
    if (sqlite3_get_autocommit(connection->sqlite)) return;
    for (size_t i = 0; i < connection->prepared_count; i++)
        sqlite3_reset(connection->prepared[i].statement);
    execute(connection->sqlite, "ROLLBACK");
}

int connection_checkpoint(struct connection *connection)
{
    return sqlite3_wal_checkpoint_v2(connection->sqlite, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL,
                                     NULL);
}

static sqlite3_stmt *prepare(struct connection *connection, struct slice text)
{
    for (size_t i = 0; i < connection->prepared_count; i++) {
        if (slice_equals(connection->prepared[i].text, text))
            return connection->prepared[i].statement;
    }
    if (connection->prepared_count == CACHED_STATEMENTS) forget_statements(connection);
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(connection->sqlite, text.ptr, (int)text.len, &statement, NULL);
    if (statement == NULL) return NULL;
    connection->prepared[connection->prepared_count++] =
        (struct prepared){slice_of(sqlite3_sql(statement)), statement};
    return statement;
}

static void set_word(struct buffer *out, size_t at, uint32_t word)
{
    for (size_t i = 0; i < 4; i++) out->ptr[at + i] = (char)(word >> 8 * i);
}

/* Returns where the word is, for a count that is known only later. */
static size_t put_word(struct buffer *out, uint32_t word)
{
    buffer_reserve(out, 4);
    set_word(out, out->len, word);
    out->len += 4;
    return out->len - 4;
}

static void put_row(struct buffer *out, sqlite3_stmt *statement)
{
    int cells = sqlite3_column_count(statement);
    put_word(out, cells);
    for (int i = 0; i < cells; i++) {
        bool is_null = sqlite3_column_type(statement, i) == SQLITE_NULL;
        const char *bytes = sqlite3_column_blob(statement, i);
        uint32_t length = sqlite3_column_bytes(statement, i);
        put_word(out, is_null ? UINT32_MAX : length);
        buffer_put_bytes(out, bytes, length);
    }
}

static bool run_statement(struct connection *connection, struct slice rest, struct buffer *out)
{
    sqlite3_stmt *statement = prepare(connection, slice_split(&rest, NEXT_PARAMETER));
    if (statement == NULL) return false;
    int code = SQLITE_OK;
    for (int i = 1; code == SQLITE_OK && i <= sqlite3_bind_parameter_count(statement); i++) {
        struct slice value = slice_split(&rest, NEXT_PARAMETER);
        code = sqlite3_bind_text64(statement, i, value.len > 0 ? value.ptr : "", value.len,
                                   SQLITE_STATIC, SQLITE_UTF8);
    }
    if (code != SQLITE_OK) return false;

    size_t count_at = put_word(out, 0);
    uint32_t rows = 0;
    for (; (code = sqlite3_step(statement)) == SQLITE_ROW; rows++) put_row(out, statement);
    set_word(out, count_at, rows);
    sqlite3_reset(statement);
    return code == SQLITE_DONE;
}

static bool control(struct connection *connection, const char *text)
{
    sqlite3_stmt *statement = prepare(connection, slice_of(text));
    if (statement == NULL) return false;
    sqlite3_step(statement);
    return sqlite3_reset(statement) == SQLITE_OK;
}

/* In WAL mode FULL syncs the log once at each commit, and with it all the commits before. */
static bool set_syncing(struct connection *connection, bool syncing)
{
    if (syncing == connection->syncing) return true;
    const char *pragma = syncing ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL";
    if (execute(connection->sqlite, pragma) != SQLITE_OK) return false;
    connection->syncing = syncing;
    return true;
}

int connection_transact(struct connection *connection, bool synced, struct slice statements,
                        struct buffer *out)
{
    uint32_t count = 0;
    bool writes = false;
    for (struct slice rest = statements; rest.len > 0; count++) {
        writes |= !slice_starts_with(slice_split(&rest, NEXT_STATEMENT), "SELECT");
    }
    out->len = 0;
    /* A reader that turns to writing fails if another has written, where this one waits. */
    bool ok = (!writes || set_syncing(connection, synced)) &&
              control(connection, writes ? "BEGIN IMMEDIATE" : "BEGIN");
    put_word(out, count);
    while (ok && statements.len > 0) {
        ok = run_statement(connection, slice_split(&statements, NEXT_STATEMENT), out);
    }
    if (ok && control(connection, "COMMIT")) return SQLITE_OK;

    int code = sqlite3_errcode(connection->sqlite);
    out->len = 0;
    PUT(out, sqlite3_errmsg(connection->sqlite));
    connection_roll_back(connection);
    return code != SQLITE_OK ? code : SQLITE_NOMEM;
}
