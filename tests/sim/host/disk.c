#include "sim/host/disk.h"

#include "journal/commit.h"
#include "sim/checks/coverage.h"
#include "sim/checks/endings.h"
#include "sim/checks/scheduling.h"
#include "sim/checks/work_index.h"
#include "sim/faults.h"
#include "sim/host/format1.h"
#include "sim/host/replicas.h"
#include "sim/host/workers.h"
#include "sim/outside/revisers.h"
#include "sim/plan.h"
#include "support/database.h"

enum { LEAST_PAGE = 4, MOST_PAGE = 64, LOOKASIDE_SLOTS = 1500, LOOKASIDE_WORDS = 64 };

#define OUTAGE "the database is away"

static struct disk {
    struct database *database;
    uint64_t writes;
    uint64_t synced;
    uint64_t savepoints; /* One before each unsynced write, and perhaps one for the next. */
    uint64_t power_cuts;
    struct straggler *straggler; /* The latest. */
    bool is_full;
    bool is_migrating; /* This transaction is. */
    uint64_t written_at;
    uint64_t out_since, out_until;
    bool reads_in_outage;

    /* The log rows that this transaction has inserted, for each scope. */
    struct key_range {
        uint64_t first, last;
    } inserted[MOST_BOOKS];
    size_t scopes_written;
} disk;

static void run(const char *sql)
{
    REQUIRE(sqlite3_step(database_prepare(disk.database, slice_of(sql))) == SQLITE_DONE, sql, ": ",
            sqlite3_errmsg(disk.database->sqlite));
}

void disk_execute(struct slice statements)
{
    const char *text = terminated(statements);
    REQUIRE(sqlite3_exec(disk.database->sqlite, text, NULL, NULL, NULL) == SQLITE_OK, statements,
            ": ", sqlite3_errmsg(disk.database->sqlite));
}

static void row_changed(void *context, int how, const char *schema, const char *table,
                        sqlite3_int64 key)
{
    (void)context;
    (void)schema;
    if (disk.is_migrating || strcmp(table, "cairn_journal") != 0 || how == SQLITE_DELETE) return;
    REQUIRE(how == SQLITE_INSERT, "a row of the log was changed");
    size_t count = disk.scopes_written;
    if (count == 0 ||
        disk.inserted[count - 1].first / POSITION_END != (uint64_t)key / POSITION_END) {
        REQUIRE(count < MOST_BOOKS, "a transaction has two commits of one scope");
        disk.inserted[disk.scopes_written++].first = (uint64_t)key;
    }
    disk.inserted[disk.scopes_written - 1].last = (uint64_t)key;
}

void disk_begin(void)
{
    disk = (struct disk){database_open()};
    sqlite3 *sqlite = disk.database->sqlite;
    /* Each run prepares every statement anew, and the sanitizer's malloc is slow. */
    static uint64_t slots[LOOKASIDE_SLOTS][LOOKASIDE_WORDS];
    sqlite3_db_config(sqlite, SQLITE_DBCONFIG_LOOKASIDE, slots, (int)sizeof *slots,
                      LOOKASIDE_SLOTS);
    sqlite3_update_hook(sqlite, row_changed, NULL);
    if (plan_has(WITH_VALUE_LIMIT)) sqlite3_limit(sqlite, SQLITE_LIMIT_LENGTH, VALUE_LIMIT);
    disk_execute(slice_of("PRAGMA page_size = 512")); /* So that most writes need a new page. */
}

void disk_end(void)
{
    sqlite3_stmt *strays =
        disk_query("SELECT digest FROM cairn_blobs EXCEPT SELECT digest FROM cairn_blob_uses", 0);
    REQUIRE(!disk_next_row(strays), "a blob is kept that no scope names");
    database_close(disk.database);
}

static void sync_tail(void)
{
    if (disk.savepoints > 0) run("COMMIT");
    disk.savepoints = 0;
    disk.synced = disk.writes;
}

