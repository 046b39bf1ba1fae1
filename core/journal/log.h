/* log.h: commits as rows of `cairn_journal`: writing one, and reading a range of them.
 *
 * L1. A row's key is its scope's id and its position, and is the primary key. A writer that has not
 *     read the whole log collides with a row it has not seen, and its transaction fails.
 * L2. A long commit is cut between characters into rows at the positions that follow.
 * L3. A scope may be removed between two reads. Each page checks, so that a scan never takes the
 *     rows it had by then for all of them.
 * L4. A scan misses no damage in its range. Each row has a checksum, and each commit must begin
 *     where the last one ended. A scan of contexts passes over other commits, so each commit names
 *     the last that changed a context, and that scan ends with the last commit of any kind.
 * L5. A server that fails over or is restored may lose what a running instance has read. So on
 *     Postgres each commit, and each read that goes on from memory, checks the last row that it
 *     knows. If that is gone, the scope counts as removed, and is read anew. */
#ifndef CAIRN_JOURNAL_LOG_H
#define CAIRN_JOURNAL_LOG_H

#include "journal/commit.h"
#include "store/store.h"

/* Appends the statements that store `draft` with its index rows. Returns how many rows it takes.
 * Its blobs are lent to `out`. */
size_t log_put_draft(struct buffer *out, struct draft *draft);

/* Looks a scope up, after creating it if asked. The last statement's row holds its id, or 0 if its
 * index is damaged; the position of the oldest turn in its queue, or else of its last commit; a
 * scan's `reaches`; and its turns for later, as state/later_turns.h reads them. */
void log_put_find_scope(struct buffer *out, struct slice name, bool create);

/* The statement has a row unless the scope has been removed. */
void log_put_check_scope(struct buffer *out, uint64_t scope_id);

extern const struct fault removed_scope;

/* Reads commits in order, a bounded page at a time. Set the public members, then call scan_start.
 */
struct scan {
    struct store *store;
    const char *operation;
    uint64_t scope_id;
    uint64_t from;     /* A position. Moves as rows are read. */
    uint64_t until;    /* The first position not to read, or 0 to read to the end. */
    uint64_t reaches;  /* The index has a commit at this position, so the log cannot end before. */
    bool seek;         /* `from` is a seq: begin with the commit that would hold it. */
    bool context_only; /* Commits that change no context may be skipped. Needs `until`. */
    size_t page_rows;  /* Of the first page, or 0 for a few. Later ones adapt. */
    /* Statements run with every page, so that the last page sees them at the end of the log. */
    struct slice lookups;

    /* Optional, for L5. */
    struct slice name;
    const struct row_mark *tail;

    /* Optional. Whether the blobs of a record are needed. If not, its payload is left empty. */
    bool (*wants)(struct scan *scan, const struct record *record);
    /* `commit` lasts for the call. Returning false ends the scan. */
    bool (*found)(struct scan *scan, const struct commit *commit);
    /* Called once, last. It may free the scan or start it again. `tables` answer `lookups`. */
    void (*ended)(struct scan *scan, const struct tables *tables, const struct fault *fault);

    struct host_wait wait;
    struct buffer partial; /* The rows so far of a long commit. */
    size_t partial_rows;
    uint64_t first; /* What `from` began as. */
    uint64_t next;  /* Where the next commit must be, or 0 before the first. */

    struct arena arena; /* For the commit in hand. */
    struct commit commit;
    /* While its blobs are read: which record has been reached, and the page that waits. */
    size_t record;
    struct payload_reader payload;
    struct buffer page;
    size_t row;
};

void scan_start(struct scan *scan);

/* Abandons the scan, if it is running. */
void scan_stop(struct scan *scan);

#endif
