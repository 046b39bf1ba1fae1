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

/* The bits of a row's `tag`. */
enum { TAG_CONTINUES = 1, TAG_NO_CONTEXT = 2, TAG_MORE = 4, TAG_BITS = 3 };

_Static_assert(POSITION_BITS == 36, "the statements below spell these numbers out");
#define POSITION_OF_KEY "(key & 68719476735)"
#define STARTS_COMMIT "tag & 1 = 0"
#define SELECT_ROWS \
    SQL "SELECT CAST(" POSITION_OF_KEY " * 8 + tag AS TEXT), CAST(body AS BLOB) FROM cairn_log "
#define REST_OF_RANGE " AND key < " NUMBER " AND tag & " NUMBER " = 0 ORDER BY key LIMIT " NUMBER

#define REMOVED "the session has been removed"
const struct fault removed_scope = {"invalid", {REMOVED, sizeof REMOVED - 1}};

size_t log_put_draft(struct buffer *out, const struct store *store, const struct draft *draft)
{
    size_t row_bytes = (size_t)MIN_OF(ROW_BYTES, store->value_limit - ROW_OVERHEAD);
    size_t rows = 0;
    for (struct slice rest = buffer_slice(&draft->text); rest.len > 0; rows++) {
        struct slice body = text_head(rest, row_bytes); /* L2 */
        /* Bytes copied from a damaged row may hold no character to cut at. */
        if (body.len == 0) body.len = row_bytes;
        rest = slice_from(rest, body.len);
        unsigned tag = (rows > 0 ? TAG_CONTINUES : 0U) | (rest.len > 0 ? TAG_MORE : 0U) |
                       (draft->has_context ? 0U : TAG_NO_CONTEXT);
        /* A removed scope gives a null tag, which the table refuses. */
        PUT(out,
            SQL "INSERT INTO cairn_log VALUES (" NUMBER ", (SELECT " NUMBER " FROM cairn_scopes"
                " WHERE id = " NUMBER " AND name IS NOT NULL), ?)" BIND,
            log_key(draft->scope_id, draft->position + rows), BIND, tag, BIND, draft->scope_id,
            BIND, body);
    }
    PUT(out, buffer_slice(&draft->index));
    return rows;
}

void log_put_find_scope(struct buffer *out, struct slice name, bool create)
{
    if (create) PUT(out, SQL "INSERT OR IGNORE INTO cairn_scopes (name) VALUES (?)" BIND, name);
    PUT(out,
        SQL "SELECT CAST(id AS TEXT), CAST(coalesce("
            "(SELECT min(first_at) FROM cairn_turns INDEXED BY cairn_turns_unfinished"
            " WHERE scope = id AND last_at IS NULL), "
            "(SELECT " POSITION_OF_KEY " FROM cairn_log WHERE key > id << 36"
            " AND key < (id + 1) << 36 AND " STARTS_COMMIT " ORDER BY key DESC LIMIT 1)"
            ") AS TEXT) FROM cairn_scopes WHERE name = ?" BIND,
        name);
}

void log_put_check_scope(struct buffer *out, uint64_t scope_id)
{
    PUT(out, SQL "SELECT name FROM cairn_scopes WHERE name IS NOT NULL AND id = " NUMBER BIND,
        scope_id);
}

void log_put_remove(struct buffer *out, uint64_t scope_id)
{
    log_put_check_scope(out, scope_id);
    PUT(out, SQL "DELETE FROM cairn_log WHERE key >= " NUMBER " AND key < " NUMBER BIND,
        log_key(scope_id, 0), BIND, log_key(scope_id + 1, 0));
    PUT(out, SQL "DELETE FROM cairn_turns WHERE scope = " NUMBER BIND, scope_id);
    PUT(out, SQL "DELETE FROM cairn_sessions WHERE scope = " NUMBER BIND, scope_id);
    PUT(out,
        SQL
        "UPDATE cairn_scopes SET name = NULL, title = NULL, used_at = NULL WHERE id = " NUMBER BIND,
        scope_id);
}

