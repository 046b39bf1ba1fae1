/* The Postgres dialect, in PL/pgSQL. postgres_setup.c has the tables and the variables.
 *
 * `?1` is the first parameter as text, and `#1` the same as a number. A text begins with its access
 * and with the number of cells in its rows.
 *
 * Plans are made once, perhaps while the tables are empty. So there are subqueries in place of
 * joins, and a condition that no index should serve is wrapped in `coalesce`. */
#include "store/postgres.h"

#include "store/row.h"

_Static_assert(POSITION_BITS == 36 && TAG_CONTINUES == 1 && TAG_NO_CONTEXT == 2,
               "the statements below spell these numbers out");

/* clang-format off */
#define READ(cells) "0" #cells
#define LOOSE(cells) "1" #cells
#define FIND "20"
#define WRITE "30"
#define EXCLUSIVE "40"

#define ANY(rest) "(SELECT 1" rest " LIMIT 1) IS NOT NULL"
#define NONE(rest) "(SELECT 1" rest " LIMIT 1) IS NULL"
#define NOTICE(word) "news := news || ' " word "'"
#define MS(count) count " * interval '1 ms'"

#define ROWS "SELECT concat_ws(' ', key, tag, previous, checksum), body FROM cairn_journal WHERE key >= "
#define ROWS_OF(scope) "key BETWEEN " scope " << 36 AND (" scope " << 36) + 68719476735"
#define LAST_COMMIT(range) " FROM cairn_journal WHERE " range " AND tag & 1 = 0 ORDER BY key DESC LIMIT 1"
#define HAS_TAIL(key, checksum)                                                                   \
    "(" key " = 0 OR (SELECT checksum FROM cairn_journal WHERE key = " key ") = " checksum ")"

#define TURNS_OF(scope) " FROM cairn_turns WHERE scope = " scope
#define TURN(scope, id) " WHERE scope = " scope " AND request_id = " id
#define UPDATE_TURNS "UPDATE cairn_turns SET "
#define UNFINISHED_IN(scope) TURNS_OF(scope) " AND last_at IS NULL"
#define FINISHED_IN(scope) TURNS_OF(scope) " AND last_at > 0"
#define IS_PLACED " AND coalesce(place, 0) > 0"
#define IN_QUEUE(scope) UNFINISHED_IN(scope) IS_PLACED
#define DUE_IF_FIRST(time, scope) "CASE WHEN " NONE(IN_QUEUE(scope)) " THEN " time " END"
#define FROM_TURN(scope, id) " AND place >= (SELECT place FROM cairn_turns" TURN(scope, id) IS_PLACED ")"
/* Unless its writer will drive it, a turn that has become due is for any worker. */
#define OFFER "; IF reserve IS NULL THEN " NOTICE(NOTICE_DUE) "; END IF"

#define SCOPE_NAME "(SELECT name FROM cairn_scopes WHERE id = scope)"
#define DUE " FROM cairn_turns AS due WHERE due_at IS NOT NULL AND "
#define IS_IN_USE NONE(" FROM cairn_removals WHERE scope = due.scope") " AND "

#define SESSION(scope, session) " WHERE scope = " scope " AND session = " session
#define ROOTS_OF(scope) " FROM cairn_sessions WHERE scope = " scope " AND session > 's'"
#define LATEST " ORDER BY first_at DESC LIMIT 1"

#define SCOPES(condition)                                                                         \
    READ(5) "SELECT name, (SELECT session_id" ROOTS_OF("id") LATEST "), title, used_at, "         \
    "(SELECT 1" UNFINISHED_IN("id") " LIMIT 1) FROM cairn_scopes WHERE " IS_SHOWN condition       \
    " ORDER BY used_at DESC NULLS LAST, id DESC LIMIT #1"
#define IS_SHOWN "coalesce(name, '') >= ' ' AND "
/* A commit begins with its time. */
#define UNUSED                                                                                    \
    " FROM cairn_scopes WHERE " IS_SHOWN "used_at < #1 AND " NONE(UNFINISHED_IN("id"))            \
    " AND (SELECT substring(left(body, 20) FROM '^[0-9]{1,18}')::int8" LAST_COMMIT(ROWS_OF("id")) \
    ") < #1 ORDER BY used_at NULLS FIRST, id LIMIT 64"
