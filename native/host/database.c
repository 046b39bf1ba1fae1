#include "host/database.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "host/sqlite/backup.h"
#include "host/sqlite/connection.h"
#include "host/sqlite/scrub.h"
#include "host/sqlite/wal_files.h"

enum { READ_ATTEMPTS = 20 };

enum database_state {
    DATABASE_CLOSED, /* Each use tries to connect. */
    DATABASE_IN_MEMORY,
    DATABASE_WRITING,
    DATABASE_READING, /* For one use, since it may hold no lock. */
    DATABASE_LOST,    /* For good: DF2, DF3. */
};

struct database {
    struct heap *heap;
    enum database_state state;
    struct connection connection;
    struct wal_files files;
    uint64_t version; /* When it began reading. */
    char problem[3 * PATH_MAX];
};

/* Always false. It allocates nothing, so that a database can close when memory has run out. */
#define NOTE_PROBLEM(database, ...) \
    (snprintf((database)->problem, sizeof(database)->problem, __VA_ARGS__), false)

const char *database_path(const struct database *database)
{
    return database->state == DATABASE_IN_MEMORY ? NULL : database->files.paths[WAL_DATABASE];
}

/* Notes the first of the files that keeps this process from writing. */
static bool may_write(struct database *database)
{
    char path[WAL_PATH_BYTES];
    return !wal_files_find_read_only(&database->files, path) ||
           NOTE_PROBLEM(database, "%s is read-only", path);
}

static void close_connection(struct database *database)
{
    if (database->state == DATABASE_WRITING && !wal_files_are_in_place(&database->files))
        connection_keep_log(&database->connection); /* DF3 */
    wal_files_unlock(&database->files);
    connection_close(&database->connection);
    wal_files_close(&database->files);
    database->state = DATABASE_CLOSED;
}

static bool require_same_file(struct database *database)
{
    if (wal_file_is_in_place(&database->files, WAL_DATABASE)) return true;
    database->state = DATABASE_LOST;
    return NOTE_PROBLEM(database, "%s was deleted, moved or replaced while it was open",
                        database_path(database));
}

static bool open_connection(struct database *database)
{
    struct connection *connection = &database->connection;
    struct wal_files *files = &database->files;
    const char *path = database_path(database);
    const char *problem = NULL;
    if (!require_same_file(database)) return false;
    if (may_write(database)) {
        struct stat file;
        problem = connection_open_writer(connection, path, stat(path, &file) == 0 && !file.st_size);
        if (problem == NULL) problem = wal_files_hold(files);
        database->state = problem == NULL ? DATABASE_WRITING : DATABASE_CLOSED;
    } else {
        database->state = DATABASE_READING;
        database->version = wal_version(files);
        problem = connection_open_reader(connection, path, wal_file_exists(files, WAL_LOG),
                                         wal_file_exists(files, WAL_INDEX));
    }
    if (problem == NULL) return true;
    /* SQLite's own words do not say why the system refused. */
    bool was_refused = sqlite3_errcode(connection->sqlite) == SQLITE_CANTOPEN;
    int cause = was_refused ? sqlite3_system_errno(connection->sqlite) : 0;
    (void)NOTE_PROBLEM(database, "%s", cause != 0 ? strerror(cause) : problem);
    close_connection(database);
    return false;
}

/* The commits of a superseded log no longer fit into the database. */
static bool rescue_commits(struct database *database)
{
    char copy[sizeof database->files.paths[0] + 32];
    const char *log = database->files.paths[WAL_LOG];
    snprintf(copy, sizeof copy, "%s-rescued-%llu", database_path(database),
             (unsigned long long)wall_clock_ms());
    const char *problem = backup_write(database->connection.sqlite, copy);
    if (problem != NULL)
        return NOTE_PROBLEM(database, "cannot save the deleted %s: %s", log, problem);
    close_connection(database);
    database->state = DATABASE_LOST;
    return NOTE_PROBLEM(
        database,
        "%s was deleted, and another process wrote without the commits in it. They are in %s", log,
        copy);
}

