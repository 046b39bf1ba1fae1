#include "sim/host/format1.h"

#include "base/text.h"
#include "sim/checks/coverage.h"
#include "sim/checks/work_index.h"
#include "sim/faults.h"
#include "sim/host/disk.h"
#include "sim/plan.h"

enum { CONTINUES = 1, NO_CONTEXT = 2, MORE = 4, LEAST_ROW_BYTES = 8, MOST_ROWS = 100 };

struct old_row {
    struct old_row *next;
    uint64_t key;
    uint64_t tag;
    struct slice body;
};

static struct old_row *rows;
static const struct node *migrator;

static const char tables[] =
    "CREATE TABLE cairn_format (version INTEGER PRIMARY KEY);"
    "CREATE TABLE cairn_log (key INTEGER PRIMARY KEY, tag INTEGER NOT NULL, body TEXT NOT NULL);"
    "CREATE TABLE cairn_scopes (id INTEGER PRIMARY KEY, name TEXT UNIQUE, title TEXT,"
    " used_at INTEGER);"
    "CREATE INDEX cairn_scopes_by_use ON cairn_scopes (used_at);"
    "CREATE TABLE cairn_turns (scope INTEGER, request_id TEXT, first_at INTEGER NOT NULL,"
    " last_at INTEGER, PRIMARY KEY (scope, request_id)) WITHOUT ROWID;"
    "CREATE INDEX cairn_turns_unfinished ON cairn_turns (scope, first_at) WHERE last_at IS NULL;"
    "CREATE TABLE cairn_sessions (scope INTEGER, session TEXT, session_id TEXT NOT NULL,"
    " notes TEXT NOT NULL, first_at INTEGER NOT NULL, context_at INTEGER NOT NULL, closed INTEGER,"
    " PRIMARY KEY (scope, session)) WITHOUT ROWID;"
    "INSERT INTO cairn_format VALUES (1);"
    "INSERT INTO cairn_scopes SELECT * FROM kept_scopes;"
    "INSERT INTO cairn_turns SELECT * FROM kept_turns;"
    "INSERT INTO cairn_sessions SELECT * FROM kept_sessions;"
    "DROP TABLE kept_scopes; DROP TABLE kept_turns; DROP TABLE kept_sessions";

/* A steer's row had no digest of its prompt. */
static const char keep_indexes[] =
    "CREATE TABLE kept_scopes AS SELECT id, name, title, used_at FROM cairn_scopes;"
    "CREATE TABLE kept_turns AS SELECT scope, request_id, first_at, max(last_at, 0)"
    " FROM cairn_turns JOIN cairn_scopes ON id = scope WHERE name IS NOT NULL;"
    "CREATE TABLE kept_sessions AS SELECT scope, session, session_id, notes, first_at, context_at,"
    " closed FROM cairn_sessions JOIN cairn_scopes ON id = scope WHERE name IS NOT NULL";