#define REMOVE_EACH(query)                                                                        \
    EXCLUSIVE "FOR gone IN " query " LOOP DELETE FROM cairn_scopes WHERE id = gone; "             \
    "INSERT INTO cairn_removals VALUES (gone, 0) ON CONFLICT (scope) DO UPDATE SET due_at = 0; "  \
    NOTICE(NOTICE_ANY_SCOPE) "; END LOOP"
#define PURGE_SOME(table, key, count)                                                             \
    "DELETE FROM " table " WHERE scope = gone AND " key " = ANY (ARRAY(SELECT " key " FROM " table \
    " WHERE scope = gone LIMIT " count "))"
#define OR_LEFT_IN(table) " OR EXISTS (SELECT FROM " table " WHERE scope = gone)"

/* Nobody could renew a lease while the server was down. */
#define LEASE_LEFT(worker)                                                                        \
    "(SELECT greatest(renewed_at, pg_postmaster_start_time()) + lasts - now() "                   \
    "FROM cairn_workers WHERE cairn_workers.id = " worker ")"
#define LIVES(worker) LEASE_LEFT(worker) " > '0'"
#define HOME(name, owner)                                                                         \
    "SELECT worker FROM cairn_hands WHERE name = " name " AND owner = " owner " AND "             \
    LIVES("worker") " ORDER BY attached_at DESC LIMIT 1"

#define WAITING_CALLS(condition)                                                                  \
    READ(5) "SELECT " SCOPE_NAME ", scope, position, call_id, created_at FROM cairn_approvals "   \
    "WHERE " condition SCOPE_NAME " >= ' ' AND (created_at, id) > (#1, coalesce((SELECT id "      \
    "FROM cairn_approvals WHERE scope = (SELECT id FROM cairn_scopes WHERE name = ?2) "           \
    "AND call_id = ?3), 0)) ORDER BY created_at, id LIMIT #4"

#define STATE                                                                                     \
    "coalesce((SELECT max(CASE WHEN worker != '' THEN 5 WHEN due_at <= #1 THEN 4 ELSE 3 END)"     \
    UNFINISHED_IN("id") "), (SELECT 2 FROM cairn_failures WHERE scope = id), 1)"
#define HAS_PART(column, part) "strpos(lower(" column " COLLATE \"C\"), lower(" part " COLLATE \"C\")) > 0"
#define SURVEY(condition)                                                                         \
    READ(4) "SELECT name, title, used_at, " STATE " FROM cairn_scopes WHERE " IS_SHOWN condition  \
    " AND (used_at, id) < (#2, coalesce((SELECT id FROM cairn_scopes WHERE name = ?3), 1 << 30))" \
    " AND (" HAS_PART("name", "?4") " OR " HAS_PART("title", "?5") ") AND (#6 = 0 OR #6 = " STATE \
    ") ORDER BY used_at DESC NULLS LAST, id DESC LIMIT #7"
#define ADD_TO(column) ", " column " = used." column " + excluded." column
/* clang-format on */

