/* index.h: the tables that say where in the log to look.
 *
 * I1. Each index row follows from records alone and changes in their transaction, so copying a log
 *     through a draft, as an import does, rebuilds the index. */
#ifndef CAIRN_JOURNAL_INDEX_H
#define CAIRN_JOURNAL_INDEX_H

#include "journal/commit.h"

/* Appends to `draft->index` what `record` calls for. */
void index_record(struct draft *draft, const struct record *record);

/* Looks a turn up. The row holds the positions of its `queued` and, if any, of its `result`. */
void index_put_find_turn(struct buffer *out, uint64_t scope_id, struct slice request_id);

/* Looks a steer up by its escaped id. There is a row if it was ever queued. */
void index_put_find_steer(struct buffer *out, uint64_t scope_id, struct slice id);

#endif
