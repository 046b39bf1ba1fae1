/* The SQLite dialect. It keeps to what a Durable Object allows.
 *
 * Parameters are bound as text, which becomes a number where it meets an INTEGER column. */
#include "store/row.h"
#include "store/sql.h"

_Static_assert(POSITION_BITS == 36 && TAG_CONTINUES == 1 && TAG_NO_CONTEXT == 2 && TAG_END == 8,
               "the statements below spell these numbers out");

/* clang-format off */
#define TEXT(value) "CAST(" value " AS TEXT)"

#define LABEL "key || ' ' || tag || ' ' || previous || ' ' || checksum"
#define ROWS "SELECT " LABEL ", CAST(body AS BLOB) FROM cairn_journal WHERE key >= "
#define IN_ORDER " ORDER BY key LIMIT ?"
#define LAST_COMMIT(range) " FROM cairn_journal WHERE " range " AND tag & 1 = 0 ORDER BY key DESC LIMIT 1"

#define OF_TURN " WHERE scope = ? AND request_id = ?"
#define UPDATE_TURNS "UPDATE cairn_turns SET "
#define UNFINISHED " FROM cairn_turns INDEXED BY cairn_turns_unfinished WHERE last_at IS NULL"
#define UNFINISHED_IN(scope) UNFINISHED " AND scope = " scope
#define IN_QUEUE(scope) UNFINISHED_IN(scope) " AND place > 0"
#define DUE_IF_FIRST "(SELECT ? WHERE NOT EXISTS (SELECT 1" IN_QUEUE("?") "))"
#define PLACED " FROM cairn_turns INDEXED BY cairn_turns_placed WHERE place > 0 AND scope = ?"
#define FROM_TURN " AND place >= (SELECT place FROM cairn_turns" OF_TURN " AND place > 0)"
#define DUE " FROM cairn_turns INDEXED BY cairn_turns_due"
#define SCOPE_NAME "(SELECT name FROM cairn_scopes WHERE id = scope)"
#define IS_DUE " WHERE due_at IS NOT NULL AND "
#define IS_IN_USE "scope NOT IN (SELECT scope FROM cairn_removals) AND "

#define OF_SESSION " WHERE scope = ? AND session = ?"
#define ROOTS_OF(scope) " FROM cairn_sessions WHERE scope = " scope " AND session > 's'"
#define LATEST " ORDER BY first_at DESC LIMIT 1"

/* A damaged row of an index would pass for a scope or a session that does not exist. So each has a
 * second copy, in an index that only these checks use, and the two must agree. */
#define SCOPE_NAMED                                                                               \
    "(SELECT (count(*) = 2 AND min(id) = max(id)) * min(id) AS id FROM ("                         \
    "SELECT id FROM cairn_scopes WHERE name = ? UNION ALL "                                       \
    "SELECT id FROM cairn_scopes INDEXED BY cairn_scopes_copy WHERE name = ? AND id > 0))"
#define SESSIONS_DIFFER                                                                           \
    "EXISTS (SELECT 1 FROM (SELECT * FROM cairn_sessions WHERE scope = id UNION ALL "             \
    "SELECT * FROM cairn_sessions INDEXED BY cairn_sessions_copy WHERE scope = id AND first_at > 0)" \
    " GROUP BY session, session_id, notes, first_at, context_at, closed HAVING count(*) != 2)"
#define OLDEST_UNFINISHED "(SELECT min(first_at)" UNFINISHED_IN("id") ")"
#define TURNS_DIFFER                                                                              \
    OLDEST_UNFINISHED " IS NOT (SELECT min(first_at) FROM cairn_turns WHERE scope = id AND +last_at IS NULL)"
#define LATEST_RESULT "(SELECT " TEXT("max(max(last_at), coalesce(-min(place), 0), 0)") " FROM cairn_turns WHERE scope = id)"

