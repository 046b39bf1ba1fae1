#include "host/database.h"

#include <errno.h>
#include <fcntl.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUSY_MS = 10000,
    BUSY_STEP_MS = 5,
    LOCK_MS = 100, /* Outlasts another process that only looks at the lock. */
    LOCK_ATTEMPTS = 16,
    LOCK_NAME_BYTES = 16,
    CACHED_STATEMENTS = 128,
    SMALLEST_DATABASE_BYTES = 512,
};

#define NEXT_STATEMENT '\x1e'
#define NEXT_PARAMETER '\x1f'

struct prepared {
    struct slice text;
    sqlite3_stmt *statement;
};

struct database {
    sqlite3 *connection;
    sqlite3 *lock;
    char *path;
    bool syncing;
    size_t prepared_count;
    struct prepared prepared[CACHED_STATEMENTS];
};

/* SQLite gives its side files the same mode. An existing file is not opened, since closing it
 * would drop the locks that this process holds on it. */
static bool create_private(struct arena *scratch, const char *path)
{
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int fd = open(path, flags, 0600);
    if (fd < 0 && errno == ENOENT && make_parents(scratch, path, 0700))
        fd = open(path, flags, 0600);
    return fd >= 0 ? close(fd) == 0 : errno == EEXIST;
}

static int connect_to(const char *path, sqlite3 **connection, int busy_ms)
{
    int code = sqlite3_open_v2(path, connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    return code == SQLITE_OK ? sqlite3_busy_timeout(*connection, busy_ms) : code;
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

static const char *check_owner(sqlite3 *connection)
{
    static const char foreign_table[] = "SELECT 1 FROM sqlite_master WHERE NOT EXISTS "
                                        "(SELECT 1 FROM sqlite_master WHERE name = 'cairn_format')";
    int code = sqlite3_exec(connection, foreign_table, stop_at_row, NULL, NULL);
    if (code == SQLITE_ABORT || code == SQLITE_NOTADB) return "it is not a cairn database";
    return code == SQLITE_OK ? NULL : sqlite3_errmsg(connection);
}

/* SQLite does not wait when two connections switch a new file at once: one is refused. */
static int switch_to_wal(sqlite3 *connection)
{
    for (int waited = 0;; waited += BUSY_STEP_MS) {
        int code = execute(connection, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
        if (code != SQLITE_BUSY || waited > BUSY_MS) return code;
        sqlite3_sleep(BUSY_STEP_MS);
    }
}

static const char *open_file(struct database *database, struct arena *arena, const char *path)
{
    struct stat file;
    if (!create_private(arena, path) || stat(path, &file) != 0) return strerror(errno);
    if (S_ISDIR(file.st_mode)) return "it is a folder";
    /* SQLite takes a file of one byte for an empty one, and would overwrite it. */
    if (!S_ISREG(file.st_mode) || (file.st_size > 0 && file.st_size < SMALLEST_DATABASE_BYTES)) {
        return "it is not a cairn database";
    }
    database->path = realpath(path, NULL);
    if (database->path == NULL) return strerror(errno);
    if (connect_to(database->path, &database->connection, BUSY_MS) != SQLITE_OK) {
        return sqlite3_errmsg(database->connection);
    }
    const char *problem = file.st_size > 0 ? check_owner(database->connection) : NULL;
    /* An empty file has nothing to roll back to, and a journal for the switch costs three syncs. */
    if (file.st_size == 0) execute(database->connection, "PRAGMA journal_mode = MEMORY");
    if (problem != NULL || switch_to_wal(database->connection) == SQLITE_OK) return problem;
    return sqlite3_errmsg(database->connection);
}

struct slice database_open(struct database **out, struct arena *arena, const char *path)
{
    struct database *database = calloc(1, sizeof *database);
    if (database == NULL) panic(arena->heap, "out of memory");
    const char *problem = NULL;
    if (strcmp(path, ":memory:") != 0) {
        problem = open_file(database, arena, path);
    } else if (connect_to(path, &database->connection, 0) != SQLITE_OK) {
        problem = sqlite3_errmsg(database->connection);
    }
    if (problem == NULL) {
        *out = database;
        return NO_SLICE;
    }
    struct slice error = JOIN(arena, "cannot open ", path, ": ", problem);
    database_close(database);
    return error;
}

static void forget_statements(struct database *database)
{
    while (database->prepared_count > 0) {
        sqlite3_finalize(database->prepared[--database->prepared_count].statement);
    }
}

/* The file goes while it is still held, so whoever gets its lock next sees that it has gone. */
static void unlock(struct database *database)
{
    if (database->lock == NULL) return;
    unlink(sqlite3_db_filename(database->lock, "main"));
    sqlite3_close(database->lock);
    database->lock = NULL;
}

void database_close(struct database *database)
{
    if (database == NULL) return;
    forget_statements(database);
    sqlite3_close(database->connection);
    unlock(database);
    free(database->path);
    free(database);
}

const char *database_path(const struct database *database)
{
    return database->path;
}

static sqlite3_stmt *prepare(struct database *database, struct slice text)
{
    for (size_t i = 0; i < database->prepared_count; i++) {
        if (slice_equals(database->prepared[i].text, text)) return database->prepared[i].statement;
    }
    if (database->prepared_count == CACHED_STATEMENTS) forget_statements(database);
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(database->connection, text.ptr, (int)text.len, &statement, NULL);
    if (statement == NULL) return NULL;
    database->prepared[database->prepared_count++] =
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

static bool run_statement(struct database *database, struct slice rest, struct buffer *out)
{
    sqlite3_stmt *statement = prepare(database, slice_split(&rest, NEXT_PARAMETER));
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

static bool control(struct database *database, const char *text)
{
    sqlite3_stmt *statement = prepare(database, slice_of(text));
    if (statement == NULL) return false;
    sqlite3_step(statement);
    return sqlite3_reset(statement) == SQLITE_OK;
}

/* In WAL mode FULL syncs the log once at each commit, and with it all the commits before. */
static bool set_syncing(struct database *database, bool syncing)
{
    if (syncing == database->syncing) return true;
    const char *pragma = syncing ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL";
    if (execute(database->connection, pragma) != SQLITE_OK) return false;
    database->syncing = syncing;
    return true;
}

bool database_transact(struct database *database, bool synced, struct slice statements,
                       struct buffer *out)
{
    uint32_t count = 0;
    bool writes = false;
    for (struct slice rest = statements; rest.len > 0; count++) {
        writes |= !slice_starts_with(slice_split(&rest, NEXT_STATEMENT), "SELECT");
    }
    /* A reader that turns to writing fails if another has written, where this one waits. */
    bool ok = (!writes || set_syncing(database, synced)) &&
              control(database, writes ? "BEGIN IMMEDIATE" : "BEGIN");
    put_word(out, count);
    while (ok && statements.len > 0) {
        ok = run_statement(database, slice_split(&statements, NEXT_STATEMENT), out);
    }
    if (ok && control(database, "COMMIT")) return true;

    out->len = 0;
    PUT(out, sqlite3_errmsg(database->connection));
    if (!sqlite3_get_autocommit(database->connection)) control(database, "ROLLBACK");
    return false;
}

struct slice database_purge(struct database *database, struct arena *arena)
{
    sqlite3 *connection = database->connection;
    /* `secure_delete` would miss the copies that other connections have left in unused space. */
    bool purged = execute(connection, "VACUUM") == SQLITE_OK &&
                  sqlite3_wal_checkpoint_v2(connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL,
                                            NULL) == SQLITE_OK;
    return purged ? NO_SLICE : JOIN(arena, sqlite3_errmsg(connection));
}

/* Gives SQLITE_CANTOPEN if the last holder has deleted the file meanwhile. */
static int lock_file(const char *path, sqlite3 **out)
{
    sqlite3 *lock = NULL;
    int code = connect_to(path, &lock, LOCK_MS);
    if (code == SQLITE_OK) code = execute(lock, "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    int has_gone = 0;
    if (code != SQLITE_CANTOPEN && lock != NULL)
        sqlite3_file_control(lock, "main", SQLITE_FCNTL_HAS_MOVED, &has_gone);
    if (has_gone) code = SQLITE_CANTOPEN;
    if (code == SQLITE_OK) *out = lock;
    if (code != SQLITE_OK) sqlite3_close(lock);
    return code;
}

/* The same protocol as js/node/, which has SQLite's locks and no others. The system releases
 * them when a process dies. */
struct slice database_lock(struct database *database, struct arena *arena, struct slice scope,
                           bool *busy)
{
    *busy = false;
    if (database->path == NULL) return NO_SLICE;
    struct sha256_ctx hash;
    uint8_t digest[LOCK_NAME_BYTES];
    char name[2 * LOCK_NAME_BYTES + 1] = "";
    sha256_init(&hash);
    sha256_update(&hash, scope.len, (const uint8_t *)scope.ptr);
    sha256_digest(&hash, sizeof digest, digest);
    base16_encode_update(name, sizeof digest, digest);

    char *path = c_string(arena, JOIN(arena, database->path, "-locks/", name));
    unlock(database);
    int code = SQLITE_CANTOPEN;
    for (int i = 0; i < LOCK_ATTEMPTS && code == SQLITE_CANTOPEN; i++) {
        if (!create_private(arena, path))
            return JOIN(arena, "cannot make ", path, ": ", strerror(errno));
        code = lock_file(path, &database->lock);
    }
    if (code == SQLITE_OK) return NO_SLICE;
    *busy = code == SQLITE_BUSY;
    if (*busy) return JOIN(arena, "session \"", scope, "\" is busy: another process is running it");
    return JOIN(arena, "cannot lock ", path, ": ", sqlite3_errstr(code));
}
