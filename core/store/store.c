#include "store/store.h"

#define STRING_OF(number) #number
#define TEXT_OF(macro) STRING_OF(macro)

#define FIND_FORMAT \
    SQL "SELECT name FROM sqlite_master WHERE name IN ('cairn_format', 'cairn_services')"
#define READ_FORMAT SQL "SELECT CAST(max(version) AS TEXT) FROM cairn_format"

/* docs/format.md describes these. Another instance may be creating them too. */
/* clang-format off */
static const char create_and_read[] =
    SQL "CREATE TABLE IF NOT EXISTS cairn_format (version INTEGER PRIMARY KEY)"
    SQL "CREATE TABLE IF NOT EXISTS cairn_log ("
        "key INTEGER PRIMARY KEY, tag INTEGER NOT NULL, body TEXT NOT NULL)"
    SQL "CREATE TABLE IF NOT EXISTS cairn_scopes ("
        "id INTEGER PRIMARY KEY, name TEXT UNIQUE, title TEXT, used_at INTEGER)"
    SQL "CREATE INDEX IF NOT EXISTS cairn_scopes_by_use ON cairn_scopes (used_at)"
    SQL "CREATE TABLE IF NOT EXISTS cairn_turns ("
        "scope INTEGER, request_id TEXT, first_at INTEGER NOT NULL, last_at INTEGER, "
        "owner TEXT NOT NULL DEFAULT '', worker TEXT NOT NULL DEFAULT '', due_at INTEGER, "
        "PRIMARY KEY (scope, request_id)) WITHOUT ROWID"
    SQL "CREATE INDEX IF NOT EXISTS cairn_turns_due ON cairn_turns (owner, worker, due_at) "
        "WHERE due_at IS NOT NULL"
    SQL "CREATE TABLE IF NOT EXISTS cairn_workers ("
        "id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) WITHOUT ROWID"
    SQL "CREATE INDEX IF NOT EXISTS cairn_turns_unfinished ON cairn_turns (scope, first_at) "
        "WHERE last_at IS NULL"
    SQL "CREATE TABLE IF NOT EXISTS cairn_sessions ("
        "scope INTEGER, session TEXT, session_id TEXT NOT NULL, notes TEXT NOT NULL, "
        "first_at INTEGER NOT NULL, context_at INTEGER NOT NULL, closed INTEGER, "
        "PRIMARY KEY (scope, session)) WITHOUT ROWID"
    CREATE_SERVICES
    SQL "INSERT OR IGNORE INTO cairn_format VALUES (" TEXT_OF(FORMAT_VERSION) ")"
    READ_FORMAT;
/* clang-format on */

static const struct fault *check_version(struct arena *scratch, const struct tables *tables)
{
    const struct row *row = sql_first_row(tables, tables->count - 1);
    uint64_t version = row != NULL ? sql_number(row, 0) : 0;
    if (version == FORMAT_VERSION) return NULL;
    if (version == 0) return &damaged_journal;

    struct fault *fault = ARENA_NEW(scratch, struct fault);
    fault->kind = "format";
    fault->message = JOIN(scratch, "the database has format ", version,
                          ", and this release of cairn reads format " TEXT_OF(FORMAT_VERSION),
                          ": upgrade cairn to open it");
    return fault;
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct store *store = CONTAINER_OF(wait, struct store, wait);
    struct tables tables;
    const struct fault *fault = sql_read(store->bridge, answer, &tables);

    if (fault == NULL && store->state == STORE_LOOKING) {
        bool exists = sql_first_row(&tables, 0) != NULL;

        store->state = STORE_READING;
        sql_dispatch(store->bridge, wait, false, exists ? "format" : "create",
                     slice_of(exists ? READ_FORMAT : create_and_read));
        return;
    }
    if (fault == NULL) fault = check_version(&store->bridge->scratch, &tables);
    store->state = fault == NULL ? STORE_READY : STORE_UNCHECKED;
    store->prepared(store, fault);
}

bool store_prepare(struct store *store)
{
    if (store->state == STORE_UNCHECKED) {
        store->state = STORE_LOOKING;
        store->wait = (struct host_wait){.answered = answered, .has_no_task = true};
        sql_dispatch(store->bridge, &store->wait, false, "format", slice_of(FIND_FORMAT));
    }
    return store->state == STORE_READY;
}
