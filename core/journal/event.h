/* event.h: what a record looks like from outside.
 *
 * E1. Events are derived from committed records and from nothing else, so what is published as it
 *     happens and what is paged later are the same bytes. */
#ifndef CAIRN_JOURNAL_EVENT_H
#define CAIRN_JOURNAL_EVENT_H

#include "journal/commit.h"
#include "store/store.h"

/* Appends `{seq, request_id, created_at, event}` for a record that IS_EVENT, and returns the size
 * of `event`. One larger than `value_limit` becomes an `omitted` marker. */
size_t event_put(struct buffer *out, const struct record *record, uint64_t value_limit);

/* The size of the record's `event` if that is over `limit`, and otherwise 0. */
size_t event_size_past(struct arena *scratch, const struct record *record, uint64_t limit);

/* Appends the event's members other than its type, each after a comma. */
void event_put_members(struct buffer *out, const struct record *record);

/* Hands the commit's events to the host. */
void event_publish(const struct store *store, struct slice scope, const struct commit *commit);

#endif
