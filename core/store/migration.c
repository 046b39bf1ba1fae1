#include "store/migration.h"

#include "base/text.h"
#include "store/approvals.h"
#include "store/due.h"

enum { PAGE_ROWS = 64, HEAD_COLUMNS = 5 };
enum { KEY, TAG, BODY, IS_UNFINISHED };

void migration_reset(struct migration *migration, struct heap *heap)
{
    buffer_free(&migration->step);
    buffer_free(&migration->line);
    *migration = (struct migration){.step = buffer_on_heap(heap), .line = buffer_on_heap(heap)};
}

void migration_put_read(const struct migration *migration, struct buffer *out)
{
    sql_put(out, SQL_OLD_LAST_MOVED);
    PUT_SQL(out, SQL_OLD_LIST_ROWS, migration->last_key, PAGE_ROWS);
}

/* Brings the indexes of work and of approvals up to a record, as writing it would now. */
static void index_line(struct migration *migration, struct arena *scratch, struct slice line)
{
    if (migration->time == 0) {
        slice_to_number(slice_split(&line, ' '), &migration->time);
        migration->time = MAX_OF(migration->time, 1);
        return;
    }
    struct slice kind = slice_split(&line, '\t');
    struct slice session = slice_split(&line, '\t');
    uint64_t scope_id = migration->head.key >> POSITION_BITS;
    struct slice request_id = text_repaired(scratch, slice_split(&line, '\t'));
    approvals_put_news(&migration->step, scratch,
                       (struct turn_key){scope_id, request_id, migration->time},
                       migration->head.key % POSITION_END,
                       (struct approval_news){kind, session, slice_split(&line, '\t')});
    if (text_has_control(request_id) ||
        !slice_is_among(kind, "queued running parked approval.resolved cancel.requested result"))
        return;
    yyjson_val *notes = json_parse(scratch, slice_split(&line, '\t'));
    struct slice owner = json_get_string(notes, "owner");
    if (owner.len > 0)
        PUT_SQL(&migration->step, SQL_SET_OWNER, escaped(owner), scope_id, request_id);
    uint64_t due_at =
        slice_is(kind, "parked") ? due_when_parked(notes) : due_at_once(migration->time);
    PUT_SQL(&migration->step, SQL_OLD_SET_DUE, due_at, scope_id, request_id, scope_id);
}

static bool has_head(struct slice line)
{
    for (size_t i = 0; i < HEAD_COLUMNS; i++) slice_split(&line, '\t');
    return line.len > 0;
}

/* Only the columns before a payload are kept, however many rows that runs on for. */
static void index_body(struct migration *migration, struct arena *scratch, struct slice body)
{
    struct buffer *line = &migration->line;
    while (body.len > 0) {
        size_t available = body.len;
        struct slice piece = slice_split(&body, '\n');
        if (!has_head(buffer_slice(line))) PUT(line, piece);
        if (piece.len == available) return;
        index_line(migration, scratch, buffer_slice(line));
        line->len = 0;
    }
}

static void begin_commit(struct migration *migration, struct row_label *label)
{
    const struct row_label *last = &migration->head;
    if (last->key >> POSITION_BITS == label->key >> POSITION_BITS)
        label->previous = last->tag & TAG_NO_CONTEXT ? last->previous : last->key % POSITION_END;
    migration->head = *label;
    migration->time = migration->line.len = 0;
}

static void move_row(struct migration *migration, struct arena *scratch, const struct row *row)
{
    struct row_label label = {sql_number(row, KEY), sql_number(row, TAG)};
    if (migration->step.len == 0) {
        migration->first_key = label.key;
        PUT_SQL(&migration->step, SQL_OLD_REQUIRE_ROW, label.key); /* MG1 */
    }
    if (label.tag & TAG_CONTINUES) {
        label.previous = migration->head.previous;
    } else {
        begin_commit(migration, &label);
    }
    PUT_SQL(&migration->step, SQL_OLD_COPY_ROW, label.previous,
            row_checksum(&label, row->cells[BODY]), label.key);
    PUT_SQL(&migration->step, SQL_OLD_DELETE_ROW, label.key);
    if (row->cells[IS_UNFINISHED].len > 0) index_body(migration, scratch, row->cells[BODY]);
    migration->last_key = label.key;
}

enum migration_next migration_take(struct migration *migration, struct arena *scratch,
                                   const struct tables *tables)
{
    const struct row *last_moved = sql_first_row(tables, 0);
    if (migration->step.len == 0 && last_moved != NULL)
        row_read_label(last_moved->cells[0], &migration->head);

    struct table page = sql_table(tables, 1);
    if (page.count == 0 && migration->step.len == 0) {
        sql_put(&migration->step, SQL_OLD_DROP);
        return MIGRATION_ENDS;
    }
    size_t whole = page.count;
    while (page.count == PAGE_ROWS && whole > 0 &&
           sql_number(&page.rows[whole - 1], TAG) & TAG_MORE)
        whole--;
    bool reads_on = whole == 0 && page.count > 0;
    for (size_t i = 0; i < (reads_on ? page.count : whole); i++)
        move_row(migration, scratch, &page.rows[i]);
    return reads_on ? MIGRATION_READS_ON : MIGRATION_WRITES;
}
