#include "store/sql.h"

#include "store/store.h"

#define DAMAGED "the journal is damaged: a row of it cannot be read"

const struct fault damaged_journal = {"format", {DAMAGED, sizeof DAMAGED - 1}};

static bool put_text(struct buffer *out, enum statement statement)
{
    const struct store *store = CONTAINER_OF(out->heap, struct bridge, heap)->store;
    const char *text = store->dialect->texts[statement];
    if (text == NULL) return false;
    if (store_is_postgres(store)) {
        PUT(out, SQL, ((struct slice){text, 1}), (unsigned)statement);
    } else {
        PUT(out, SQL, text);
    }
    return true;
}

void sql_put(struct buffer *out, enum statement statement)
{
    put_text(out, statement);
}

void sql_put_bound(struct buffer *out, enum statement statement, uint64_t kinds,
                   const union piece *pieces)
{
    if (!put_text(out, statement)) return;
    for (; kinds != 0; pieces++, kinds >>= PIECE_KIND_BITS) {
        buffer_put_bytes(out, BIND, 1);
        buffer_put_pieces(out, kinds % (1 << PIECE_KIND_BITS), pieces);
    }
}

/* `members` each follow a comma. */
static struct slice request_for(struct bridge *bridge, bool synced, const char *operation,
                                struct slice members)
{
    return JOIN(&bridge->scratch, "{\"op\":\"", synced ? "store" : "log", "\",\"operation\":\"",
                operation, "\"", members, "}");
}

static struct slice query_member(struct bridge *bridge, struct slice query)
{
    return JOIN(&bridge->scratch, ",\"query\":", quoted(query));
}

void sql_run(struct bridge *bridge, struct host_wait *wait, const char *operation,
             struct slice query)
{
    bridge_dispatch(bridge, wait, request_for(bridge, true, operation, query_member(bridge, query)),
                    NO_SLICE);
}

void sql_transact(struct bridge *bridge, struct host_wait *wait, bool synced, const char *operation,
                  struct slice statements)
{
    struct slice members = NO_SLICE;
    if (store_is_postgres(bridge->store)) {
        members = query_member(bridge, postgres_query(&bridge->store->postgres, &bridge->scratch,
                                                      postgres_access(statements)));
    }
    bridge_dispatch(bridge, wait, request_for(bridge, synced, operation, members),
                    slice_from(statements, 1));
}

void sql_dispatch(struct bridge *bridge, struct host_wait *wait, bool synced, const char *operation,
                  struct slice statements)
{
    struct store *store = bridge->store;
    if (store_is_postgres(store) && store->state == STORE_READY) {
        enum access access = postgres_access(statements);
        if (access == ACCESS_READ || access == ACCESS_FIND) {
            batch_read(&store->batches, wait, access == ACCESS_READ ? LANE_READS : LANE_FINDS,
                       operation, statements);
            return;
        }
    }
    sql_transact(bridge, wait, synced, operation, statements);
}

struct buffer sql_buffer(struct bridge *bridge)
{
    struct buffer statements = buffer_on_heap(&bridge->heap);
    if (bridge->takes_all_spans && !store_is_postgres(bridge->store))
        buffer_take_loans(&statements, &bridge->scratch);
    return statements;
}

void sql_send(struct bridge *bridge, struct host_wait *wait, bool synced, const char *operation,
              struct buffer *statements)
{
    if (buffer_has_loans(statements)) {
        struct slice spans = buffer_spans(statements);
        struct slice *first = (void *)spans.ptr;
        *first = slice_from(*first, 1);
        bridge_dispatch(bridge, wait,
                        request_for(bridge, synced, operation, slice_of(",\"spans\":true")), spans);
    } else {
        sql_transact(bridge, wait, synced, operation, buffer_slice(statements));
    }
    buffer_free(statements);
}

static bool take_word(struct slice *rest, uint32_t *out)
{
    if (rest->len < 4) return false;
    const uint8_t *bytes = (const uint8_t *)rest->ptr;
    *out = bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    *rest = slice_from(*rest, 4);
    return true;
}