/* DF3. If the commits cannot be saved now, the connection stays open for another try. */
static bool leave_if_misplaced(struct database *database)
{
    struct wal_files *files = &database->files;
    if (database->state != DATABASE_WRITING) return true;
    enum wal_repair repair = wal_files_inspect(files);
    if (repair == WAL_IN_PLACE) return true;
    if (repair == WAL_RESCUE) return rescue_commits(database);
    if (repair == WAL_CHECKPOINT && connection_checkpoint(&database->connection) != SQLITE_OK) {
        return NOTE_PROBLEM(database, "cannot save the deleted %s: %s", files->paths[WAL_LOG],
                            sqlite3_errmsg(database->connection.sqlite));
    }
    close_connection(database);
    return require_same_file(database);
}

/* DF1 */
static bool begin_use(struct database *database)
{
    if (!leave_if_misplaced(database) || database->state == DATABASE_LOST) return false;
    return database->state != DATABASE_CLOSED || open_connection(database);
}

/* False if a writer came meanwhile, which a reader with no lock can see only afterwards. */
static bool end_use(struct database *database)
{
    if (database->state != DATABASE_READING) return true;
    close_connection(database);
    return database->version == wal_version(&database->files) ||
           NOTE_PROBLEM(database, "%s changed while it was read", database_path(database));
}

static const char *open_file(struct database *database, struct arena *arena, const char *path)
{
    const char *problem = wal_files_find(&database->files, arena, path);
    if (problem != NULL) return problem;
    if (!begin_use(database)) return database->problem;
    end_use(database);
    return NULL;
}

struct slice database_open(struct database **out, struct arena *arena, const char *path)
{
    struct database *database = *out = HEAP_NEW(arena->heap, struct database);
    database->heap = arena->heap;
    wal_files_init(&database->files, "");
    if (strcmp(path, ":memory:") == 0) database->state = DATABASE_IN_MEMORY;
    const char *problem = database->state == DATABASE_IN_MEMORY
                              ? connection_open_memory(&database->connection)
                              : open_file(database, arena, path);
    if (problem == NULL) return NO_SLICE;
    struct slice error = JOIN(arena, "cannot open ", path, ": ", problem);
    *out = NULL;
    database_close(database);
    return error;
}

void database_check(struct database *database)
{
    leave_if_misplaced(database);
}

bool database_may_recover(struct database *database)
{
    return database->state != DATABASE_LOST && may_write(database);
}

void database_close(struct database *database)
{
    if (database == NULL) return;
    if (database->state == DATABASE_WRITING) connection_roll_back(&database->connection);
    leave_if_misplaced(database);
    close_connection(database);
    heap_free(database->heap, database);
}

enum transacted database_transact(struct database *database, bool synced, bool waits,
                                  struct slice statements, struct buffer *out)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS && begin_use(database); attempt++) {
        if (!waits) connection_set_patience(&database->connection, 0);
        int code = connection_transact(&database->connection, synced, statements, out);
        if (!waits) connection_set_patience(&database->connection, LOCK_PATIENCE_MS);
        if (!end_use(database)) continue;
        if (code == SQLITE_READONLY && !may_write(database)) break;
        if (code == SQLITE_BUSY && !waits) return TRANSACTION_BLOCKED;
        if (code != SQLITE_OK) return TRANSACTION_FAILED;
        if (!synced || leave_if_misplaced(database)) return TRANSACTION_COMMITTED; /* DF2 */
        break;
    }
    out->len = 0;
    PUT(out, database->problem);
    return TRANSACTION_FAILED;
}

struct slice database_purge(struct database *database, struct arena *arena)
{
    if (!begin_use(database)) return JOIN(arena, database->problem);
    struct connection *connection = &database->connection;
    int code = scrub_unused_space(connection->sqlite, database->heap);
    connection_roll_back(connection);
    if (code == SQLITE_OK) code = connection_checkpoint(connection);
    end_use(database);
    return code == SQLITE_OK ? NO_SLICE : slice_of(sqlite3_errstr(code));
}

static const char *back_up(struct database *database, struct arena *arena, const char *path)
{
    if (slice_ends_with(slice_of(path), "/")) return "it is not the name of a file";
    if (!make_parents(arena, path, 0700)) return strerror(errno);
    if (!begin_use(database)) return database->problem;
    const char *problem = backup_write(database->connection.sqlite, path);
    if (end_use(database) || problem != NULL) return problem;
    unlink(path);
    return database->problem;
}

struct slice database_backup(struct database *database, struct arena *arena, const char *path)
{
    const char *problem = back_up(database, arena, path);
    return problem == NULL ? NO_SLICE : JOIN(arena, "cannot back up to ", path, ": ", problem);
}
