#include "store/due.h"

uint64_t due_at_once(uint64_t now)
{
    return MAX_OF(now, DUE_LEAD_MS + 1) - DUE_LEAD_MS; /* DU4 */
}

uint64_t due_when_parked(yyjson_val *notes)
{
    uint64_t until = json_get_number(notes, "until");
    return until == 0 && json_get_is(notes, "reason", "hand") ? DUE_WHEN_ASKED : until;
}

void due_put_queued(struct buffer *out, struct turn_key turn, uint64_t position, uint64_t place,
                    struct slice owner)
{
    PUT_SQL(out, SQL_ADD_TURN, turn.scope_id, turn.request_id, position, owner,
            due_at_once(turn.time), turn.scope_id, place);
}

void due_put_later(struct buffer *out, struct turn_key turn, uint64_t position, uint64_t at,
                   struct slice owner)
{
    PUT_SQL(out, SQL_ADD_LATER_TURN, turn.scope_id, turn.request_id, position, owner, at);
}

void due_put_joined(struct buffer *out, struct turn_key turn, uint64_t place)
{
    PUT_SQL(out, SQL_SET_PLACE, place, due_at_once(turn.time), turn.scope_id, turn.scope_id,
            turn.request_id);
}

void due_put_claimed(struct buffer *out, struct turn_key turn, struct slice owner)
{
    PUT_SQL(out, SQL_SET_OWNER, owner, turn.scope_id, turn.request_id);
}

void due_put_running(struct buffer *out, struct turn_key turn, struct slice worker)
{
    PUT_SQL(out, SQL_SET_RUNNING, worker, due_at_once(turn.time), turn.scope_id, turn.request_id,
            worker, due_at_once(turn.time));
}

void due_put_parked(struct buffer *out, struct turn_key turn, uint64_t until)
{
    if (until != 0 && until <= turn.time) until = due_at_once(turn.time);
    PUT_SQL(out, SQL_SET_PARKED, until, turn.scope_id, turn.request_id);
}

void due_put_woken(struct buffer *out, struct turn_key turn)
{
    PUT_SQL(out, SQL_SET_WOKEN, due_at_once(turn.time), turn.scope_id, turn.request_id);
}

void due_put_finished(struct buffer *out, struct turn_key turn, uint64_t position)
{
    /* The next turn takes its place at the head, if it had that place (DU1). */
    PUT_SQL(out, SQL_SET_NEXT_DUE, due_at_once(turn.time), turn.scope_id, turn.scope_id,
            turn.request_id, turn.scope_id, turn.request_id);
    PUT_SQL(out, SQL_SET_FINISHED, position, turn.scope_id, turn.request_id);
}

void due_put_opened(struct buffer *out, uint64_t scope_id, struct slice worker)
{
    PUT_SQL(out, SQL_SET_WORKER, worker, scope_id, scope_id);
}

void due_put_list(struct buffer *out, struct slice owner, struct due_cursor after, size_t count)
{
    PUT_SQL(out, SQL_LIST_DUE, owner, after.due_at, after.scope_id, count);
}

void due_put_claim(struct buffer *out, struct slice owner, uint64_t now, size_t count,
                   uint64_t reserve_ms, struct slice worker)
{
    PUT_SQL(out, SQL_CLAIM_DUE, owner, now, count, reserve_ms, worker);
}

void due_put_list_unnamed(struct buffer *out, struct slice own, size_t count)
{
    PUT_SQL(out, SQL_LIST_UNNAMED_DUE, escaped(own), count);
}

void due_put_list_workers(struct buffer *out, struct slice owner)
{
    PUT_SQL(out, SQL_LIST_WORKERS, owner);
}

void due_put_list_driven(struct buffer *out, struct slice owner, struct slice worker)
{
    PUT_SQL(out, SQL_LIST_DRIVEN, owner, worker);
}

void due_put_release(struct buffer *out, struct slice owner, struct slice worker)
{
    PUT_SQL(out, SQL_RELEASE_WORKER, owner, worker);
}

void lease_put_renew(struct buffer *out, struct slice worker, uint64_t now, uint64_t lease_ms)
{
    PUT_SQL(out, SQL_DELETE_LEASES, worker, now);
    PUT_SQL(out, SQL_ADD_LEASE, worker, now, lease_ms);
}

void lease_put_end(struct buffer *out, struct slice worker)
{
    PUT_SQL(out, SQL_END_LEASE, worker);
}

void lease_put_find(struct buffer *out, struct slice worker, uint64_t now)
{
    PUT_SQL(out, SQL_FIND_LEASE, worker, now);
}

void changes_put_list(struct buffer *out, struct slice seen)
{
    PUT_SQL(out, SQL_LIST_CHANGED, seen);
}