void disk_lose_tail(void)
{
    uint64_t kept = one_in(2) ? 0 : roll(disk.writes - disk.synced + 1);
    TRACE(NULL, "the disk keeps ", kept, " of ", disk.writes - disk.synced, " unsynced writes");
    for (; disk.savepoints > kept; disk.savepoints--) {
        run("ROLLBACK TO tail");
        run("RELEASE tail");
    }
    disk.writes = disk.synced + kept;
    disk.power_cuts++;
    sync_tail();
    ledger_truncate(disk.writes);
    if (plan.liveness == BY_LEASE && disk_is_current()) workers_read_leases(NULL);
}

bool disk_has_synced(uint64_t write)
{
    return write <= disk.synced;
}

bool disk_has_tail(void)
{
    return disk.synced < disk.writes;
}

bool disk_has_failed(void)
{
    return struck(FAULT_SQL_FAILS) + struck(FAULT_WRITE_IN_DOUBT) + struck(FAULT_LATE_WRITE) +
               struck(FAULT_DISK_FULL) + struck(FAULT_OUTAGE) >
           0;
}

bool disk_is_current(void)
{
    sqlite3_stmt *row = disk_query(
        "SELECT max(name = 'cairn_journal') > max(name GLOB 'cairn_log*') FROM sqlite_master", 0);
    bool is_current = false;
    while (disk_next_row(row)) is_current = disk_number(row, 0) > 0;
    return is_current;
}

bool disk_settle(void)
{
    if (disk.is_full) return false;
    sync_tail();
    disk.power_cuts++;
    return true;
}

uint64_t disk_written_at(void)
{
    return disk.written_at;
}

uint64_t disk_patience_ms(void)
{
    return between(1, 60 + (disk.out_until - MIN_OF(disk.out_until, world.now)));
}

bool disk_outage_is_all_that_held_up(const struct node *node)
{
    return disk.out_until - disk.out_since > 3 * LEASE_MS + LOOK_MS && !node->dead &&
           !node->closing && node->hindered_until < disk.out_since;
}

static bool is_out(bool writes)
{
    if (plan.is_serving && world.now >= disk.out_until && strikes(FAULT_OUTAGE)) {
        disk.out_since = world.now;
        disk.out_until = world.now + (one_in(30) ? between(20000, 70000) : between(1000, 3500));
        disk.reads_in_outage = one_in(2);
        TRACE(NULL, "the database is out for ", disk.out_until - world.now, " ms");
    }
    return world.now < disk.out_until && (writes || !disk.reads_in_outage);
}

static void make_room(void *subject)
{
    (void)subject;
    TRACE(NULL, "the disk has room again");
    disk_execute(slice_of("PRAGMA max_page_count = 1000000"));
    disk.is_full = false;
}

/* SQLite rolls back to the outermost savepoint when it is full, so no tail is held meanwhile. */
static void fill_up(void)
{
    sync_tail();
    disk_execute(slice_of("PRAGMA max_page_count = 1"));
    disk.is_full = true;
    later(between(10, one_in(3) ? 2000 : 200), NULL, make_room, NULL);
}

sqlite3_stmt *disk_query(const char *sql, uint64_t parameter)
{
    sqlite3_stmt *rows = database_prepare(disk.database, slice_of(sql));
    REQUIRE(rows != NULL, sql, ": ", sqlite3_errmsg(disk.database->sqlite));
    if (sqlite3_bind_parameter_count(rows) > 0)
        sqlite3_bind_int64(rows, 1, (sqlite3_int64)parameter);
    return rows;
}

bool disk_next_row(sqlite3_stmt *rows)
{
    if (sqlite3_step(rows) == SQLITE_ROW) return true;
    REQUIRE(sqlite3_reset(rows) == SQLITE_OK, sqlite3_errmsg(disk.database->sqlite));
    return false;
}

struct slice disk_text(sqlite3_stmt *row, int column)
{
    const char *bytes = sqlite3_column_blob(row, column);
    return (struct slice){bytes, (size_t)sqlite3_column_bytes(row, column)};
}

uint64_t disk_number(sqlite3_stmt *row, int column)
{
    return (uint64_t)sqlite3_column_int64(row, column);
}

