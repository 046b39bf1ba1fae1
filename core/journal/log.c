#include "journal/log.h"

#include "base/text.h"

enum {
    ROW_BYTES = 128 << 10,
    ROW_OVERHEAD = 64, /* SQLite's limit is on the whole row. */
    FIRST_PAGE_ROWS = 8,
    MOST_PAGE_ROWS = 1024,
    /* Pages aim at this size, so that each can use the memory of the one before. */
    PAGE_BYTES = 256 << 10,
};

#define REMOVED "the session has been removed"
const struct fault removed_scope = {"invalid", {REMOVED, sizeof REMOVED - 1}};

size_t log_put_draft(struct buffer *out, const struct store *store, const struct draft *draft)
{
    size_t row_bytes = (size_t)MIN_OF(ROW_BYTES, store->value_limit - ROW_OVERHEAD);
    size_t rows = 0;
    for (struct slice rest = buffer_slice(&draft->text); rest.len > 0; rows++) {
        struct slice body = text_head(rest, row_bytes); /* L2 */
        /* Bytes that were damaged before they had a checksum may hold no character to cut at. */
        if (body.len == 0) body.len = row_bytes;
        rest = slice_from(rest, body.len);
        struct row_label label = {
            log_key(draft->scope_id, draft->position + rows),
            (rows > 0 ? TAG_CONTINUES : 0U) | (rest.len > 0 ? TAG_MORE : 0U) |
                (draft->has_context ? 0U : TAG_NO_CONTEXT),
            draft->previous,
        };
        PUT_SQL(out, SQL_ADD_ROW, label.key, label.tag, draft->scope_id, label.previous,
                row_checksum(&label, body), body);
    }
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

void log_put_remove(struct buffer *out, uint64_t scope_id)
{
    log_put_check_scope(out, scope_id);
    PUT_SQL(out, SQL_PURGE_ROWS, log_key(scope_id, 0), log_key(scope_id + 1, 0));
    PUT_SQL(out, SQL_PURGE_TURNS, scope_id);
    PUT_SQL(out, SQL_PURGE_SESSIONS, scope_id);
    PUT_SQL(out, SQL_UNNAME_SCOPE, scope_id);
}

static void request_page(struct scan *scan)
{
    struct bridge *bridge = scan->store->bridge;
    struct buffer statements = buffer_in(&bridge->scratch);
    uint64_t start = log_key(scan->scope_id, 0);
    uint64_t from = start + MIN_OF(scan->from, POSITION_END - 1);
    uint64_t end = start + (scan->until != 0 ? scan->until : POSITION_END);

    log_put_check_scope(&statements, scan->scope_id);
    PUT(&statements, scan->lookups);
    if (scan->seek) {
        PUT_SQL(&statements, SQL_SEEK_ROWS, start, from, start, end, scan->page_rows);
    } else if (scan->context_only) {
        PUT_SQL(&statements, SQL_LIST_CONTEXT_ROWS, from, end, from, end, scan->page_rows);
    } else {
        PUT_SQL(&statements, SQL_LIST_ROWS, from, end, scan->page_rows);
    }
    sql_dispatch(bridge, &scan->wait, false, scan->operation, buffer_slice(&statements));
}

/* Stands for a fault, to end a scan that has all it wants. */
static const struct fault satisfied;

/* L4 */
static bool follows(const struct scan *scan, uint64_t position, uint64_t previous)
{
    if (scan->context_only)
        return scan->next == 0 ? previous < scan->first : previous == scan->last_context;
    if (scan->next != 0) return position == scan->next;
    return scan->seek ? position <= scan->first : position == scan->first;
}

static bool is_cut_short(const struct scan *scan)
{
    uint64_t end = scan->next != 0 ? scan->next : scan->first;
    return scan->partial_rows > 0 || end <= scan->reaches || end < scan->until;
}

static const struct fault *check_kinds(struct arena *scratch, const struct commit *commit)
{
    for (size_t i = 0; i < commit->record_count; i++) {
        struct slice why = record_why_unreadable(scratch, &commit->records[i]);
        if (why.len == 0) continue;
        struct fault *fault = ARENA_NEW(scratch, struct fault);
        *fault = (struct fault){"format", why};
        return fault;
    }
    return NULL;
}

static const struct fault *take_row(struct scan *scan, struct arena *arena, const struct row *row)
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
    if (label.tag & TAG_MORE) return NULL;

    struct commit commit;
    size_t rows = scan->partial_rows;
    if (!commit_read(&commit, arena, scan->from - rows, rows, text)) return &damaged_journal;
    const struct fault *fault = check_kinds(&scan->store->bridge->scratch, &commit);
    if (fault != NULL) return fault;
    scan->next = commit.next_position;
    scan->last_context = commit.last_context =
        label.tag & TAG_NO_CONTEXT ? label.previous : commit.position;
    bool wants_more = scan->found(scan, &commit);
    scan->partial_rows = 0;
    scan->partial.len = 0;
    return wants_more ? NULL : &satisfied;
}

static void page_arrived(struct host_wait *wait, const struct answer *answer)
{
    struct scan *scan = CONTAINER_OF(wait, struct scan, wait);
    struct bridge *bridge = scan->store->bridge;
    struct tables tables;
    const struct fault *fault = sql_read(bridge, answer, &tables);
    if (fault == NULL && sql_first_row(&tables, 0) == NULL) fault = &removed_scope; /* L3 */
    struct table page = sql_table(&tables, tables.count - 1);

    struct arena arena = {.heap = &bridge->heap};
    for (size_t i = 0; i < page.count && fault == NULL; i++) {
        fault = take_row(scan, &arena, &page.rows[i]);
        arena_reset(&arena);
    }
    arena_free(&arena);

    if (fault == NULL && page.count >= scan->page_rows) {
        size_t fitting = page.count * PAGE_BYTES / answer->bytes.len + 1;
        scan->page_rows = MIN_OF(MIN_OF(scan->page_rows * 8, fitting), MOST_PAGE_ROWS);
        request_page(scan);
        return;
    }
    if (fault == NULL && is_cut_short(scan)) fault = &damaged_journal;
    buffer_free(&scan->partial);
    struct tables lookups = {0};
    if (tables.count > 2) lookups = (struct tables){tables.tables + 1, tables.count - 2};
    scan->ended(scan, &lookups, fault != &satisfied ? fault : NULL);
}

void scan_start(struct scan *scan)
{
    scan->partial = buffer_on_heap(&scan->store->bridge->heap);
    scan->partial_rows = 0;
    scan->first = scan->from = MAX_OF(scan->from, FIRST_POSITION);
    scan->next = 0;
    scan->page_rows =
        scan->page_rows == 0 ? FIRST_PAGE_ROWS : MIN_OF(scan->page_rows, MOST_PAGE_ROWS / 16);
    scan->wait.answered = page_arrived;
    request_page(scan);
}

void scan_stop(struct scan *scan)
{
    if (scan->wait.id == 0) return;
    bridge_abandon(scan->store->bridge, &scan->wait);
    buffer_free(&scan->partial);
}
