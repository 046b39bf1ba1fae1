#include "cli/screen/markdown.h"

#include "base/text.h"
#include "cli/screen/markup.h"
#include "cli/screen/table.h"
#include "host/system.h"

enum {
    /* A long line is read in parts, so that its first rows need not wait for its end. A part ends
     * at a space where no span is open, or failing that at any space, or failing that anywhere. */
    PART_BYTES = 64,
    LONG_PART_BYTES = 512,
    LONGEST_PART_BYTES = 1024,
    /* A longer table is shown as several, each with the head. */
    TABLE_BYTES = 16384,
    TABLE_LINES = 200,
    CODE_INDENT = 4,
};

struct line {
    size_t indent;
    struct slice body;
};

static struct line split_indent(struct slice source)
{
    struct line line = {0, source};
    while (slice_starts_with(line.body, " ") || slice_starts_with(line.body, "\t")) {
        line.indent += line.body.ptr[0] == '\t' ? CODE_INDENT : 1;
        line.body = slice_from(line.body, 1);
    }
    return line;
}

static size_t run_length(struct slice text, char byte)
{
    size_t length = 0;
    while (length < text.len && text.ptr[length] == byte) length++;
    return length;
}

void markdown_init(struct markdown *markdown, struct heap *heap)
{
    *markdown = (struct markdown){.arena.heap = heap,
                                  .source = buffer_on_heap(heap),
                                  .next_look = PART_BYTES,
                                  .table = buffer_on_heap(heap)};
}

/* Blank lines count only between others, and several count as one. */
static void begin_block(struct markdown *markdown, const struct page *page)
{
    if (markdown->owes_blank_line) PUT(&page->stream->pending, "\n");
    markdown->owes_blank_line = false;
    markdown->has_text = true;
}

static void put_verbatim(struct markdown *markdown, const struct page *page, struct slice text,
                         bool is_dim)
{
    struct buffer safe = buffer_in(&markdown->arena);
    put_text(&safe, text);
    begin_block(markdown, page);
    if (page->breaks_words) {
        struct paragraph paragraph = paragraph_in(&markdown->arena);
        styled_add(&paragraph.text, buffer_slice(&safe), is_dim ? STYLE_DIM : STYLE_PLAIN);
        wrap_put(page, &paragraph, true);
        return;
    }
    if (is_dim) begin_style(page->stream, DIM);
    PUT(&page->stream->pending, buffer_slice(&safe));
    if (is_dim) end_style(page->stream);
    PUT(&page->stream->pending, "\n");
}

static void open_fence(struct markdown *markdown, const struct page *page, struct line line)
{
    size_t at = MIN_OF(slice_find(line.body, 0, '`'), slice_find(line.body, 0, '~'));
    char mark = line.body.ptr[at];
    markdown->fence = (struct fence){mark, run_length(slice_from(line.body, at), mark),
                                     line.indent + at, line.body.ptr[0] == '>'};
    put_verbatim(markdown, page, line.body, true);
}

/* Code loses the indent of its fence, which is that of the list around it. */
static void put_code(struct markdown *markdown, const struct page *page, struct slice source)
{
    struct fence *fence = &markdown->fence;
    struct line line = split_indent(source);
    while (fence->is_quoted && slice_starts_with(line.body, ">"))
        line = split_indent(slice_from(line.body, 1));
    size_t marks = run_length(line.body, fence->mark);
    bool closes = marks >= fence->length && marks == trim_space(line.body).len &&
                  line.indent < fence->indent + CODE_INDENT;
    size_t indent = MIN_OF(run_length(source, ' '), fence->indent);
    put_verbatim(markdown, page, slice_from(source, indent), closes);
    if (closes) fence->mark = 0;
}

/* Lines that begin with a bar and have no divider are shown as they are. */
static void end_table(struct markdown *markdown, const struct page *page)
{
    struct slice lines = buffer_slice(&markdown->table);
    if (markdown->table_lines == 1) put_verbatim(markdown, page, slice_split(&lines, '\n'), false);
    if (markdown->table_lines > 1) {
        begin_block(markdown, page);
        table_put(page, &markdown->arena, lines);
    }
    markdown->table.len = markdown->table_lines = 0;
}