static void request_page(struct scan *scan)
{
    struct bridge *bridge = scan->store->bridge;
    struct buffer statements = buffer_in(&bridge->scratch);
    uint64_t start = log_key(scan->scope_id, 0);
    uint64_t from = start + MIN_OF(scan->from, POSITION_END - 1);

    log_put_check_scope(&statements, scan->scope_id);
    PUT(&statements, scan->lookups);
    if (scan->seek) {
        PUT(&statements,
            SELECT_ROWS "WHERE key >= (SELECT key FROM cairn_log WHERE key > " NUMBER
                        " AND key <= " NUMBER " AND " STARTS_COMMIT
                        " ORDER BY key DESC LIMIT 1)" REST_OF_RANGE BIND,
            start, BIND, from);
    } else {
        PUT(&statements, SELECT_ROWS "WHERE key >= " NUMBER REST_OF_RANGE BIND, from);
    }
    PUT(&statements, BIND, start + (scan->until != 0 ? scan->until : POSITION_END), BIND,
        scan->context_only ? TAG_NO_CONTEXT : 0, BIND, scan->page_rows);
    sql_dispatch(bridge, &scan->wait, false, scan->operation, buffer_slice(&statements));
}

enum progress { SCAN_GOES_ON, SCAN_SATISFIED, SCAN_DAMAGED };

static enum progress take_row(struct scan *scan, struct arena *arena, const struct row *row)
{
    uint64_t label = sql_number(row, 0);
    uint64_t position = label >> TAG_BITS;
    bool continues = (label & TAG_CONTINUES) != 0;
    if (continues != (scan->partial_rows > 0) || (continues && position != scan->from) ||
        (!scan->seek && position < scan->from) || position >= POSITION_END) {
        return SCAN_DAMAGED;
    }
    scan->seek = false;
    scan->from = position + 1;
    scan->partial_rows++;

    struct slice text = row->cells[1];
    if (label & (TAG_CONTINUES | TAG_MORE)) {
        PUT(&scan->partial, text);
        text = buffer_slice(&scan->partial);
    }
    if (label & TAG_MORE) return SCAN_GOES_ON;

    struct commit commit;
    size_t rows = scan->partial_rows;
    if (!commit_read(&commit, arena, scan->from - rows, rows, text)) return SCAN_DAMAGED;
    bool wants_more = scan->found(scan, &commit);
    scan->partial_rows = 0;
    scan->partial.len = 0;
    return wants_more ? SCAN_GOES_ON : SCAN_SATISFIED;
}

static void page_arrived(struct host_wait *wait, const struct answer *answer)
{
    struct scan *scan = CONTAINER_OF(wait, struct scan, wait);
    struct bridge *bridge = scan->store->bridge;
    struct tables tables;
    const struct fault *fault = sql_read(bridge, answer, &tables);
    if (fault == NULL && sql_first_row(&tables, 0) == NULL) fault = &removed_scope; /* L3 */
    struct table page = sql_table(&tables, tables.count - 1);

    enum progress progress = SCAN_GOES_ON;
    struct arena arena = {.heap = &bridge->heap};
    for (size_t i = 0; i < page.count && fault == NULL && progress == SCAN_GOES_ON; i++) {
        progress = take_row(scan, &arena, &page.rows[i]);
        arena_reset(&arena);
    }
    arena_free(&arena);

    if (fault == NULL && progress == SCAN_GOES_ON && page.count >= scan->page_rows) {
        size_t fitting = page.count * PAGE_BYTES / answer->bytes.len + 1;
        scan->page_rows = MIN_OF(MIN_OF(scan->page_rows * 8, fitting), MOST_PAGE_ROWS);
        request_page(scan);
        return;
    }
    if (fault == NULL && (progress == SCAN_DAMAGED || scan->partial_rows > 0)) {
        fault = &damaged_journal;
    }
    buffer_free(&scan->partial);
    struct tables lookups = {0};
    if (tables.count > 2) lookups = (struct tables){tables.tables + 1, tables.count - 2};
    scan->ended(scan, &lookups, fault);
}

void scan_start(struct scan *scan)
{
    scan->partial = buffer_on_heap(&scan->store->bridge->heap);
    scan->partial_rows = 0;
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
