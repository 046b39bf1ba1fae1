/* portable.h: a scope's log as JSON lines, for moving it between databases (docs/format.md).
 *
 * O1. Writing what was read gives the same lines, so the events of a copy are those of its source.
 * O2. Lines come from outside. Whatever they hold, the records read from them are well formed:
 *     their events are JSON and their text is valid. */
#ifndef CAIRN_JOURNAL_PORTABLE_H
#define CAIRN_JOURNAL_PORTABLE_H

#include "journal/commit.h"

void portable_put_header(struct buffer *out);
void portable_put_commit(struct buffer *out, struct arena *scratch, const struct commit *commit);
void portable_put_end(struct buffer *out);

/* Why `line` is no header that this release reads, or nothing. */
struct slice portable_check_header(struct arena *arena, yyjson_val *line);

bool portable_is_end(yyjson_val *line);

/* Fills in the records, with their `seq` and `time`, and `context` for the turns that had one.
 * Returns what is wrong with `line`, or nothing.
 */
struct slice portable_read_commit(struct commit *out, struct arena *arena, yyjson_val *line,
                                  struct slice context);

#endif