#define UNNAME "UPDATE cairn_scopes SET name = NULL, title = NULL, used_at = NULL WHERE "
#define ROWS_OF(scope) "key BETWEEN " scope " << 36 AND (" scope " << 36) + 68719476735"
#define PURGED "(SELECT min(scope) FROM cairn_removals WHERE due_at = 0)"
#define PURGED_USES "(SELECT digest FROM cairn_blob_uses WHERE scope = " PURGED " ORDER BY digest LIMIT 16)"
#define PURGE_SOME(table, key)                                                                    \
    "DELETE FROM " table " WHERE (scope, " key ") IN (SELECT scope, " key " FROM " table           \
    " WHERE scope = " PURGED " LIMIT 1024)"
/* A commit begins with its time. */
#define UNUSED                                                                                    \
    " FROM cairn_scopes WHERE used_at < ? AND +name >= ' ' AND NOT EXISTS (SELECT 1"              \
    UNFINISHED_IN("id") ") AND (SELECT CAST(substr(body, 1, 20) AS INTEGER)"                      \
    LAST_COMMIT(ROWS_OF("id")) ") < CAST(? AS INTEGER) ORDER BY used_at, id LIMIT 64"
#define OR_LISTED(table) " UNION ALL SELECT 1 FROM " table " WHERE scope = listed.scope"

#define SCOPES(condition)                                                                         \
    "SELECT name, (SELECT session_id" ROOTS_OF("id") LATEST "), title, " TEXT("used_at")          \
    ", (SELECT 'yes'" UNFINISHED_IN("id") ") FROM cairn_scopes WHERE +name >= ' ' AND " condition                  \
    " ORDER BY used_at DESC, id DESC LIMIT ?"

#define WAITING_CALLS(condition)                                                                  \
    "SELECT name, " TEXT("scope") ", " TEXT("position") ", call_id, " TEXT("created_at")          \
    " FROM cairn_approvals AS asked "                                                             \
    "CROSS JOIN cairn_scopes ON cairn_scopes.id = scope WHERE +name >= ' ' AND " condition        \
    "(created_at, asked.id) > (?, coalesce((SELECT id FROM cairn_approvals WHERE scope = "        \
    "(SELECT id FROM cairn_scopes WHERE name = ?) AND call_id = ?), 0)) "                         \
    "ORDER BY created_at, asked.id LIMIT ?"

#define SURVEY(condition)                                                                         \
    "SELECT name, title, " TEXT("used_at") ", " TEXT("state") " FROM (SELECT *, coalesce("        \
    "(SELECT max(CASE WHEN worker != '' THEN 5 WHEN due_at <= ? THEN 4 ELSE 3 END)"               \
    UNFINISHED_IN("id") "), (SELECT 2 FROM cairn_failures WHERE scope = id), 1) AS state "        \
    "FROM cairn_scopes) WHERE +name >= ' ' AND " condition                                        \
    "(used_at, id) < (?, coalesce((SELECT id FROM cairn_scopes WHERE name = ?), 1 << 62)) "       \
    "AND (instr(lower(name), lower(?)) OR instr(lower(title), lower(?))) "                        \
    "AND CAST(? AS INTEGER) IN (0, state) ORDER BY used_at DESC, id DESC LIMIT ?"
#define ADD_TO(column) ", " column " = " column " + excluded." column
/* clang-format on */