static void add_to_table(struct markdown *markdown, const struct page *page, struct slice line)
{
    struct buffer *table = &markdown->table;
    if (markdown->table_lines == 1 && !table_is_divider(&markdown->arena, line))
        end_table(markdown, page);
    if (markdown->table_lines >= TABLE_LINES || table->len > TABLE_BYTES) {
        struct slice lines = buffer_slice(table);
        size_t head_length = slice_find(lines, slice_find(lines, 0, '\n') + 1, '\n') + 1;
        end_table(markdown, page);
        markdown->owes_blank_line = true;
        table->len = head_length < TABLE_BYTES / 2 ? head_length : 0;
        markdown->table_lines = table->len > 0 ? 2 : 0;
    }
    PUT(table, line, "\n");
    markdown->table_lines++;
}

static void begin_paragraph(struct markdown *markdown, const struct page *page, size_t indent,
                            const struct markup *markup)
{
    struct paragraph *paragraph = &markdown->paragraph;
    *paragraph = paragraph_in(&markdown->arena);
    styled_pad(&paragraph->margin, MIN_OF(indent, page->width / 2));
    styled_append(&paragraph->hanging, &paragraph->margin);
    styled_append(&paragraph->margin, &markup->paragraph.margin);
    styled_append(&paragraph->hanging, &markup->paragraph.hanging);
    if (markup->is_item) markdown->item_indent = indent + styled_columns(&markup->paragraph.margin);
    if (!markup->is_item && indent == 0) markdown->item_indent = 0;
    markdown->style = markup->style;
    markdown->is_begun = true;
    end_table(markdown, page);
    begin_block(markdown, page);
}

static void put_part(struct markdown *markdown, const struct page *page,
                     const struct markup *markup, bool is_last)
{
    if (!markdown->is_begun)
        begin_paragraph(markdown, page, split_indent(buffer_slice(&markdown->source)).indent,
                        markup);
    styled_append(&markdown->paragraph.text, &markup->paragraph.text);
    wrap_put(page, &markdown->paragraph, is_last);
    markdown->source.len = 0;
    markdown->next_look = PART_BYTES;
}

static struct markup read_source(const struct markdown *markdown, struct arena *arena, bool colours)
{
    struct slice source = buffer_slice(&markdown->source);
    return markdown->is_begun ? markup_read_spans(arena, source, colours, markdown->style)
                              : markup_read_line(arena, split_indent(source).body, colours);
}

/* A message that begins as a JSON object is one, as with --output-schema. */
static bool is_json(const struct markdown *markdown, struct line line)
{
    return markdown->is_json || (!markdown->has_text && markdown->table_lines == 0 &&
                                 (slice_starts_with(line.body, "{\"") || slice_is(line.body, "{")));
}

static bool is_verbatim(const struct markdown *markdown, struct line line)
{
    return line.indent >= markdown->item_indent + CODE_INDENT || is_json(markdown, line);
}

static void look_for_part(struct markdown *markdown, const struct page *page)
{
    struct line line = split_indent(buffer_slice(&markdown->source));
    struct arena scratch = {.heap = markdown->arena.heap};
    struct markup markup = read_source(markdown, &scratch, page->stream->colours);
    bool is_prose = markdown->is_begun ||
                    (markdown->fence.mark == 0 && markup.kind == LINE_PROSE && line.body.len > 0 &&
                     !is_verbatim(markdown, line) && !slice_starts_with(line.body, "|"));
    markdown->next_look = is_prose ? markdown->source.len + PART_BYTES : SIZE_MAX;
    if (is_prose && (!markup.is_open || markdown->source.len >= LONG_PART_BYTES))
        put_part(markdown, page, &markup, false);
    arena_free(&scratch);
}

static void put_rule(struct markdown *markdown, const struct page *page, struct markup markup)
{
    size_t indent = split_indent(buffer_slice(&markdown->source)).indent;
    markup.paragraph.text = styled_in(&markdown->arena);
    for (size_t used = indent + styled_columns(&markup.paragraph.margin); used < page->width;
         used++)
        styled_add(&markup.paragraph.text, slice_of("─"), STYLE_DIM);
    put_part(markdown, page, &markup, true);
}

