#include "journal/log.h"

enum {
    FIRST_PAGE_ROWS = 8,
    MOST_PAGE_ROWS = 1024,
    /* Pages aim at this size, so that each can use the memory of the one before. */
    PAGE_BYTES = 256 << 10,
};

#define REMOVED "the session has been removed"
const struct fault removed_scope = {"invalid", {REMOVED, sizeof REMOVED - 1}};

size_t log_put_draft(struct buffer *out, struct draft *draft)
{
    uint64_t value_limit = draft->value_limit;
    size_t rows = 0;
    for (struct slice rest = buffer_slice(&draft->text); rest.len > 0; rows++) {
        struct slice body = row_body(rest, value_limit); /* L2 */
        rest = slice_from(rest, body.len);
        struct row_label label = {
            log_key(draft->scope_id, draft->position + rows),
            (rows > 0 ? TAG_CONTINUES : 0U) | (rest.len > 0 ? TAG_MORE : 0U) |
                (draft->has_context ? 0U : TAG_NO_CONTEXT),
            draft->previous,
        };
        draft->last_row = (struct row_mark){label.key, row_checksum(&label, body)};
        PUT_SQL(out, SQL_ADD_ROW, label.key, label.tag, draft->scope_id, label.previous,
                draft->last_row.checksum, body);
    }
    const struct payload_piece *blobs = (const void *)draft->blobs.ptr;
    for (size_t i = 0; i < draft->blobs.len / sizeof *blobs; i++)
        blob_put_store(out, value_limit, blobs[i].digest, blobs[i].bytes);
    PUT(out, buffer_slice(&draft->index));
    return rows;
}

void log_put_find_scope(struct buffer *out, struct slice name, bool create)
{
    if (create) PUT_SQL(out, SQL_ADD_SCOPE, name);
    PUT_SQL(out, SQL_FIND_SCOPE, name, name);
}

void log_put_check_scope(struct buffer *out, uint64_t scope_id)
{
    PUT_SQL(out, SQL_CHECK_SCOPE, scope_id);
}

static void page_arrived(struct host_wait *wait, const struct answer *answer);
static void blob_arrived(struct host_wait *wait, const struct answer *answer);

static void request_page(struct scan *scan)
{
    struct bridge *bridge = scan->store->bridge;
    struct buffer statements = buffer_in(&bridge->scratch);
    uint64_t start = log_key(scan->scope_id, 0);
    uint64_t from = start + MIN_OF(scan->from, POSITION_END - 1);
    uint64_t end = start + (scan->until != 0 ? scan->until : POSITION_END);

    if (scan->tail != NULL)
        PUT_SQL(&statements, SQL_CHECK_TAIL, scan->scope_id, scan->name, scan->tail->key,
                scan->tail->checksum);
    if (statements.len == 0) log_put_check_scope(&statements, scan->scope_id);
    PUT(&statements, scan->lookups);
    if (scan->seek) {
        PUT_SQL(&statements, SQL_SEEK_ROWS, start, from, start, end, scan->page_rows);
    } else if (scan->context_only) {
        PUT_SQL(&statements, SQL_LIST_CONTEXT_ROWS, from, end, from, end, scan->page_rows);
    } else {
        PUT_SQL(&statements, SQL_LIST_ROWS, from, end, scan->page_rows);
    }
    scan->wait.answered = page_arrived;
    sql_dispatch(bridge, &scan->wait, false, scan->operation, buffer_slice(&statements));
}

/* These stand for faults, to end a scan that has all it wants, or to pause it for a blob. */
static const struct fault satisfied, paused;

/* L4 */
static bool follows(const struct scan *scan, uint64_t position, uint64_t previous)
{
    if (scan->context_only)
        return scan->next == 0 ? previous < scan->first : previous == scan->commit.last_context;
    if (scan->next != 0) return position == scan->next;
    return scan->seek ? position <= scan->first : position == scan->first;
}

static bool is_cut_short(const struct scan *scan)
{
    uint64_t end = scan->next != 0 ? scan->next : scan->first;
    return scan->partial_rows > 0 || end <= scan->reaches || end < scan->until;
}

static bool wants_blobs(struct scan *scan, const struct record *record)
{
    if (record->pieces.len == 0) return false;
    if (scan->context_only) return record_is(record->kind, IS_CONTEXT);
    return scan->wants == NULL || scan->wants(scan, record);
}

/* Reads on in the blobs of the commit in hand, and hands it over once it has them. */
static const struct fault *complete_commit(struct scan *scan)
{
    while (!payload_needs_page(&scan->payload)) {
        if (scan->record == scan->commit.record_count) {
            bool wants_more = scan->found(scan, &scan->commit);
            arena_reset(&scan->arena);
            buffer_clear(&scan->partial);
            return wants_more ? NULL : &satisfied;
        }
        struct record *record = &scan->commit.records[scan->record++];
        if (wants_blobs(scan, record))
            record->payload = payload_begin(&scan->payload, &scan->arena, record->pieces);
    }
    struct bridge *bridge = scan->store->bridge;
    struct buffer statements = buffer_in(&bridge->scratch);
    log_put_check_scope(&statements, scan->scope_id);
    blob_put_read(&statements, &scan->payload.blob);
    scan->wait.answered = blob_arrived;
    sql_dispatch(bridge, &scan->wait, false, scan->operation, buffer_slice(&statements));
    return &paused;
}