static void replace_tables(void)
{
    /* The ledger has stopped following these. */
    for (const struct book *book = books; book != NULL; book = book->next) {
        if (!book->removed) continue;
        disk_execute(TEXT("UPDATE cairn_scopes SET name = NULL, title = NULL, used_at = NULL "
                          "WHERE name = '",
                          book->name, "'"));
    }
    disk_execute(slice_of(keep_indexes));
    struct buffer drops = buffer_in(&world.arena);
    sqlite3_stmt *names = disk_query(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'cairn_*'", 0);
    while (disk_next_row(names)) PUT(&drops, "DROP TABLE ", disk_text(names, 0), ";");
    disk_execute(TEXT(buffer_slice(&drops), tables));
}

static void put_record(struct buffer *text, const struct record *record)
{
    struct slice payload = record->payload;
    const char *earlier =
        payload.len > 0 ? memmem(text->ptr, text->len, payload.ptr, payload.len) : NULL;
    size_t offset = earlier != NULL ? (size_t)(earlier - text->ptr) : 0;
    PUT(text, record_name(record->kind), "\t", record->session, "\t", record->request_id, "\t",
        record->fields, "\t", record->notes, "\t");
    if (earlier != NULL) {
        PUT(text, "@", offset, ",", payload.len);
    } else if (payload.len > 0) {
        PUT(text, "=", payload);
    }
    PUT(text, "\n");
}

static void add_row(uint64_t key, uint64_t tag, struct slice body)
{
    struct old_row *row = NEW(struct old_row);
    *row = (struct old_row){rows, key, tag, body};
    rows = row;
    sqlite3_stmt *insert = disk_query("INSERT INTO cairn_log VALUES (?, ?, ?)", key);
    sqlite3_bind_int64(insert, 2, (sqlite3_int64)tag);
    sqlite3_bind_text(insert, 3, body.ptr, (int)body.len, SQLITE_STATIC);
    disk_next_row(insert);
}

/* Returns the first entry of the next commit. */
static const struct entry *write_commit(const struct book *book, const struct entry *entry)
{
    uint64_t position = entry->record.position;
    uint64_t next_position = entry->next_position;
    uint64_t next_seq = entry->record.seq;
    uint64_t tag = NO_CONTEXT;
    struct buffer text = buffer_in(&world.arena);
    PUT(&text, entry->record.time, " ", next_seq - position, "\n");
    for (; entry != NULL && entry->record.position == position; entry = entry->next) {
        put_record(&text, &entry->record);
        next_seq += record_is(entry->record.kind, IS_EVENT);
        if (record_is(entry->record.kind, IS_CONTEXT)) tag = 0;
    }

    /* As under a small `value_limit`, it takes any number of rows that moves no later commit. */
    uint64_t count = next_position - position;
    if (next_seq == next_position)
        count = between(1, MIN_OF(MIN_OF(count, MOST_ROWS), text.len / LEAST_ROW_BYTES));
    struct slice rest = buffer_slice(&text);
    for (uint64_t i = 0; i < count; i++) {
        struct slice body = text_head(rest, rest.len / (count - i));
        rest = slice_from(rest, body.len);
        add_row(book->scope_id * POSITION_END + position + i,
                tag | (i > 0 ? CONTINUES : 0U) | (rest.len > 0 ? MORE : 0U), body);
    }
    return entry;
}

static void become_old(void *unused)
{
    (void)unused;
    if (!disk_is_current() || !disk_settle()) {
        later(20, NULL, become_old, NULL);
        return;
    }
    TRACE(NULL, "every process dies, and the database becomes format 1");
    for (struct node *node = nodes; node != NULL; node = node->next) node->dead = true;
    replace_tables();
    for (const struct book *book = books; book != NULL; book = book->next) {
        const struct entry *entry = book->removed ? NULL : book->entries;
        while (entry != NULL) entry = write_commit(book, entry);
        if (!book->removed && book_driver(book) != NULL) COVER(OLD_WORK);
    }
    plan.is_serving = plan_has(WITH_SCHEDULER);
    plan.was_old = true;
    faults_note_migration(true);
}

void format1_begin(void)
{
    rows = NULL;
    migrator = NULL;
    later(roll(one_in(4) ? 2000 : 250), NULL, become_old, NULL);
}

static void check_row(const struct old_row *row)
{
    bool is_there = false;
    sqlite3_stmt *found = disk_query("SELECT tag, body FROM cairn_journal WHERE key = ?", row->key);
    while (disk_next_row(found)) {
        is_there =
            disk_number(found, 0) == row->tag && slice_equals(disk_text(found, 1), row->body);
    }
    REQUIRE(is_there, "migration: the row at ", row->key % POSITION_END, " is lost: ", row->body);
}

void format1_note_step(const struct node *author)
{
    TRACE(author, "takes a step of the migration");
    if (migrator != NULL && migrator != author && !migrator->dead) COVER(JOINT_MIGRATION);
    migrator = author;
    if (!disk_is_current()) return;
    for (const struct old_row *row = rows; row != NULL; row = row->next) check_row(row);
    for (const struct book *book = books; book != NULL; book = book->next) work_index_check(book);
    faults_note_migration(false);
}