static struct slice read_pieces(struct slice pieces)
{
    struct buffer payload = buffer_in(&world.arena);
    for (struct payload_piece piece; payload_take_piece(&pieces, &piece);) {
        if (piece.digest.len == 0) {
            PUT(&payload, piece.bytes);
            continue;
        }
        size_t end = payload.len + piece.bytes.len;
        sqlite3_stmt *rows =
            disk_query("SELECT body FROM cairn_blobs WHERE digest = ? ORDER BY start", 0);
        sqlite3_bind_text(rows, 1, piece.digest.ptr, (int)piece.digest.len, NULL);
        while (disk_next_row(rows)) PUT(&payload, disk_text(rows, 0));
        REQUIRE(payload.len == end, "a record names a blob that is not stored whole");
        COVER(BLOB);
    }
    return buffer_slice(&payload);
}

/* The ledger learns from the rows themselves, and not from what the core says of them. */
static void read_back(struct node *author, struct key_range keys)
{
    sqlite3_stmt *rows = disk_query("SELECT key, tag, body, name FROM cairn_journal, cairn_scopes "
                                    "WHERE key BETWEEN ? AND ? AND id = key >> 36 ORDER BY key",
                                    keys.first);
    sqlite3_bind_int64(rows, 2, (sqlite3_int64)keys.last);
    struct buffer text = buffer_in(&world.arena);
    struct book *book = NULL;
    bool moves_work = false;
    for (size_t count = 1; disk_next_row(rows); count++) {
        REQUIRE(disk_text(rows, 3).len > 0, "a removed scope was written to");
        PUT(&text, disk_text(rows, 2));
        if (disk_number(rows, 1) & TAG_MORE) continue;
        uint64_t position = disk_number(rows, 0) % POSITION_END + 1 - count;
        struct commit commit;
        REQUIRE(commit_read(&commit, &world.arena, position, count, buffer_slice(&text)),
                "a commit cannot be read: ", buffer_slice(&text));
        for (size_t i = 0; i < commit.record_count; i++) {
            struct record *record = &commit.records[i];
            if (record->pieces.len > 0) record->payload = read_pieces(record->pieces);
        }
        book = ledger_book(disk_text(rows, 3));
        book->scope_id = keys.first / POSITION_END;
        ledger_append(book, &commit, author, disk.writes);
        for (size_t i = 0; i < commit.record_count; i++) {
            moves_work |= work_index_follows(commit.records[i].kind);
        }
        text = buffer_in(&world.arena);
        count = 0;
    }
    if (moves_work) work_index_check(book);
}

/* Another writer has got in first. */
static bool is_conflict(const struct request *request)
{
    struct slice error = request->answer;
    if (!json_get_is(request->json, "operation", "migrate")) {
        return slice_contains(error, " constraint failed: cairn_journal.") ||
               slice_contains(error, " constraint failed: cairn_scopes.name") ||
               slice_contains(error, " constraint failed: cairn_removals.") ||
               slice_contains(error, "table cairn_failures already exists") ||
               slice_contains(error, "table cairn_format already exists");
    }
    return slice_contains(error, " constraint failed: cairn_format.") ||
           slice_contains(error, "no such table: cairn_log");
}

static void fail(struct request *request, struct slice why)
{
    TRACE(request->node, json_get_string(request->json, "operation"), " fails: ", why);
    request->answer = ERROR_ANSWER(why);
    request->is_raw = false;
    if (slice_is(why, OUTAGE)) {
        request->node->excused_until =
            MAX_OF(request->node->excused_until, world.now + LONGEST_BACKOFF_MS);
    } else if (!is_conflict(request)) {
        node_excuse(request->node, LONGEST_BACKOFF_MS);
    }
}

static bool may_write(const struct request *request)
{
    return !slice_starts_with(request->body, "SELECT") || json_get_is(request->json, "op", "store");
}

