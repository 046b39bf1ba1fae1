/* due.h: the index of work, in four columns of `cairn_turns`, and the leases of workers.
 *
 * DU1. Of a scope's queue only the head has a `due_at`, and only while it can go on, or will at
 *      that time. One that waits for a person is in no index of work, and costs nothing.
 * DU2. `worker` is whoever drives the turn, and is empty while nobody does.
 * DU3. These say where to look. The log decides, so a row that is due too soon costs only a read.
 * DU4. A turn that can go on at once is dated long ago, so it stays due if the clock is set back or
 *      the reader's is behind the writer's. Such turns keep their order.
 * DU5. `place` is the seq at which a turn joined the queue. One for a later time has none until
 *      then, and is due at that time. A rewind gives its turns its own position, negated. */
#ifndef CAIRN_STORE_DUE_H
#define CAIRN_STORE_DUE_H

#include "store/sql.h"

/* The `due_at` of a turn that waits for a machine. Settings that have changed may let it go on, so
 * it is looked at when an agent starts. */
#define DUE_WHEN_ASKED (UINT64_C(1) << 53)

/* The last that a JavaScript Date can hold. */
#define LATEST_TIME UINT64_C(8640000000000000)

#define DUE_LEAD_MS (UINT64_C(1) << 35) /* About a year. */

/* DU4 */
uint64_t due_at_once(uint64_t now);

/* The `due_at` that the notes of a `parked` record call for, or 0 for none. */
uint64_t due_when_parked(yyjson_val *notes);

/* A turn, by its escaped id, at the time of a commit. */
struct turn_key {
    uint64_t scope_id;
    struct slice request_id;
    uint64_t time;
};

/* Each goes in the transaction of the record that it follows from. Owners are escaped. */
void due_put_queued(struct buffer *out, struct turn_key turn, uint64_t position, uint64_t place,
                    struct slice owner);
void due_put_later(struct buffer *out, struct turn_key turn, uint64_t position, uint64_t at,
                   struct slice owner);
void due_put_joined(struct buffer *out, struct turn_key turn, uint64_t place);
void due_put_claimed(struct buffer *out, struct turn_key turn, struct slice owner);
void due_put_running(struct buffer *out, struct turn_key turn, struct slice worker);
void due_put_parked(struct buffer *out, struct turn_key turn, uint64_t until);
void due_put_woken(struct buffer *out, struct turn_key turn);
void due_put_finished(struct buffer *out, struct turn_key turn, uint64_t position);
void due_put_opened(struct buffer *out, uint64_t scope_id, struct slice worker);

/* Where a list of due turns has got to. */
struct due_cursor {
    uint64_t due_at;
    uint64_t scope_id;
};

/* The owner's turns that nobody drives, soonest first: the scope's name, and a cursor's members. */
void due_put_list(struct buffer *out, struct slice owner, struct due_cursor after, size_t count);

/* Keeps up to `count` due turns from other workers for `reserve_ms`, and gives their scopes' names.
 * It passes over those that are reserved, and those whose hand is at another worker. */
void due_put_claim(struct buffer *out, struct slice owner, uint64_t now, size_t count,
                   uint64_t reserve_ms, struct slice worker);

/* The names of scopes whose due turn is an unnamed agent's, other than `own`. */
void due_put_list_unnamed(struct buffer *out, struct slice own, size_t count);

/* The workers that drive the owner's turns. */
void due_put_list_workers(struct buffer *out, struct slice owner);

/* The names of the scopes where that worker does. */
void due_put_list_driven(struct buffer *out, struct slice owner, struct slice worker);

/* Makes a dead worker's turns due. */
void due_put_release(struct buffer *out, struct slice owner, struct slice worker);

/* Times are on the wall clock, which Postgres ignores for its own. Renewing also forgets the leases
 * that have run out. */
void lease_put_renew(struct buffer *out, struct slice worker, uint64_t now, uint64_t lease_ms);
void lease_put_end(struct buffer *out, struct slice worker);
void lease_put_find(struct buffer *out, struct slice worker, uint64_t now); /* A row if it lasts. */

/* `seen` is a JSON object from the name of a scope to the key that its next row will have. Gives
 * the names of those that have been written to, made or removed. */
void changes_put_list(struct buffer *out, struct slice seen);

#endif