static void put_line(struct markdown *markdown, const struct page *page)
{
    struct slice source = buffer_slice(&markdown->source);
    struct line line = split_indent(source);
    if (markdown->fence.is_quoted && !slice_starts_with(line.body, ">"))
        markdown->fence = (struct fence){0};
    bool is_row = slice_starts_with(line.body, "|") && !is_verbatim(markdown, line);
    if (!is_row) end_table(markdown, page);

    if (markdown->fence.mark != 0) {
        put_code(markdown, page, source);
    } else if (is_row) {
        add_to_table(markdown, page, line.body);
    } else if (line.body.len == 0) {
        markdown->owes_blank_line = markdown->has_text;
    } else if (is_verbatim(markdown, line)) {
        markdown->is_json = is_json(markdown, line);
        put_verbatim(markdown, page, source, false);
    } else {
        struct markup markup = read_source(markdown, &markdown->arena, page->stream->colours);
        if (markup.kind == LINE_FENCE) open_fence(markdown, page, line);
        if (markup.kind == LINE_RULE) put_rule(markdown, page, markup);
        if (markup.kind == LINE_PROSE) put_part(markdown, page, &markup, true);
    }
}

static void end_line(struct markdown *markdown, const struct page *page)
{
    markdown->source.len = slice_without(buffer_slice(&markdown->source), "\r").len;
    if (markdown->is_begun) {
        struct markup markup = read_source(markdown, &markdown->arena, page->stream->colours);
        put_part(markdown, page, &markup, true);
    } else {
        put_line(markdown, page);
    }
    arena_reset(&markdown->arena);
    markdown->source.len = 0;
    markdown->next_look = PART_BYTES;
    markdown->is_begun = false;
}

static bool may_end_part(const struct markdown *markdown, char next)
{
    const struct buffer *source = &markdown->source;
    if (source->len < markdown->next_look) return false;
    return source->ptr[source->len - 1] == ' ' ||
           (source->len >= LONGEST_PART_BYTES && !continues_character(next));
}

void markdown_put(struct markdown *markdown, const struct page *page, struct slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '\n') {
            end_line(markdown, page);
            continue;
        }
        if (may_end_part(markdown, text.ptr[i])) look_for_part(markdown, page);
        buffer_put_bytes(&markdown->source, &text.ptr[i], 1);
    }
}

void markdown_flush(struct markdown *markdown, const struct page *page)
{
    if (markdown->source.len > 0 || markdown->is_begun) end_line(markdown, page);
    end_table(markdown, page);
}

void markdown_reset(struct markdown *markdown)
{
    arena_free(&markdown->arena);
    buffer_free(&markdown->source);
    buffer_free(&markdown->table);
    markdown_init(markdown, markdown->arena.heap);
}

void markdown_preview(const struct markdown *markdown, const struct page *page)
{
    struct heap *heap = markdown->arena.heap;
    struct markdown copy = *markdown;
    copy.arena = (struct arena){.heap = heap};
    copy.source = copy.table = buffer_on_heap(heap);
    copy.paragraph = paragraph_in(&copy.arena);
    if (markdown->is_begun) {
        styled_append(&copy.paragraph.margin, &markdown->paragraph.margin);
        styled_append(&copy.paragraph.hanging, &markdown->paragraph.hanging);
        styled_append(&copy.paragraph.text, &markdown->paragraph.text);
    }
    /* Only the end of a huge line is shown, so that the time for a preview is bounded. */
    struct slice source = buffer_slice(&markdown->source);
    PUT(&copy.source, slice_from(source, source.len - MIN_OF(source.len, LONGEST_PART_BYTES)));
    if (markdown->table.len <= 2 * TABLE_BYTES) PUT(&copy.table, buffer_slice(&markdown->table));
    if (copy.table.len == 0) copy.table_lines = 0;
    markdown_flush(&copy, page);
    markdown_reset(&copy);
}
