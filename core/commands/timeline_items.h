/* timeline_items.h: a fold from commits to what happened in them, each with its start and its end.
 *
 * TL1. An item is named by the record that begins it, and holds nothing from before that record
 *      but the start of a crash. So a fold may begin anywhere in the log.
 * TL2. Nothing is written when a request is sent. Each record after which one may be sent begins a
 *      tentative item, which a later record confirms or the next such record replaces.
 * TL3. Of a turn's notes, which hold its context, nothing is kept.
 * TL4. A wait that was answered with an edit has its end, but stays open until the call's next
 *      record shows whether the edit was refused. */
#ifndef CAIRN_COMMANDS_TIMELINE_ITEMS_H
#define CAIRN_COMMANDS_TIMELINE_ITEMS_H

#include "base/list.h"
#include "journal/commit.h"
#include "journal/records/usage.h"

enum item_kind {
    ITEM_STEER,
    ITEM_TURN,
    ITEM_SUBAGENT,
    ITEM_REQUEST,
    ITEM_CALL,
    ITEM_WAIT,
    ITEM_RETRY,
    ITEM_CRASH,
    ITEM_COMPACTION,
};

struct item {
    struct list_node in_order;
    struct list_node open;
    enum item_kind kind;
    uint64_t seq;
    uint64_t start, end;
    uint64_t active_at;        /* When it began to run, or a request's first output came. */
    struct slice request_id;   /* Escaped. */
    struct slice conversation; /* Empty for a turn that has not run. */
    struct slice status, name, call_id, parent, error;
    struct buffer preview;
    bool is_cut; /* The preview is not the whole. */
    struct usage usage;
    bool has_usage;
    bool is_cell;
    bool is_cell_open; /* A cell may outlast its call. */
    unsigned edits;    /* Of a call, those that were not refused. Of a wait, its answer's. */

    /* Of a request. */
    bool is_tentative; /* TL2 */
    bool lacks_input;  /* The reply before it was final. */
    bool is_summary;
    uint64_t sent_until; /* The position after the commits that hold what was sent. */
    uint64_t reply_seq;  /* Of the `usage` that follows its reply. */
};

struct timeline {
    struct arena arena;
    struct arena *scratch;
    uint64_t before; /* Items begin at a lower seq. */
    bool is_primed;  /* It has seen the start of the log, or a commit that a crash could follow. */
    struct list items;
    struct list open;

    const struct commit *commit;
    uint64_t last_work_at;
    struct item *ended_request; /* In this commit. */
    struct item ignored;        /* Stands for any item that is not kept. */

    /* With an id, only that item is of interest, and its values are kept whole. */
    struct slice chosen_id;
    uint64_t chosen_seq;
    struct item *chosen;
    struct slice input, asked, edit, output, by, reason;
    struct buffer text, reasoning;
};

void timeline_apply(struct timeline *timeline, const struct commit *commit);

/* Whether the chosen item may need the blobs of this record. */
bool timeline_wants(const struct timeline *timeline, const struct record *record);

/* The log has ended, or nothing is open. */
void timeline_finish(struct timeline *timeline, uint64_t now);

void timeline_put_item(struct buffer *out, const struct timeline *timeline,
                       const struct item *item);

#endif
