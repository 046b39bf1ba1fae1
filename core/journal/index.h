/* index.h: the tables that say where in the log to look.
 *
 * I1. Each index row follows from records alone and changes in their transaction, so copying a log
 *     through a draft, as an import does, rebuilds the index. */
#ifndef CAIRN_JOURNAL_INDEX_H
#define CAIRN_JOURNAL_INDEX_H

#include "journal/commit.h"
#include "store/sql.h"

/* Appends to `draft->index` what `record` calls for. */
void index_record(struct draft *draft, const struct record *record);

/* Looks a turn up. The row holds the positions of its `queued` and, if any, of its `result`. Then
 * comes its place in the conversation, unless it is for later or has been rewound. */
void index_put_find_turn(struct buffer *out, uint64_t scope_id, struct slice request_id);

/* The same for the turn that was submitted last, with its id in a third cell. */
void index_put_find_latest_turn(struct buffer *out, uint64_t scope_id);

/* The last `count` turns whose place is below `before`, latest first: the three cells of
 * index_put_find_turn, and the id. */
void index_put_list_placed(struct buffer *out, uint64_t scope_id, uint64_t before, uint64_t count);

/* Looks a steer up by its escaped id. There is a row if it was ever queued. */
void index_put_find_steer(struct buffer *out, uint64_t scope_id, struct slice id);

/* Whether the steer in the row that it found had another prompt. */
bool index_steer_differs(const struct row *steer, struct slice prompt);

/* The row holds the session's `session_id` and the position at which its live context starts. */
void index_put_find_context(struct buffer *out, uint64_t scope_id, struct slice key);

/* Looks up the root session with that id, or the latest if `id` is empty. There is always a row:
 * the session's key, or null; then the number for the key of a new one. */
void index_put_find_root(struct buffer *out, uint64_t scope_id, struct slice id);

/* The key and notes of the `count` newest subagents that have not been closed. */
void index_put_list_agents(struct buffer *out, uint64_t scope_id, size_t count);

/* Finds a scope by name without reading it. The row holds its id, or 0 if that is damaged; the two
 * positions of the turn `request_id`, if there is such a turn; and, if asked, the position of the
 * latest result or rewind. */
void index_put_locate(struct buffer *out, struct slice scope, struct slice request_id,
                      bool with_latest);

/* The request ids of the turns that were unfinished after the commit at `position`. */
void index_put_list_unfinished(struct buffer *out, uint64_t scope_id, uint64_t position);

/* Scopes that have had a turn, last used first: name, latest `session_id`, escaped title, time of
 * use, and a cell that is not null if a turn is unfinished. */
void index_put_list_scopes(struct buffer *out, uint64_t count, bool only_unfinished);

#endif