static const struct fault *take_commit(struct scan *scan, const struct row_label *label,
                                       struct slice text)
{
    struct commit *commit = &scan->commit;
    size_t rows = scan->partial_rows;
    if (!commit_read(commit, &scan->arena, scan->from - rows, rows, text)) return &damaged_journal;
    bool has_blobs = false;
    for (size_t i = 0; i < commit->record_count; i++) {
        has_blobs |= commit->records[i].pieces.len > 0;
        struct slice why =
            record_why_unreadable(&scan->store->bridge->scratch, &commit->records[i]);
        if (why.len == 0) continue;
        struct fault *fault = ARENA_NEW(&scan->store->bridge->scratch, struct fault);
        *fault = (struct fault){"format", why};
        return fault;
    }
    /* It must outlast the host's answer. */
    if (has_blobs)
        commit_read(commit, &scan->arena, commit->position, rows, arena_keep(&scan->arena, text));
    commit->last_context = label->tag & TAG_NO_CONTEXT ? label->previous : commit->position;
    commit->last_row = (struct row_mark){label->key, label->checksum};
    scan->next = commit->next_position;
    scan->partial_rows = scan->record = 0;
    return complete_commit(scan);
}

static const struct fault *take_row(struct scan *scan, const struct row *row)
{
    struct row_label label;
    struct slice text = row->cells[1];
    if (!row_read_label(row->cells[0], &label) || label.checksum != row_checksum(&label, text))
        return &damaged_journal;
    uint64_t position = label.key - log_key(scan->scope_id, 0);
    bool is_in_place = label.tag & TAG_CONTINUES
                           ? scan->partial_rows > 0 && position == scan->from
                           : scan->partial_rows == 0 && follows(scan, position, label.previous);
    if (!is_in_place || position >= POSITION_END || (!scan->seek && position < scan->from))
        return &damaged_journal;
    scan->seek = false;
    scan->from = position + 1;
    scan->partial_rows++;

    if (label.tag & (TAG_CONTINUES | TAG_MORE)) {
        PUT(&scan->partial, text);
        text = buffer_slice(&scan->partial);
    }
    return label.tag & TAG_MORE ? NULL : take_commit(scan, &label, text);
}

static void release(struct scan *scan)
{
    buffer_free(&scan->partial);
    buffer_free(&scan->page);
    arena_free(&scan->arena);
}

/* Takes the rows of a page from `row` on, unless there is a `fault` already. */
static void take_page(struct scan *scan, const struct answer *answer, const struct fault *fault)
{
    struct tables tables = {0};
    if (fault == NULL) fault = sql_read(scan->store->bridge, answer, &tables);
    if (fault == NULL && sql_first_row(&tables, 0) == NULL) fault = &removed_scope; /* L3 */
    struct table page = sql_table(&tables, tables.count - 1);
    while (scan->row < page.count && fault == NULL) fault = take_row(scan, &page.rows[scan->row++]);
    if (fault == &paused) {
        if (scan->page.len == 0) PUT(&scan->page, answer->bytes);
        return;
    }
    if (fault == NULL && page.count >= scan->page_rows) {
        size_t fitting = page.count * PAGE_BYTES / answer->bytes.len + 1;
        scan->page_rows = MIN_OF(MIN_OF(scan->page_rows * 8, fitting), MOST_PAGE_ROWS);
        request_page(scan);
        return;
    }
    if (fault == NULL && is_cut_short(scan)) fault = &damaged_journal;
    struct buffer held = scan->page; /* The lookups may lie in it. */
    scan->page.ptr = NULL;
    release(scan);
    struct tables lookups = {0};
    if (tables.count > 2) lookups = (struct tables){tables.tables + 1, tables.count - 2};
    scan->ended(scan, &lookups, fault != &satisfied ? fault : NULL);
    buffer_free(&held);
}

static void page_arrived(struct host_wait *wait, const struct answer *answer)
{
    struct scan *scan = CONTAINER_OF(wait, struct scan, wait);
    scan->row = scan->page.len = 0;
    take_page(scan, answer, NULL);
}

static void blob_arrived(struct host_wait *wait, const struct answer *answer)
{
    struct scan *scan = CONTAINER_OF(wait, struct scan, wait);
    struct bridge *bridge = scan->store->bridge;
    struct tables tables;
    const struct fault *fault = sql_read(bridge, answer, &tables);
    if (fault == NULL && sql_first_row(&tables, 0) == NULL) fault = &removed_scope;
    if (fault == NULL && !blob_take_page(&scan->payload.blob, sql_table(&tables, 1)))
        fault = &damaged_journal;
    if (fault == NULL) fault = complete_commit(scan);
    if (fault != &paused)
        take_page(scan, &(struct answer){ANSWER_BYTES, .bytes = buffer_slice(&scan->page)}, fault);
}

void scan_start(struct scan *scan)
{
    scan->arena = (struct arena){.heap = &scan->store->bridge->heap};
    scan->partial = scan->page = buffer_on_heap(scan->arena.heap);
    scan->payload = (struct payload_reader){0};
    scan->partial_rows = 0;
    scan->first = scan->from = MAX_OF(scan->from, FIRST_POSITION);
    scan->next = 0;
    scan->page_rows =
        scan->page_rows == 0 ? FIRST_PAGE_ROWS : MIN_OF(scan->page_rows, MOST_PAGE_ROWS / 16);
    request_page(scan);
}

void scan_stop(struct scan *scan)
{
    if (scan->wait.id == 0) return;
    bridge_abandon(scan->store->bridge, &scan->wait);
    release(scan);
}
