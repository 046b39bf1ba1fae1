#include "store/due.h"

#define UPDATE SQL "UPDATE cairn_turns SET "
#define OF_TURN " WHERE scope = " NUMBER " AND request_id = ?"
#define UNFINISHED                                                                         \
    " FROM cairn_turns INDEXED BY cairn_turns_unfinished WHERE last_at IS NULL AND scope " \
    "= " NUMBER
#define DUE " FROM cairn_turns INDEXED BY cairn_turns_due"
#define SCOPE_NAME "(SELECT name FROM cairn_scopes WHERE id = scope)"
#define IS_DUE " WHERE due_at IS NOT NULL AND "

static uint64_t at_once(uint64_t now)
{
    return MAX_OF(now, DUE_LEAD_MS + 1) - DUE_LEAD_MS; /* DU4 */
}

void due_put_queued(struct buffer *out, struct turn_key turn, uint64_t position, struct slice owner)
{
    PUT(out,
        SQL "INSERT INTO cairn_turns VALUES (" NUMBER ", ?, " NUMBER
            ", NULL, ?, '', (SELECT " NUMBER " WHERE NOT EXISTS (SELECT 1" UNFINISHED ")))" BIND,
        turn.scope_id, BIND, turn.request_id, BIND, position, BIND, owner, BIND, at_once(turn.time),
        BIND, turn.scope_id);
}

static void put_key(struct buffer *out, struct turn_key turn)
{
    PUT(out, BIND, turn.scope_id, BIND, turn.request_id);
}

void due_put_claimed(struct buffer *out, struct turn_key turn, struct slice owner)
{
    PUT(out, UPDATE "owner = ?" OF_TURN BIND, owner);
    put_key(out, turn);
}

/* A Durable Object bills each row that is written, and there this changes nothing. */
void due_put_running(struct buffer *out, struct turn_key turn, struct slice worker)
{
    PUT(out,
        UPDATE "worker = ?, due_at = " NUMBER OF_TURN
               " AND (worker != ? OR due_at IS NULL OR due_at > " NUMBER ")" BIND,
        worker, BIND, at_once(turn.time));
    put_key(out, turn);
    PUT(out, BIND, worker, BIND, at_once(turn.time));
}

void due_put_parked(struct buffer *out, struct turn_key turn, uint64_t until)
{
    if (until != 0 && until <= turn.time) until = at_once(turn.time);
    PUT(out, UPDATE "worker = '', due_at = nullif(" NUMBER ", 0)" OF_TURN BIND, until);
    put_key(out, turn);
}

void due_put_woken(struct buffer *out, struct turn_key turn)
{
    PUT(out, UPDATE "due_at = " NUMBER OF_TURN " AND worker = ''" BIND, at_once(turn.time));
    put_key(out, turn);
}

void due_put_finished(struct buffer *out, struct turn_key turn, uint64_t position)
{
    /* The next turn takes its place at the head, if it had that place (DU1). */
    PUT(out,
        UPDATE "due_at = " NUMBER " WHERE scope = " NUMBER " AND due_at IS NULL AND request_id = "
               "(SELECT request_id" UNFINISHED " AND request_id != ? ORDER BY first_at LIMIT 1) "
               "AND (SELECT due_at FROM cairn_turns" OF_TURN ") IS NOT NULL" BIND,
        at_once(turn.time), BIND, turn.scope_id);
    put_key(out, turn);
    put_key(out, turn);
    PUT(out, UPDATE "last_at = " NUMBER ", worker = '', due_at = NULL" OF_TURN BIND, position);
    put_key(out, turn);
}

void due_put_opened(struct buffer *out, uint64_t scope_id, struct slice worker)
{
    PUT(out,
        UPDATE "worker = ? WHERE scope = " NUMBER " AND request_id IN (SELECT request_id" UNFINISHED
               " AND worker != '')" BIND,
        worker, BIND, scope_id, BIND, scope_id);
}

void due_put_list(struct buffer *out, struct slice owner, struct due_cursor after, size_t count)
{
    PUT(out,
        SQL "SELECT " SCOPE_NAME ", CAST(due_at AS TEXT), "
            "CAST(scope AS TEXT)" DUE IS_DUE
            "owner = ? AND worker = '' AND (due_at, scope) > (" NUMBER ", " NUMBER
            ") ORDER BY due_at, scope LIMIT " NUMBER BIND,
        owner, BIND, after.due_at, BIND, after.scope_id, BIND, count);
}

void due_put_list_unnamed(struct buffer *out, struct slice own, size_t count)
{
    PUT(out,
        SQL "SELECT " SCOPE_NAME DUE IS_DUE
            "owner >= '#' AND owner < '$' AND owner != ? LIMIT " NUMBER BIND,
        own, BIND, count);
}

/* One seek for each worker, however many turns it drives. */
void due_put_list_workers(struct buffer *out, struct slice owner)
{
    PUT(out,
        SQL "SELECT id FROM (WITH RECURSIVE found (id) AS (SELECT '' UNION ALL SELECT (SELECT "
            "min(worker)" DUE IS_DUE "owner = ? AND worker > id) FROM found WHERE id IS NOT NULL) "
            "SELECT id FROM found) WHERE id > ''" BIND,
        owner);
}

void due_put_list_driven(struct buffer *out, struct slice owner, struct slice worker)
{
    PUT(out, SQL "SELECT " SCOPE_NAME DUE IS_DUE "owner = ? AND worker = ?" BIND, owner, BIND,
        worker);
}

void due_put_release(struct buffer *out, struct slice owner, struct slice worker)
{
    PUT(out, UPDATE "worker = ''" IS_DUE "owner = ? AND worker = ?" BIND, owner, BIND, worker);
}

void lease_put_renew(struct buffer *out, struct slice worker, uint64_t now, uint64_t lease_ms)
{
    PUT(out, SQL "DELETE FROM cairn_workers WHERE id = ? OR expires_at <= " NUMBER BIND, worker,
        BIND, now, SQL "INSERT INTO cairn_workers VALUES (?, " NUMBER ")" BIND, worker, BIND,
        now + lease_ms);
}

void lease_put_end(struct buffer *out, struct slice worker)
{
    PUT(out, SQL "DELETE FROM cairn_workers WHERE id = ?" BIND, worker);
}

void lease_put_find(struct buffer *out, struct slice worker, uint64_t now)
{
    PUT(out, SQL "SELECT id FROM cairn_workers WHERE id = ? AND expires_at > " NUMBER BIND, worker,
        BIND, now);
}

void changes_put_list(struct buffer *out, struct slice seen)
{
    PUT(out,
        SQL "SELECT seen.key FROM json_each(?) AS seen WHERE seen.value >> 36 != "
            "coalesce((SELECT id FROM cairn_scopes WHERE name = seen.key), 0) "
            "OR EXISTS (SELECT 1 FROM cairn_log WHERE cairn_log.key = seen.value)" BIND,
        seen);
}