/* Each thing counted takes a word at least, which bounds what a wrong count can allocate. */
static bool take_count(struct slice *rest, size_t *out)
{
    uint32_t count = 0;
    if (!take_word(rest, &count) || count > rest->len / 4) return false;
    *out = count;
    return true;
}

static bool take_row(struct slice *rest, struct row *row)
{
    size_t cells = 0;
    if (!take_count(rest, &cells) || cells > ROW_CELLS) return false;
    for (size_t i = 0; i < cells; i++) {
        uint32_t len = 0;
        if (!take_word(rest, &len)) return false;
        if (len == UINT32_MAX) continue;
        if (len > rest->len) return false;
        row->cells[i] = (struct slice){rest->ptr, len};
        *rest = slice_from(*rest, len);
    }
    return true;
}

static bool take_tables(struct arena *arena, struct slice rest, struct tables *out)
{
    if (!take_count(&rest, &out->count)) return false;
    out->tables = ARENA_ARRAY(arena, struct table, out->count);
    for (size_t i = 0; i < out->count; i++) {
        struct table *table = &out->tables[i];
        if (!take_count(&rest, &table->count)) return false;
        table->rows = ARENA_ARRAY(arena, struct row, table->count);
        for (size_t j = 0; j < table->count; j++) {
            if (!take_row(&rest, &table->rows[j])) return false;
        }
    }
    return rest.len == 0;
}

static size_t count_of(struct slice text, char byte)
{
    size_t count = 0;
    for (size_t at = 0; (at = slice_find(text, at, byte)) < text.len; at++) count++;
    return count;
}

static void split_tables(struct arena *arena, struct slice rest, struct tables *out)
{
    out->count = count_of(rest, BETWEEN_TABLES) + 1;
    out->tables = ARENA_ARRAY(arena, struct table, out->count);
    for (struct table *table = out->tables; rest.len > 0; table++) {
        struct slice rows = slice_split(&rest, BETWEEN_TABLES);
        table->count = count_of(rows, BETWEEN_ROWS) + (rows.len > 0);
        table->rows = ARENA_ARRAY(arena, struct row, table->count);
        for (struct row *row = table->rows; rows.len > 0; row++) {
            struct slice cells = slice_split(&rows, BETWEEN_ROWS);
            for (size_t i = 0; i < ROW_CELLS; i++) row->cells[i] = slice_split(&cells, CELL_END);
        }
    }
}

const struct fault *sql_read(struct bridge *bridge, const struct answer *answer, struct tables *out)
{
    struct arena *scratch = &bridge->scratch;
    if (answer->kind == ANSWER_BYTES && store_is_postgres(bridge->store)) {
        split_tables(scratch, answer->bytes, out);
        return NULL;
    }
    if (answer->kind == ANSWER_BYTES && take_tables(scratch, answer->bytes, out)) return NULL;

    *out = (struct tables){0};
    struct slice cause =
        answer->kind == ANSWER_ERROR ? answer->bytes : slice_of("the host sent malformed rows");
    struct fault *fault = ARENA_NEW(scratch, struct fault);
    enum sql_failure failure =
        answer->kind == ANSWER_ERROR ? bridge->store->dialect->classify(cause) : FAILURE_OTHER;
    *fault = (struct fault){failure == FAILURE_CORRUPT ? "format" : "storage",
                            JOIN(scratch, "the database failed: ", cause), failure};
    return fault;
}

struct table sql_table(const struct tables *tables, size_t index)
{
    return index < tables->count ? tables->tables[index] : (struct table){0};
}

const struct row *sql_first_row(const struct tables *tables, size_t index)
{
    struct table table = sql_table(tables, index);
    return table.count > 0 ? table.rows : NULL;
}

uint64_t sql_number(const struct row *row, size_t cell)
{
    uint64_t number = 0;
    slice_to_number(row->cells[cell], &number);
    return number;
}