static enum sql_failure classify(struct slice error)
{
    if (slice_contains(error, "failed: cairn_scopes.name")) return FAILURE_NAME_TAKEN;
    if (slice_contains(error, "failed: cairn_removals")) return FAILURE_ABANDONED;
    if (slice_contains(error, "UNIQUE constraint failed")) return FAILURE_DUPLICATE;
    if (slice_contains(error, "readonly database")) return FAILURE_READ_ONLY;
    return slice_contains(error, "image is malformed") ||
                   slice_contains(error, "malformed database schema")
               ? FAILURE_CORRUPT
               : FAILURE_OTHER;
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma): every entry is designated. */
const struct dialect sqlite_dialect = {.classify = classify, .texts = {
    [SQL_LIST_TABLES] = "SELECT name FROM sqlite_master WHERE name IN "
        "('cairn_format', 'cairn_removals', 'cairn_log_1')",
    [SQL_READ_FORMAT] = "SELECT " TEXT("max(version)")
        ", (SELECT name FROM sqlite_master WHERE name = 'cairn_usage') FROM cairn_format",
    [SQL_CREATE_FIRST] =
        "CREATE TABLE cairn_format (version INTEGER PRIMARY KEY)"
        SQL "CREATE TABLE cairn_scopes ("
            "id INTEGER PRIMARY KEY, name TEXT UNIQUE, title TEXT, used_at INTEGER)"
        SQL "CREATE INDEX cairn_scopes_by_use ON cairn_scopes (used_at)"
        SQL "CREATE TABLE cairn_turns ("
            "scope INTEGER, request_id TEXT, first_at INTEGER NOT NULL, last_at INTEGER, "
            "owner TEXT NOT NULL DEFAULT '', worker TEXT NOT NULL DEFAULT '', due_at INTEGER, "
        "place INTEGER, "
            "PRIMARY KEY (scope, request_id)) WITHOUT ROWID"
        SQL "CREATE INDEX cairn_turns_unfinished ON cairn_turns (scope, first_at) "
            "WHERE last_at IS NULL"
        SQL "CREATE TABLE cairn_sessions ("
            "scope INTEGER, session TEXT, session_id TEXT NOT NULL, notes TEXT NOT NULL, "
            "first_at INTEGER NOT NULL, context_at INTEGER NOT NULL, closed INTEGER, "
            "PRIMARY KEY (scope, session)) WITHOUT ROWID",
    [SQL_CREATE_SECOND] =
        "INSERT INTO cairn_format VALUES (2)"
        SQL "CREATE TABLE cairn_journal (key INTEGER PRIMARY KEY, tag INTEGER NOT NULL, "
            "previous INTEGER NOT NULL, checksum INTEGER NOT NULL, body TEXT NOT NULL)"
        SQL "CREATE TABLE cairn_blobs (digest TEXT NOT NULL, start INTEGER NOT NULL, "
            "checksum INTEGER NOT NULL, body TEXT NOT NULL, UNIQUE (digest, start))"
        SQL "CREATE TABLE cairn_blob_uses ("
            "scope INTEGER, digest TEXT, PRIMARY KEY (scope, digest)) WITHOUT ROWID"
        SQL "CREATE INDEX cairn_blob_users ON cairn_blob_uses (digest)"
        SQL "CREATE TABLE cairn_removals (scope INTEGER PRIMARY KEY, due_at INTEGER NOT NULL)"
        SQL "CREATE INDEX cairn_scopes_copy ON cairn_scopes (name) WHERE id > 0"
        SQL "CREATE INDEX cairn_sessions_copy ON cairn_sessions ("
            "scope, session, session_id, notes, first_at, context_at, closed) WHERE first_at > 0"
        SQL "CREATE INDEX cairn_turns_due ON cairn_turns (owner, worker, due_at) "
            "WHERE due_at IS NOT NULL"
        SQL "CREATE INDEX cairn_turns_placed ON cairn_turns (scope, place) WHERE place > 0"
        SQL "CREATE TABLE cairn_approvals (id INTEGER PRIMARY KEY, scope INTEGER, call_id TEXT, "
        "position INTEGER NOT NULL, created_at INTEGER NOT NULL, UNIQUE (scope, call_id))"
        SQL "CREATE INDEX cairn_approvals_by_age ON cairn_approvals (created_at)"
        SQL "CREATE TABLE cairn_workers ("
            "id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) WITHOUT ROWID"
        SQL "CREATE TABLE cairn_services (service TEXT, fact TEXT, value INTEGER, "
            "learned_at INTEGER, inverse INTEGER, PRIMARY KEY (service, fact)) WITHOUT ROWID",

    [SQL_OLD_FENCE] =
        "ALTER TABLE cairn_log RENAME TO cairn_log_1"
        SQL "ALTER TABLE cairn_turns ADD COLUMN owner TEXT NOT NULL DEFAULT ''"
        SQL "ALTER TABLE cairn_turns ADD COLUMN worker TEXT NOT NULL DEFAULT ''"
        SQL "ALTER TABLE cairn_turns ADD COLUMN due_at INTEGER"
        SQL "ALTER TABLE cairn_turns ADD COLUMN place INTEGER"
        SQL UPDATE_TURNS "place = first_at WHERE first_at > 0",
    [SQL_OLD_LAST_MOVED] = "SELECT " LABEL LAST_COMMIT("key > 0"),
    /* A row whose key is damaged may be listed and yet not be found. It could never be moved. */
    [SQL_OLD_LIST_ROWS] =
        "SELECT " TEXT("key") ", " TEXT("tag") ", CAST(body AS BLOB), (SELECT 'yes'"
        UNFINISHED_IN("key >> 36") " AND first_at <= key & 68719476735) FROM cairn_log_1 AS listed "
        "WHERE key > ? AND EXISTS (SELECT 1 FROM cairn_log_1 WHERE key = listed.key)" IN_ORDER,
    [SQL_OLD_REQUIRE_ROW] =
        "INSERT INTO cairn_format SELECT 2 WHERE NOT EXISTS "
        "(SELECT 1 FROM cairn_log_1 WHERE key = ?)",
    [SQL_OLD_COPY_ROW] =
        "INSERT OR IGNORE INTO cairn_journal SELECT key, coalesce(tag, 8), ?, ?"
        ", coalesce(body, '') FROM cairn_log_1 WHERE key = ?",
    [SQL_OLD_DELETE_ROW] = "DELETE FROM cairn_log_1 WHERE key = ?",
    [SQL_OLD_SET_DUE] =
        UPDATE_TURNS "due_at = nullif(?, '0')" OF_TURN " AND last_at IS NULL "
        "AND first_at = (SELECT min(first_at)" UNFINISHED_IN("?") ")",
    [SQL_OLD_DROP] = "DROP TABLE cairn_log_1",

    /* A removed scope gives a null tag, which the table refuses. */
    [SQL_ADD_ROW] =
        "INSERT INTO cairn_journal VALUES (?, (SELECT ? FROM cairn_scopes "
        "WHERE id = ? AND name IS NOT NULL), ?, ?, ?)",
    [SQL_LIST_ROWS] = ROWS "? AND key < ?" IN_ORDER,
    [SQL_SEEK_ROWS] =
        ROWS "coalesce((SELECT key" LAST_COMMIT("key > ? AND key <= ?") "), ?"
        ") AND key < ?" IN_ORDER,
    [SQL_LIST_CONTEXT_ROWS] =
        ROWS "? AND key < ? AND (tag & 2 = 0 OR key >= coalesce((SELECT key"
        LAST_COMMIT("key >= ? AND key < ?") "), 0))" IN_ORDER,

    [SQL_DELETE_BLOB] = "DELETE FROM cairn_blobs WHERE digest = ?",
    [SQL_ADD_BLOB_ROW] = "INSERT INTO cairn_blobs VALUES (?, ?, ?, ?)",
    [SQL_USE_BLOB] =
        "INSERT OR REPLACE INTO cairn_blob_uses VALUES (?"
        ", (SELECT digest FROM cairn_blobs WHERE digest = ?))",
    [SQL_READ_BLOB] =
        "SELECT " TEXT("start") ", " TEXT("checksum") ", CAST(body AS BLOB) FROM cairn_blobs "
        "WHERE digest = ? AND start >= (SELECT max(start) FROM cairn_blobs WHERE digest = ? "
        "AND start <= ?) ORDER BY start LIMIT ?",

    [SQL_ADD_SCOPE] = "INSERT OR IGNORE INTO cairn_scopes (name) VALUES (?)",
    [SQL_FIND_ID] = "SELECT " TEXT("id") " FROM cairn_scopes WHERE name = ?",
    [SQL_FIND_SCOPE] =
        "SELECT " TEXT("id * NOT (" SESSIONS_DIFFER " OR " TURNS_DIFFER ")") ", "
        TEXT("coalesce((SELECT min(first_at)" UNFINISHED_IN("id") " AND place IS NOT NULL), (SELECT key & 68719476735"
             LAST_COMMIT("key > id << 36 AND key < (id + 1) << 36") "))") ", "
        "(SELECT " TEXT("max(coalesce(last_at, first_at))") " FROM cairn_turns WHERE scope = id "
        "AND first_at > 0), (SELECT group_concat(first_at || char(9) || coalesce(due_at, 0) || char(9) || "
        "request_id || char(9) || owner, char(10))" UNFINISHED_IN("id") " AND place IS NULL) FROM " SCOPE_NAMED " WHERE id IS NOT NULL",
    [SQL_CHECK_SCOPE] = "SELECT name FROM cairn_scopes WHERE name IS NOT NULL AND id = ?",
    [SQL_LOCATE] =
        "SELECT " TEXT("id") ", " TEXT("first_at") ", " TEXT("last_at") ", CASE WHEN ? THEN "
        LATEST_RESULT " END FROM " SCOPE_NAMED
        " LEFT JOIN cairn_turns ON scope = id AND request_id = ? WHERE id IS NOT NULL",
    [SQL_MARK_TITLE] =
        "UPDATE cairn_scopes SET title = coalesce(title, ?), used_at = ? WHERE id = ?",
    [SQL_LIST_SCOPES] = SCOPES("used_at IS NOT NULL"),
    [SQL_LIST_BUSY] = SCOPES("id IN (SELECT scope" UNFINISHED ")"),
    [SQL_LIST_CHANGED] =
        "SELECT seen.key FROM json_each(?) AS seen WHERE seen.value >> 36 != "
        "coalesce((SELECT id FROM cairn_scopes WHERE name = seen.key), 0) "
        "OR EXISTS (SELECT 1 FROM cairn_journal WHERE cairn_journal.key = seen.value)",

    [SQL_ADD_REMOVAL] = "INSERT OR REPLACE INTO cairn_removals VALUES (?, 0)",
    [SQL_LIST_UNUSED] = "SELECT name" UNUSED,
    [SQL_REMOVE_UNUSED] = "INSERT OR REPLACE INTO cairn_removals SELECT id, 0" UNUSED,
    [SQL_UNNAME] = UNNAME "id = ?",
    [SQL_UNNAME_UNUSED] = UNNAME "id IN (SELECT id" UNUSED ")",
    [SQL_FIND_REMOVAL] = "SELECT 'yes' FROM cairn_removals WHERE due_at <= ? LIMIT 1",
    /* It reads the whole list, so it waits until that is short. */
    [SQL_EXPIRE_COPIES] =
        "UPDATE cairn_removals SET due_at = 0 WHERE " PURGED " IS NULL AND due_at BETWEEN 1 AND ?",
    [SQL_PURGE] =
        UNNAME "name IS NOT NULL AND id = " PURGED
        SQL "DELETE FROM cairn_journal WHERE key IN (SELECT key FROM cairn_journal WHERE "
            ROWS_OF(PURGED) " LIMIT 256)"
        SQL "DELETE FROM cairn_blobs WHERE digest IN (SELECT digest FROM " PURGED_USES " AS used "
            "WHERE (SELECT count(*) FROM (SELECT 1 FROM cairn_blob_uses WHERE digest = used.digest "
            "LIMIT 2)) = 1)"
        SQL "DELETE FROM cairn_blob_uses WHERE scope = " PURGED " AND digest IN " PURGED_USES
        SQL "DELETE FROM cairn_approvals WHERE scope = " PURGED
        SQL PURGE_SOME("cairn_turns", "request_id")
        SQL PURGE_SOME("cairn_sessions", "session")
        SQL "DELETE FROM cairn_removals AS listed WHERE scope = " PURGED " AND NOT EXISTS ("
            "SELECT 1 FROM cairn_journal WHERE " ROWS_OF("scope")
            OR_LISTED("cairn_blob_uses") OR_LISTED("cairn_turns") OR_LISTED("cairn_sessions") ")",

    [SQL_LIST_COPY] = "INSERT OR IGNORE INTO cairn_removals SELECT id, ? FROM cairn_scopes WHERE name = ?",
    [SQL_RENEW_COPY] =
        "INSERT OR REPLACE INTO cairn_removals VALUES (?, "
        "(SELECT ? FROM cairn_removals WHERE scope = ? AND due_at > 0))",
    [SQL_ABANDON_COPY] = "UPDATE cairn_removals SET due_at = 0 WHERE scope = ?",
    [SQL_UNLIST_COPY] = "DELETE FROM cairn_removals WHERE scope = ?",
    [SQL_FREE_NAME] =
        UNNAME "name = ? AND NOT EXISTS (SELECT 1 FROM cairn_journal WHERE " ROWS_OF("id") ")",
    [SQL_NAME_COPY] = "UPDATE cairn_scopes SET name = ?, used_at = ? WHERE id = ?",
    [SQL_FIND_COPY] =
        "SELECT (SELECT session_id" ROOTS_OF("id") LATEST ") FROM cairn_scopes WHERE id = ? AND name = ?",

    [SQL_ADD_TURN] =
        "INSERT INTO cairn_turns VALUES (?, ?, ?, NULL, ?, '', " DUE_IF_FIRST ", ?)",
    [SQL_ADD_LATER_TURN] = "INSERT INTO cairn_turns VALUES (?, ?, ?, NULL, ?, '', ?, NULL)",
    [SQL_ADD_STEER] =
        "INSERT OR IGNORE INTO cairn_turns VALUES (?, ?, 0, -?, '', '', NULL, NULL)",
    [SQL_FIND_TURN] = "SELECT " TEXT("first_at") ", " TEXT("last_at") ", " TEXT("nullif(max(place, 0), 0)")
        " FROM cairn_turns" OF_TURN,
    [SQL_FIND_LATEST_TURN] =
        "SELECT " TEXT("first_at") ", " TEXT("last_at") ", request_id FROM cairn_turns "
        "WHERE scope = ? AND first_at > 0" LATEST,
    [SQL_LIST_UNFINISHED] =
        "SELECT request_id FROM cairn_turns WHERE scope = ? AND first_at <= ?"
        " AND (last_at IS NULL OR last_at > ?)",
    [SQL_LIST_PLACED] =
        "SELECT " TEXT("first_at") ", " TEXT("last_at") ", " TEXT("place") ", request_id" PLACED
        " AND place < ? ORDER BY place DESC LIMIT ?",
    [SQL_LIST_FROM_TURN] = "SELECT request_id" PLACED FROM_TURN,
    [SQL_SET_PLACE] = UPDATE_TURNS "place = ?, due_at = " DUE_IF_FIRST OF_TURN " AND last_at IS NULL",
    [SQL_SET_REWOUND] = UPDATE_TURNS "place = -? WHERE place > 0 AND last_at > 0 AND scope = ?" FROM_TURN,
    [SQL_SET_OWNER] = UPDATE_TURNS "owner = ?" OF_TURN,
    /* A Durable Object bills each row that is written, and there this changes nothing. */
    [SQL_SET_RUNNING] =
        UPDATE_TURNS "worker = ?, due_at = min(coalesce(due_at, 1 << 62), CAST(? AS INTEGER))" OF_TURN
        " AND (worker != ? OR due_at IS NULL OR due_at > ?)",
    [SQL_SET_PARKED] = UPDATE_TURNS "worker = '', due_at = nullif(?, '0')" OF_TURN,
    [SQL_SET_WOKEN] = UPDATE_TURNS "due_at = ?" OF_TURN " AND worker = ''",
    [SQL_SET_NEXT_DUE] =
        UPDATE_TURNS "due_at = ? WHERE scope = ? AND due_at IS NULL AND request_id = "
        "(SELECT request_id" IN_QUEUE("?") " AND request_id != ? ORDER BY place LIMIT 1) "
        "AND (SELECT due_at FROM cairn_turns" OF_TURN " AND place > 0) IS NOT NULL",
    [SQL_SET_FINISHED] = UPDATE_TURNS "last_at = ?, worker = '', due_at = NULL" OF_TURN,
    [SQL_SET_WORKER] =
        UPDATE_TURNS "worker = ? WHERE scope = ? AND request_id IN (SELECT request_id"
        UNFINISHED_IN("?") " AND worker != '')",
    [SQL_LIST_DUE] =
        "SELECT " SCOPE_NAME ", " TEXT("due_at") ", " TEXT("scope")
        DUE IS_DUE IS_IN_USE "owner = ? AND worker = '' AND (due_at, scope) > (?, ?"
        ") ORDER BY due_at, scope LIMIT ?",
    [SQL_LIST_UNNAMED_DUE] =
        "SELECT " SCOPE_NAME DUE IS_DUE IS_IN_USE
        "owner >= '#' AND owner < '$' AND owner != ? LIMIT ?",
    /* One seek for each worker, however many turns it drives. */
    [SQL_LIST_WORKERS] =
        "SELECT id FROM (WITH RECURSIVE found (id) AS (SELECT '' UNION ALL SELECT (SELECT min(worker)"
        DUE IS_DUE "owner = ? AND worker > id) FROM found WHERE id IS NOT NULL) "
        "SELECT id FROM found) WHERE id > ''",
    [SQL_LIST_DRIVEN] = "SELECT " SCOPE_NAME DUE IS_DUE IS_IN_USE "owner = ? AND worker = ?",
    [SQL_RELEASE_WORKER] = UPDATE_TURNS "worker = ''" IS_DUE "owner = ? AND worker = ?",

    [SQL_ADD_APPROVAL] = "INSERT OR REPLACE INTO cairn_approvals VALUES (NULL, ?, ?, ?, ?)",
    [SQL_END_APPROVAL] = "DELETE FROM cairn_approvals WHERE scope = ? AND call_id = ?",
    [SQL_END_APPROVALS] = "DELETE FROM cairn_approvals WHERE scope = ?",
    [SQL_LIST_APPROVALS] = WAITING_CALLS("position > 0 AND "),

    [SQL_DELETE_LEASES] = "DELETE FROM cairn_workers WHERE id = ? OR expires_at <= ?",
    [SQL_ADD_LEASE] = "INSERT INTO cairn_workers VALUES (?, ? + ?)",
    [SQL_END_LEASE] = "DELETE FROM cairn_workers WHERE id = ?",
    [SQL_FIND_LEASE] = "SELECT id FROM cairn_workers WHERE id = ? AND expires_at > ?",

    [SQL_ADD_SESSION] =
        "INSERT INTO cairn_sessions VALUES (?, ?, ?, ?, ?, ?, NULL)",
    [SQL_SET_CONTEXT] = "UPDATE cairn_sessions SET context_at = ?" OF_SESSION,
    [SQL_CLOSE_SESSION] = "UPDATE cairn_sessions SET closed = 1" OF_SESSION,
    [SQL_FIND_CONTEXT] = "SELECT session_id, " TEXT("context_at") " FROM cairn_sessions" OF_SESSION,
    [SQL_FIND_ROOT] =
        "SELECT (SELECT session" ROOTS_OF("?") " AND ? IN ('', session_id)" LATEST "), "
        TEXT("coalesce(max(CAST(substr(session, 2) AS INTEGER)), 0) + 1") ROOTS_OF("?"),
    [SQL_FIND_LATEST_ROOT] =
        "SELECT session, " TEXT("context_at") ", " TEXT("first_at") ROOTS_OF("?") LATEST,
    [SQL_LIST_AGENTS] =
        "SELECT session, notes FROM cairn_sessions WHERE scope = ?"
        " AND session < 's' AND closed IS NULL ORDER BY first_at DESC LIMIT ?",

    /* A damaged fact is forgotten. */
    [SQL_LIST_FACTS] =
        "SELECT fact, " TEXT("value") ", " TEXT("learned_at") " FROM cairn_services "
        "WHERE service = ? AND inverse = ~value",
    [SQL_SAVE_FACT] =
        "INSERT OR REPLACE INTO cairn_services VALUES (?, ?, ?, ?, ~?)",

    [SQL_CREATE_OVERVIEW] =
        "CREATE TABLE cairn_failures (scope INTEGER PRIMARY KEY)"
        SQL "CREATE TABLE cairn_usage (day INTEGER, scope INTEGER, model TEXT, requests INTEGER, "
            "input INTEGER, cache_read INTEGER, cache_write INTEGER, output INTEGER, reasoning INTEGER, "
            "cost INTEGER, PRIMARY KEY (day, scope, model)) WITHOUT ROWID",
    /* The fields of a result begin with its status. */
    [SQL_OLD_FIND_FAILURES] =
        "INSERT INTO cairn_failures SELECT id FROM cairn_scopes WHERE (SELECT instr(body, char(9) || "
        "'{\"status\":\"failed\"') FROM cairn_journal WHERE key = (id << 36) + "
        "(SELECT max(last_at) FROM cairn_turns WHERE scope = id))",
    [SQL_ADD_FAILURE] = "INSERT OR IGNORE INTO cairn_failures VALUES (?)",
    [SQL_END_FAILURE] = "DELETE FROM cairn_failures WHERE scope = ?",
    [SQL_PURGE_FAILURE] = "DELETE FROM cairn_failures WHERE scope = " PURGED,
    [SQL_ADD_USAGE] =
        "INSERT INTO cairn_usage VALUES (?, ?, ?, 1, ?, ?, ?, ?, ?, nullif(?, '')) "
        "ON CONFLICT (day, scope, model) DO UPDATE SET requests = requests + 1" ADD_TO("input")
        ADD_TO("cache_read") ADD_TO("cache_write") ADD_TO("output") ADD_TO("reasoning")
        ADD_TO("cost"),
    [SQL_SUM_USAGE] =
        "SELECT date(day * 86400, 'unixepoch'), model, " TEXT("sum(requests)") ", "
        "printf('%d %d %d %d %d %d', sum(input), sum(cache_read), sum(cache_write), sum(output), "
        "sum(reasoning), sum(cost)), " TEXT("count(*) - count(cost)")
        " FROM cairn_usage WHERE day >= ? GROUP BY day, model ORDER BY day, model",
    [SQL_LIST_INBOX] = WAITING_CALLS(""),
    [SQL_SURVEY_ALL] = SURVEY(""),
    [SQL_SURVEY_ACTIVE] =
        SURVEY("id IN (SELECT scope" UNFINISHED " UNION ALL SELECT scope FROM cairn_failures) AND "),
}};
/* NOLINTEND(bugprone-suspicious-missing-comma) */
/* clang-format on */
