/* commit.h: records that land together, and the text they are stored as.
 *
 *   time SP gap LF
 *   kind SP marks TAB session TAB request_id TAB fields TAB notes TAB payload LF    for each record
 *
 * Minified JSON holds no tab or line feed, so reading a commit parses none of it. A payload is `=`
 * and its bytes, or `@offset,length` of the same bytes earlier in the commit. That is how a reply's
 * text is stored once though its message, its last delta and the turn's result all carry it. A
 * large payload is `+` and its pieces (payload.h).
 *
 * C1. A commit at `position` numbers its events from position + gap. The next one goes after its
 *     last event and its last row. Any two writers that have read the same log therefore choose the
 *     same position, and only one can have it. */
#ifndef CAIRN_JOURNAL_COMMIT_H
#define CAIRN_JOURNAL_COMMIT_H

#include "journal/payload.h"
#include "journal/record.h"
#include "store/row.h"

struct commit {
    uint64_t position;
    uint64_t next_position;
    uint64_t
        last_context; /* The position of the last commit, up to this one, that changes a context. */
    struct row_mark last_row;
    struct slice text;
    struct record *records; /* At least one. They point into `text`. */
    size_t record_count;
};

/* Reads a commit that was stored in `rows` rows. False if the text is damaged. A record with
 * `pieces` has no payload yet. */
bool commit_read(struct commit *out, struct arena *arena, uint64_t position, size_t rows,
                 struct slice text);

/* A commit being written. */
struct draft {
    uint64_t value_limit; /* The store's. */
    struct arena *scratch;
    uint64_t scope_id;
    uint64_t position;
    uint64_t previous; /* The `last_context` of the commit before it. */
    uint64_t time;
    uint64_t next_seq;
    struct row_mark last_row; /* Once it has been put as statements. */
    size_t record_count;
    bool synced;
    bool has_context;
    bool marked_use;
    bool marks_use;    /* A queued turn should move the scope to the top of the list. */
    bool has_overview; /* The store's. */
    bool is_copy;
    struct buffer text;
    struct buffer index; /* Statements that keep the index tables in step. */

    struct arena kept;      /* Its large payloads, */
    struct buffer payloads; /* a struct slice for each and another for its `parts`, */
    struct buffer blobs;    /* and a struct payload_piece for each blob that must be stored. */
    /* Of the blobs that the scope has lately stored, and after `landed` those of this draft. */
    struct buffer digests;
    size_t landed;

    /* Where repeated bytes are looked for: the last payload, and the last reply. */
    struct extent {
        size_t offset;
        size_t len;
    } last_payload, last_reply;
};

void draft_init(struct draft *draft, uint64_t value_limit, struct arena *scratch);
void draft_free(struct draft *draft);

void draft_begin(struct draft *draft, uint64_t scope_id, uint64_t position, uint64_t previous,
                 uint64_t gap, uint64_t time);
void draft_add(struct draft *draft, const struct record *record);

/* Empties it, and gives large payloads up. */
void draft_clear(struct draft *draft);

/* Its blobs are stored, so later drafts only name them. */
static inline void draft_note_landed(struct draft *draft)
{
    draft->landed = draft->digests.len;
}

/* The commit that it has become, with all its payloads. False if it is past the last position. */
bool draft_read(const struct draft *draft, struct commit *out, size_t rows);

static inline uint64_t draft_last_context(const struct draft *draft)
{
    return draft->has_context ? draft->position : draft->previous;
}

#endif