/* The host ends a message of the server with " (SQLSTATE 23505)". */
static enum sql_failure classify(struct slice error)
{
    enum { STATE_LETTERS = 5, CLASS_LETTERS = 2 };
    if (!slice_contains(error, "(SQLSTATE ")) return FAILURE_AWAY;
    struct slice state = {error.ptr + error.len - STATE_LETTERS - 1, STATE_LETTERS};
    struct slice class = {state.ptr, CLASS_LETTERS};
    if (slice_is(state, "23505"))
        return slice_contains(error, "cairn_scopes_name") ? FAILURE_NAME_TAKEN : FAILURE_DUPLICATE;
    if (slice_is(state, "CA001")) return FAILURE_ABANDONED;
    if (slice_is(state, "CA002")) return FAILURE_CORRUPT;
    if (slice_is(class, "28") || slice_is_among(state, "3D000 42501 42939 CA003"))
        return FAILURE_DENIED;
    if (slice_is(class, "40") || slice_is_among(state, "57014 55P03")) return FAILURE_INTERRUPTED;
    return slice_is_among(class, "08 53 57 58") || slice_is(state, "25006") ? FAILURE_AWAY
                                                                            : FAILURE_OTHER;
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma): every entry is designated. */
const struct dialect postgres_dialect = {.classify = classify, .texts = {
    [SQL_LIST_TABLES] = READ(0) "NULL",
    [SQL_READ_FORMAT] = READ(2) "SELECT max(version), 1 FROM cairn_format",

    [SQL_BEGIN_COMMIT] =
        WRITE "PERFORM FROM cairn_scopes WHERE id = #1 AND name = ?2 AND " HAS_TAIL("#3", "#4") "; "
        "IF NOT FOUND THEN RAISE 'the session has been removed or restored'; END IF; "
        "news := news || ' ' || ?5; reserve := now() + " MS("nullif(#6, 0)"),
    [SQL_CHECK_TAIL] =
        READ(1) "SELECT name FROM cairn_scopes WHERE id = #1 AND name = ?2 AND " HAS_TAIL("#3", "#4"),
    [SQL_ADD_ROW] = WRITE "INSERT INTO cairn_journal VALUES (#1, #4, #5, #2, ?6)",
    [SQL_LIST_ROWS] = READ(2) ROWS "#1 AND key < #2 ORDER BY key LIMIT #3",
    [SQL_SEEK_ROWS] =
        READ(2) ROWS "coalesce((SELECT key" LAST_COMMIT("key > #1 AND key <= #2") "), #3) "
        "AND key < #4 ORDER BY key LIMIT #5",
    [SQL_LIST_CONTEXT_ROWS] =
        READ(2) ROWS "#1 AND key < #2 AND (tag & 2 = 0 OR key >= coalesce((SELECT key"
        LAST_COMMIT("key >= #1 AND key < #2") "), 0)) ORDER BY key LIMIT #5",

    /* Two sessions may store the same blob at once. */
    [SQL_DELETE_BLOB] =
        WRITE "PERFORM pg_advisory_xact_lock(hashtextextended(?1, 0)); "
        "DELETE FROM cairn_blobs WHERE digest = ?1",
    [SQL_ADD_BLOB_ROW] = WRITE "INSERT INTO cairn_blobs VALUES (?1, #2, #3, ?4)",
    [SQL_USE_BLOB] =
        WRITE "INSERT INTO cairn_blob_uses VALUES (#1, "
        "(SELECT digest FROM cairn_blobs WHERE digest = ?2 LIMIT 1)) ON CONFLICT DO NOTHING",
    [SQL_READ_BLOB] =
        READ(3) "SELECT start, checksum, body FROM cairn_blobs WHERE digest = ?1 AND start >= "
        "(SELECT max(start) FROM cairn_blobs WHERE digest = ?1 AND start <= #3) ORDER BY start LIMIT #4",

    /* A conflict would use an id up. */
    [SQL_ADD_SCOPE] =
        FIND "INSERT INTO cairn_scopes (name) SELECT ?1 WHERE " NONE(" FROM cairn_scopes WHERE name = ?1")
        " ON CONFLICT DO NOTHING",
    [SQL_FIND_ID] = READ(1) "SELECT id FROM cairn_scopes WHERE name = ?1",
    [SQL_FIND_SCOPE] =
        READ(4) "SELECT id, coalesce((SELECT min(first_at)" IN_QUEUE("id") "), "
        "(SELECT key & 68719476735" LAST_COMMIT(ROWS_OF("id")) ")), "
        "greatest((SELECT max(last_at)" FINISHED_IN("id") "), (SELECT max(first_at)" UNFINISHED_IN("id") ")), "
        "(SELECT string_agg(concat_ws(chr(9), first_at, coalesce(due_at, 0), request_id, owner), chr(10) "
        "ORDER BY first_at)" UNFINISHED_IN("id") " AND place IS NULL) FROM cairn_scopes WHERE name = ?1",
    [SQL_CHECK_SCOPE] = READ(1) "SELECT name FROM cairn_scopes WHERE id = #1",
    [SQL_LOCATE] =
        READ(4) "SELECT id, (SELECT first_at FROM cairn_turns" TURN("id", "?4") "), "
        "(SELECT last_at FROM cairn_turns" TURN("id", "?4") "), CASE WHEN #1 = 1 THEN "
        "greatest((SELECT max(last_at)" FINISHED_IN("id") "), (SELECT -min(place)" TURNS_OF("id") "), 0) END "
        "FROM cairn_scopes WHERE name = ?2",
    [SQL_MARK_TITLE] =
        WRITE "UPDATE cairn_scopes SET title = coalesce(title, ?1), used_at = #2 WHERE id = #3",
    [SQL_LIST_SCOPES] = SCOPES("used_at IS NOT NULL"),
    [SQL_LIST_BUSY] = SCOPES("id = ANY (ARRAY(SELECT scope FROM cairn_turns WHERE last_at IS NULL))"),
    [SQL_LIST_CHANGED] =
        READ(1) "SELECT seen.key FROM json_each_text(?1::json) AS seen WHERE seen.value::int8 >> 36 != "
        "coalesce((SELECT id FROM cairn_scopes WHERE name = seen.key), 0) "
        "OR " ANY(" FROM cairn_journal WHERE key = seen.value::int8"),

    [SQL_ADD_REMOVAL] = REMOVE_EACH("SELECT #1"),
    [SQL_LIST_UNUSED] = READ(1) "SELECT name" UNUSED,
    [SQL_REMOVE_UNUSED] = REMOVE_EACH("SELECT id" UNUSED),
    [SQL_FIND_REMOVAL] = READ(1) "SELECT 1 FROM cairn_removals WHERE due_at <= #1 LIMIT 1",
    [SQL_EXPIRE_COPIES] = REMOVE_EACH("SELECT scope FROM cairn_removals WHERE due_at BETWEEN 1 AND #1"),
    [SQL_PURGE] =
        EXCLUSIVE "FOR gone IN SELECT scope FROM cairn_removals WHERE due_at = 0 LIMIT 32 LOOP "
        "DELETE FROM cairn_journal WHERE key = ANY (ARRAY(SELECT key FROM cairn_journal WHERE "
            ROWS_OF("gone") " LIMIT 256)); "
        "FOR blob IN " PURGE_SOME("cairn_blob_uses", "digest", "16") " RETURNING digest LOOP "
            "DELETE FROM cairn_blobs WHERE digest = blob AND " NONE(" FROM cairn_blob_uses WHERE digest = blob")
        "; END LOOP; DELETE FROM cairn_approvals WHERE scope = gone; "
        "DELETE FROM cairn_failures WHERE scope = gone; "
        PURGE_SOME("cairn_turns", "request_id", "1024") "; "
        PURGE_SOME("cairn_sessions", "session", "1024") "; "
        "EXIT WHEN EXISTS (SELECT FROM cairn_journal WHERE " ROWS_OF("gone") ")"
            OR_LEFT_IN("cairn_blob_uses") OR_LEFT_IN("cairn_turns") OR_LEFT_IN("cairn_sessions") "; "
        "DELETE FROM cairn_removals WHERE scope = gone; END LOOP",

    [SQL_LIST_COPY] =
        WRITE "INSERT INTO cairn_removals SELECT id, #1 FROM cairn_scopes WHERE name = ?2 "
        "ON CONFLICT DO NOTHING",
    [SQL_RENEW_COPY] =
        WRITE "UPDATE cairn_removals SET due_at = #2 WHERE scope = #1 AND coalesce(due_at, 0) > 0; "
        "IF NOT FOUND THEN RAISE 'the copy has been abandoned' USING ERRCODE = 'CA001'; END IF; "
        "reserve := now()",
    [SQL_ABANDON_COPY] = REMOVE_EACH("SELECT scope FROM cairn_removals WHERE scope = #1"),
    [SQL_UNLIST_COPY] = EXCLUSIVE "DELETE FROM cairn_removals WHERE scope = #1",
    [SQL_FREE_NAME] =
        EXCLUSIVE "DELETE FROM cairn_scopes WHERE name = ?1 AND " NONE(" FROM cairn_journal WHERE " ROWS_OF("id")),
    [SQL_NAME_COPY] =
        EXCLUSIVE "UPDATE cairn_scopes SET name = ?1, used_at = #2 WHERE id = #3; "
        NOTICE(NOTICE_ANY_SCOPE " " NOTICE_DUE),
    [SQL_FIND_COPY] =
        READ(1) "SELECT (SELECT session_id" ROOTS_OF("id") LATEST ") FROM cairn_scopes WHERE id = #1 AND name = ?2",

    [SQL_ADD_TURN] =
        WRITE "INSERT INTO cairn_turns VALUES (#1, #3, NULL, " DUE_IF_FIRST("#5", "#1") ", #7, reserve, ?2, ?4, '')" OFFER,
    [SQL_ADD_LATER_TURN] =
        WRITE "INSERT INTO cairn_turns VALUES (#1, #3, NULL, #5, NULL, NULL, ?2, ?4, '')" OFFER,
    [SQL_ADD_STEER] =
        WRITE "INSERT INTO cairn_turns VALUES (#1, 0, -#3, NULL, NULL, NULL, ?2, '', '') ON CONFLICT DO NOTHING",
    [SQL_FIND_TURN] =
        READ(3) "SELECT first_at, last_at, nullif(greatest(place, 0), 0) FROM cairn_turns" TURN("#1", "?2"),
    /* If it has finished, it did so after the turn that finished last had begun. */
    [SQL_FIND_LATEST_TURN] =
        READ(3) "SELECT first_at, last_at, request_id" UNFINISHED_IN("#1") " UNION ALL "
        "SELECT first_at, last_at, request_id" FINISHED_IN("#1") " AND last_at >= (SELECT first_at"
        FINISHED_IN("#1") " ORDER BY last_at DESC LIMIT 1)" LATEST,
    [SQL_LIST_UNFINISHED] =
        READ(1) "SELECT request_id" UNFINISHED_IN("#1") " AND first_at <= #2 UNION ALL "
        "SELECT request_id" FINISHED_IN("#1") " AND first_at <= #2 AND last_at > #2",
    [SQL_LIST_PLACED] =
        READ(4) "SELECT first_at, last_at, place, request_id" TURNS_OF("#1")
        " AND place > 0 AND place < #2 ORDER BY place DESC LIMIT #3",
    [SQL_LIST_FROM_TURN] = READ(1) "SELECT request_id" TURNS_OF("#1") FROM_TURN("#1", "?3") " ORDER BY place",
    [SQL_SET_PLACE] =
        WRITE UPDATE_TURNS "place = #1, reserved_until = reserve, due_at = " DUE_IF_FIRST("#2", "#3")
        TURN("#3", "?5") " AND last_at IS NULL" OFFER,
    [SQL_SET_REWOUND] =
        WRITE UPDATE_TURNS "place = -#1 WHERE coalesce(last_at, 0) > 0 AND scope = #2" FROM_TURN("#2", "?4"),
    [SQL_SET_OWNER] = WRITE UPDATE_TURNS "owner = ?1, reserved_until = reserve" TURN("#2", "?3") OFFER,
    [SQL_SET_RUNNING] = WRITE UPDATE_TURNS "worker = ?1, due_at = least(due_at, #2)" TURN("#3", "?4"),
    [SQL_SET_PARKED] =
        WRITE UPDATE_TURNS "worker = '', reserved_until = NULL, due_at = nullif(#1, 0)" TURN("#2", "?3") OFFER,
    [SQL_SET_WOKEN] =
        WRITE UPDATE_TURNS "due_at = #1, reserved_until = reserve" TURN("#2", "?3") " AND worker = ''" OFFER,
    [SQL_SET_NEXT_DUE] =
        WRITE UPDATE_TURNS "due_at = #1, reserved_until = reserve"
        TURN("#2", "(SELECT request_id" IN_QUEUE("#2") " AND request_id != ?4 ORDER BY coalesce(place, 0) LIMIT 1)")
        " AND due_at IS NULL AND (SELECT due_at FROM cairn_turns" TURN("#2", "?4") IS_PLACED ") IS NOT NULL; "
        "IF FOUND THEN NULL" OFFER "; END IF",
    [SQL_SET_FINISHED] =
        WRITE UPDATE_TURNS "last_at = #1, worker = '', due_at = NULL, reserved_until = NULL" TURN("#2", "?3"),
    [SQL_SET_WORKER] = WRITE UPDATE_TURNS "worker = ?1 WHERE scope = #2 AND last_at IS NULL AND worker != ''",
    [SQL_LIST_DUE] =
        READ(3) "SELECT " SCOPE_NAME ", due_at, scope" DUE IS_IN_USE
        "owner = ?1 AND worker = '' AND (due_at, scope) > (#2, #3) ORDER BY due_at, scope LIMIT #4",
    [SQL_CLAIM_DUE] =
        LOOSE(1) UPDATE_TURNS "reserved_until = now() + " MS("#4") " WHERE ctid = ANY (ARRAY(SELECT ctid"
        DUE IS_IN_USE "owner = ?1 AND worker = '' AND due_at <= #2 AND coalesce(reserved_until <= now(), true) "
        "AND coalesce((" HOME(SCOPE_NAME, "?1") "), ?5) = ?5 "
        "ORDER BY due_at, scope LIMIT #3 FOR UPDATE SKIP LOCKED)) RETURNING " SCOPE_NAME,
    [SQL_LIST_UNNAMED_DUE] =
        READ(1) "SELECT " SCOPE_NAME DUE IS_IN_USE "owner >= '#' AND owner < chr(36) AND owner != ?1 LIMIT #2",
    /* One seek for each worker, however many turns it drives. */
    [SQL_LIST_WORKERS] =
        READ(2) "WITH RECURSIVE busy (id) AS (SELECT '' COLLATE \"C\" UNION ALL SELECT (SELECT min(worker)"
        DUE "owner = ?1 AND worker > id) FROM busy WHERE id IS NOT NULL) SELECT id, "
        "greatest(ceil(1000 * extract(epoch FROM " LEASE_LEFT("busy.id") ")), 0)::int8 FROM busy WHERE id > ''",
    [SQL_LIST_DRIVEN] = READ(1) "SELECT " SCOPE_NAME DUE IS_IN_USE "owner = ?1 AND worker = ?2",
    /* A row that is locked is being written by someone who will set its worker. */
    [SQL_RELEASE_WORKER] =
        LOOSE(0) UPDATE_TURNS "worker = '', reserved_until = NULL WHERE ctid = ANY (ARRAY(SELECT ctid"
        DUE "owner = ?1 AND worker = ?2 FOR UPDATE SKIP LOCKED)); IF FOUND THEN " NOTICE(NOTICE_DUE) "; END IF",

    [SQL_ADD_APPROVAL] =
        WRITE "INSERT INTO cairn_approvals VALUES (DEFAULT, #1, #3, #4, ?2) "
        "ON CONFLICT (scope, call_id) DO UPDATE SET position = #3, created_at = #4",
    [SQL_END_APPROVAL] = WRITE "DELETE FROM cairn_approvals WHERE scope = #1 AND call_id = ?2",
    [SQL_END_APPROVALS] = WRITE "DELETE FROM cairn_approvals WHERE scope = #1",
    [SQL_LIST_APPROVALS] = WAITING_CALLS("position > 0 AND "),

    /* The last tenth of a lease is for the others to take its turns up. */
    [SQL_ADD_LEASE] =
        LOOSE(0) "INSERT INTO cairn_workers VALUES (?1, now(), " MS("0.9 * #3") ") "
        "ON CONFLICT (id) DO UPDATE SET renewed_at = now()",
    [SQL_END_LEASE] =
        LOOSE(0) "DELETE FROM cairn_workers WHERE id = ?1 OR renewed_at + lasts < now() - interval '1 day'; "
        "DELETE FROM cairn_hands WHERE " NONE(" FROM cairn_workers WHERE id = worker") "; " NOTICE(NOTICE_DUE),
    [SQL_FIND_LEASE] = READ(1) "SELECT 1 WHERE " LIVES("?1"),

    [SQL_ADD_HOME] =
        LOOSE(0) "INSERT INTO cairn_hands VALUES (?1, ?2, ?3, #4, now()) ON CONFLICT (name, worker) "
        "DO UPDATE SET stamp = greatest(#4, cairn_hands.stamp), attached_at = now()",
    [SQL_END_HOME] =
        LOOSE(0) "DELETE FROM cairn_hands WHERE name = ?1 AND worker = ?2 AND stamp <= #3; " NOTICE(NOTICE_DUE),
    [SQL_FIND_HOME] = READ(1) HOME("?1", "?2"),

    [SQL_ADD_SESSION] = WRITE "INSERT INTO cairn_sessions VALUES (#1, #5, #6, ?2, ?3, ?4)",
    [SQL_SET_CONTEXT] = WRITE "UPDATE cairn_sessions SET context_at = #1" SESSION("#2", "?3"),
    [SQL_CLOSE_SESSION] = WRITE "UPDATE cairn_sessions SET closed = true" SESSION("#1", "?2"),
    [SQL_FIND_CONTEXT] = READ(2) "SELECT session_id, context_at FROM cairn_sessions" SESSION("#1", "?2"),
    [SQL_FIND_ROOT] =
        READ(2) "SELECT (SELECT session" ROOTS_OF("#1") " AND ?2 IN ('', session_id)" LATEST "), "
        "coalesce(max(substring(session FROM '^s([0-9]{1,18})')::int8), 0) + 1" ROOTS_OF("#1"),
    [SQL_FIND_LATEST_ROOT] = READ(3) "SELECT session, context_at, first_at" ROOTS_OF("#1") LATEST,
    [SQL_LIST_AGENTS] =
        READ(2) "SELECT session, notes FROM cairn_sessions WHERE scope = #1 AND session < 's' "
        "AND NOT closed ORDER BY first_at DESC LIMIT #2",

    [SQL_LIST_FACTS] = READ(3) "SELECT fact, value, learned_at FROM cairn_services WHERE service = ?1",
    /* All sessions share these rows, so no commit waits for one. A fact can be learned again. */
    [SQL_SAVE_FACT] =
        WRITE "IF pg_try_advisory_xact_lock(hashtextextended(?1, 0)) THEN "
        "INSERT INTO cairn_services VALUES (?1, ?2, ?3::numeric, #4) "
        "ON CONFLICT (service, fact) DO UPDATE SET value = excluded.value, learned_at = #4; END IF",

    [SQL_ADD_FAILURE] = WRITE "INSERT INTO cairn_failures VALUES (#1) ON CONFLICT DO NOTHING",
    [SQL_END_FAILURE] = WRITE "DELETE FROM cairn_failures WHERE scope = #1",
    [SQL_ADD_USAGE] =
        WRITE "INSERT INTO cairn_usage AS used VALUES (#1, #2, ?3, 1, #4, #5, #6, #7, #8, "
        "nullif(?9, '')::numeric) ON CONFLICT (day, scope, model) DO UPDATE SET "
        "requests = used.requests + 1" ADD_TO("input") ADD_TO("cache_read") ADD_TO("cache_write")
        ADD_TO("output") ADD_TO("reasoning") ADD_TO("cost"),
    [SQL_SUM_USAGE] =
        READ(5) "SELECT to_char(timestamp 'epoch' + day * interval '1 day', 'YYYY-MM-DD'), model, "
        "sum(requests), concat_ws(' ', sum(input), sum(cache_read), sum(cache_write), sum(output), "
        "sum(reasoning), sum(cost)), count(*) - count(cost) FROM cairn_usage WHERE day >= #1 "
        "GROUP BY day, model ORDER BY day, model",
    [SQL_LIST_INBOX] = WAITING_CALLS(""),
    [SQL_SURVEY_ALL] = SURVEY("used_at IS NOT NULL"),
    [SQL_SURVEY_ACTIVE] =
        SURVEY("id = ANY (ARRAY(SELECT scope FROM cairn_turns WHERE last_at IS NULL "
               "UNION ALL SELECT scope FROM cairn_failures))"),
}};
/* NOLINTEND(bugprone-suspicious-missing-comma) */
/* clang-format on */
