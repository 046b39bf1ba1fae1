#include "cli/screen/table.h"

#include "cli/screen/markup.h"
#include "host/system.h"

/* What a row has past the last column stays in that one, bars and all. */
enum { MOST_COLUMNS = 24, GAP = 2, NARROWEST_WRAPPED = 12 };

struct cells {
    struct slice of[MOST_COLUMNS];
    size_t count;
};

struct table {
    struct styled (*rows)[MOST_COLUMNS]; /* The head is the first. */
    size_t row_count;
    size_t column_count;
    size_t widths[MOST_COLUMNS];
    size_t least[MOST_COLUMNS]; /* The width that breaks no word. */
    struct cells divider;
};

/* A bar in code belongs to the code, though GitHub wants it escaped there too. */
static size_t cell_length(struct slice rest)
{
    for (size_t at = 0; at < rest.len; at++) {
        if (rest.ptr[at] == '|') return at;
        size_t code_end = rest.ptr[at] == '`' ? slice_find(rest, at + 1, '`') : rest.len;
        if (rest.ptr[at] == '\\') at++;
        if (code_end < rest.len) at = code_end;
    }
    return rest.len;
}

static struct cells split_cells(struct slice line)
{
    struct cells cells = {0};
    for (struct slice rest = slice_from(trim_space(line), 1); rest.len > 0; cells.count++) {
        size_t length = cells.count < MOST_COLUMNS - 1 ? cell_length(rest) : rest.len;
        cells.of[cells.count] = trim_space((struct slice){rest.ptr, length});
        rest = slice_from(rest, length + 1);
    }
    return cells;
}

bool table_is_divider(struct arena *scratch, struct slice line)
{
    return slice_contains(line, "-") && strspn(c_string(scratch, line), "|-: \t") == line.len;
}

static size_t widest_word(struct slice text)
{
    size_t widest = 0;
    while (text.len > 0) {
        struct row_break word = wrap_find_break(text, 0, false);
        widest = MAX_OF(widest, columns_of((struct slice){text.ptr, word.end}));
        text = slice_from(text, word.next);
    }
    return widest;
}

static void add_row(struct table *table, struct arena *arena, struct slice line, bool colours)
{
    struct cells cells = split_cells(line);
    unsigned style = table->row_count == 0 ? STYLE_BOLD : STYLE_PLAIN;
    struct styled *row = table->rows[table->row_count++];
    table->column_count = MAX_OF(table->column_count, cells.count);
    for (size_t i = 0; i < cells.count; i++) {
        row[i] = markup_read_spans(arena, cells.of[i], colours, style).paragraph.text;
        table->widths[i] = MAX_OF(table->widths[i], styled_columns(&row[i]));
        table->least[i] = MAX_OF(table->least[i], widest_word(buffer_slice(&row[i].text)));
    }
}

/* Narrows the widest columns. False if they would be too narrow to read. */
static bool fit(struct table *table, size_t width)
{
    size_t total = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        table->widths[i] = MIN_OF(table->widths[i], width + 1);
        total += table->widths[i] + (i > 0 ? GAP : 0);
    }
    for (; total > width; total--) {
        size_t *widest = NULL;
        for (size_t i = 0; i < table->column_count; i++) {
            bool can_narrow = table->widths[i] > MAX_OF(table->least[i], NARROWEST_WRAPPED);
            if (can_narrow && (widest == NULL || table->widths[i] > *widest))
                widest = &table->widths[i];
        }
        if (widest == NULL) return false;
        --*widest;
    }
    return true;
}

static size_t space_before(struct slice divider, size_t spare)
{
    if (!slice_ends_with(divider, ":")) return 0;
    return slice_starts_with(divider, ":") ? spare / 2 : spare;
}

static void put_row(const struct page *page, struct arena *arena, const struct table *table,
                    const struct styled *row)
{
    size_t done[MOST_COLUMNS] = {0};
    for (bool has_more = true; has_more;) {
        struct styled line = styled_in(arena);
        size_t owed = 0; /* Spaces, which are left out at the end of the line. */
        has_more = false;
        for (size_t i = 0; i < table->column_count; i++) {
            struct slice rest = slice_from(buffer_slice(&row[i].text), done[i]);
            struct row_break part = wrap_find_break(rest, table->widths[i], true);
            size_t used = columns_of((struct slice){rest.ptr, part.end});
            size_t spare = table->widths[i] - MIN_OF(used, table->widths[i]);
            size_t before = space_before(table->divider.of[i], spare);
            if (part.end > 0) styled_pad(&line, owed + before);
            styled_copy(&line, &row[i], done[i], done[i] + part.end);
            owed = GAP + (part.end > 0 ? spare - before : owed + spare);
            done[i] += part.next;
            has_more |= part.next < rest.len;
        }
        styled_put(page->stream, &line);
        PUT(&page->stream->pending, "\n");
    }
}

static void put_columns(const struct page *page, struct arena *arena, const struct table *table)
{
    put_row(page, arena, table, table->rows[0]);
    struct styled rule = styled_in(arena);
    for (size_t i = 0; i < table->column_count; i++) {
        styled_pad(&rule, i > 0 ? GAP : 0);
        for (size_t n = 0; n < table->widths[i]; n++) styled_add(&rule, slice_of("─"), STYLE_DIM);
    }
    styled_put(page->stream, &rule);
    PUT(&page->stream->pending, "\n");
    for (size_t i = 1; i < table->row_count; i++) put_row(page, arena, table, table->rows[i]);
}

/* A table with no rows gets one record, of its head alone. */
static void put_records(const struct page *page, struct arena *arena, const struct table *table)
{
    for (size_t row = 1; row < MAX_OF(table->row_count, 2); row++) {
        if (row > 1) PUT(&page->stream->pending, "\n");
        for (size_t i = 0; i < table->column_count; i++) {
            const struct styled *value = &table->rows[row][i];
            if (row > 1 && value->text.len == 0) continue;
            struct paragraph field = paragraph_in(arena);
            styled_pad(&field.hanging, GAP);
            styled_append(&field.text, &table->rows[0][i]);
            if (field.text.text.len > 0) styled_add(&field.text, slice_of(": "), STYLE_PLAIN);
            styled_append(&field.text, value);
            if (field.text.text.len > 0) wrap_put(page, &field, true);
        }
    }
}

void table_put(const struct page *page, struct arena *scratch, struct slice lines)
{
    size_t line_count = 0;
    for (struct slice rest = lines; rest.len > 0; slice_split(&rest, '\n')) line_count++;
    struct table table = {arena_zeroed(scratch, line_count, sizeof *table.rows)};
    add_row(&table, scratch, slice_split(&lines, '\n'), page->stream->colours);
    table.divider = split_cells(slice_split(&lines, '\n'));
    while (lines.len > 0)
        add_row(&table, scratch, slice_split(&lines, '\n'), page->stream->colours);
    (fit(&table, page->width) ? put_columns : put_records)(page, scratch, &table);
}