/* Returns whether it changed the database. */
static bool transact(struct request *request)
{
    bool syncs = json_get_is(request->json, "op", "store");
    bool writes = may_write(request);
    if (writes && !disk.is_full && strikes(FAULT_DISK_FULL)) fill_up();
    if (writes && !disk.is_full && disk.savepoints == disk.writes - disk.synced) {
        run("SAVEPOINT tail");
        disk.savepoints++;
    }

    struct buffer rows = buffer_in(&world.arena);
    int changes = sqlite3_total_changes(disk.database->sqlite);
    disk.scopes_written = 0;
    disk.is_migrating = writes && json_get_is(request->json, "operation", "migrate");
    request->is_raw = database_run(disk.database, request->body, &rows);
    request->answer = buffer_slice(&rows);
    if (!request->is_raw) {
        REQUIRE(disk.is_full || is_conflict(request),
                "SQLite refused a statement: ", request->answer);
        fail(request, request->answer);
        return false;
    }
    /* The first count is of statements, and the second of the first one's rows. */
    if (json_get_is(request->json, "operation", "due") &&
        (uint64_t)rows.ptr[4] ==
            MIN_OF(MAX_OF(request->node->replica->concurrency, LEAST_PAGE), MOST_PAGE))
        COVER(BACKLOG);
    if (changes == sqlite3_total_changes(disk.database->sqlite) && !disk.is_migrating) return false;

    disk.writes++;
    if (syncs || disk.is_full) sync_tail();
    bool copies = json_get_is(request->json, "operation", "import") ||
                  json_get_is(request->json, "operation", "fork");
    scheduling_check_write(request);
    if (json_get_is(request->json, "operation", "prune")) revisers_note_pruning();
    if (disk.is_migrating) format1_note_step(request->node);
    if (json_get_is(request->json, "operation", "lease")) workers_read_leases(request->node);
    for (size_t i = 0; i < disk.scopes_written; i++) {
        read_back(copies ? NULL : request->node, disk.inserted[i]);
        disk.written_at = world.now;
        if (i > 0) COVER(BATCH);
    }
    endings_note_write(request->node, disk.writes);
    return true;
}

/* A write that timed out on its way. It outlives its process, but not the machine. */
struct straggler {
    struct request request;
    uint64_t power_cuts;
    bool has_arrived;
};

static void land(void *subject)
{
    struct straggler *straggler = subject;
    if (straggler->has_arrived || straggler->power_cuts != disk.power_cuts) return;
    straggler->has_arrived = true;
    TRACE(straggler->request.node, "has a late write arrive");
    transact(&straggler->request);
}

static void carry_out(struct request *request)
{
    /* The worst moment: its author has read the log, and has not found it there. */
    if (disk.straggler != NULL && may_write(request) && one_in(2)) land(disk.straggler);
    if (is_out(may_write(request))) {
        fail(request, slice_of(OUTAGE));
    } else if (strikes(FAULT_SQL_FAILS)) {
        fail(request, slice_of("disk I/O error"));
    } else if (may_write(request) && strikes(FAULT_LATE_WRITE)) {
        struct straggler *straggler = disk.straggler = NEW(struct straggler);
        *straggler = (struct straggler){*request, disk.power_cuts};
        later(roll(one_in(2) ? 2000 : 20), NULL, land, straggler);
        fail(request, slice_of("it timed out"));
    } else if (transact(request) && strikes(FAULT_WRITE_IN_DOUBT)) {
        fail(request, slice_of("the answer was lost"));
    }
}

static void execute(void *subject);

static void answer(void *subject)
{
    struct request *request = subject;
    struct node *node = request->node;
    node->sql = request->next_sql;
    if (node->sql != NULL) later(roll(2), node, execute, node->sql);
    request_answer(request, request->answer, request->is_raw);
}

static void execute(void *subject)
{
    struct request *request = subject;
    carry_out(request);
    later(roll(3), request->node, answer, request);
}

static void execute_apart(void *subject)
{
    struct request *request = subject;
    carry_out(request);
    request_answer(request, request->answer, request->is_raw);
}

void disk_serve(struct request *request)
{
    if (may_write(request)) request->node->heard_by_write = request->node->heard;
    if (strikes(FAULT_REORDER)) { /* Those behind it overtake it, as on a pool of connections. */
        node_excuse(request->node, 30);
        later(between(3, 30), request->node, execute_apart, request);
        return;
    }
    struct request **link = &request->node->sql;
    if (*link == NULL) later(roll(2), request->node, execute, request);
    while (*link != NULL) link = &(*link)->next_sql;
    *link = request;
}
