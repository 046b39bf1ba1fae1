#include "cli/screen/wrap.h"

#include "base/text.h"

/* Even a word is broken at this length, so that no text is measured again and again. */
enum { LONGEST_ROW_BYTES = 4096 };

struct styled styled_in(struct arena *arena)
{
    return (struct styled){buffer_in(arena), buffer_in(arena)};
}

void styled_add(struct styled *styled, struct slice text, unsigned style)
{
    for (size_t i = 0; i < text.len; i++) {
        struct slice shown =
            text.ptr[i] == '\t' ? slice_of("    ") : (struct slice){text.ptr + i, 1};
        PUT(&styled->text, shown);
        memset(buffer_reserve(&styled->styles, shown.len), (int)style, shown.len);
        styled->styles.len += shown.len;
    }
}

void styled_pad(struct styled *styled, size_t spaces)
{
    while (spaces-- > 0) styled_add(styled, slice_of(" "), STYLE_PLAIN);
}

void styled_copy(struct styled *styled, const struct styled *source, size_t from, size_t to)
{
    if (from == to) return;
    buffer_put_bytes(&styled->text, source->text.ptr + from, to - from);
    buffer_put_bytes(&styled->styles, source->styles.ptr + from, to - from);
}

void styled_append(struct styled *styled, const struct styled *source)
{
    styled_copy(styled, source, 0, source->text.len);
}

size_t styled_columns(const struct styled *styled)
{
    return columns_of(buffer_slice(&styled->text));
}

static void put_part(struct stream *stream, const struct styled *styled, size_t from, size_t to)
{
    static const char *const codes[] = {BOLD, DIM, ITALIC, UNDERLINE, CYAN};
    while (from < to) {
        char style = styled->styles.ptr[from];
        size_t end = from;
        while (end < to && styled->styles.ptr[end] == style) end++;
        for (size_t bit = 0; bit < COUNT_OF(codes); bit++) {
            if (style >> bit & 1) begin_style(stream, codes[bit]);
        }
        buffer_put_bytes(&stream->pending, styled->text.ptr + from, end - from);
        if (style != STYLE_PLAIN) end_style(stream);
        from = end;
    }
}

void styled_put(struct stream *stream, const struct styled *styled)
{
    put_part(stream, styled, 0, styled->text.len);
}

struct row_break wrap_find_break(struct slice text, size_t width, bool breaks_words)
{
    struct row_break best = {0};
    size_t used = 0;
    size_t end = 0; /* Of the last character that is not a space. */
    bool follows_wide = false;
    for (size_t at = 0; at < text.len;) {
        struct slice character = {text.ptr + at, text_character_length(slice_from(text, at))};
        size_t cells = columns_of(character);
        if (at >= LONGEST_ROW_BYTES) return best.end > 0 ? best : (struct row_break){end, at};
        if (character.ptr[0] != ' ') {
            /* Chinese and Japanese have no spaces, and no row begins with their punctuation. */
            bool is_boundary = follows_wide && cells > 1 &&
                               !slice_is_among(character, "、 。 ， ． ： ； ！ ？ ） 」");
            if (end < at || is_boundary) best = (struct row_break){end, at};
            if (used + cells > width && best.end > 0) return best;
            if (used + cells > width && breaks_words && at > 0) return (struct row_break){end, at};
            end = at + character.len;
        }
        follows_wide = cells > 1;
        used += cells;
        at += character.len;
    }
    return (struct row_break){end, text.len};
}

struct paragraph paragraph_in(struct arena *arena)
{
    return (struct paragraph){styled_in(arena), styled_in(arena), styled_in(arena)};
}

static void drop_start(struct buffer *buffer, size_t count)
{
    if (count == 0) return;
    buffer->len -= count;
    memmove(buffer->ptr, buffer->ptr + count, buffer->len);
}

void wrap_put(const struct page *page, struct paragraph *paragraph, bool is_whole)
{
    struct styled *margin = &paragraph->margin;
    struct slice text = buffer_slice(&paragraph->text.text);
    size_t at = 0;
    do {
        size_t room = page->width - MIN_OF(styled_columns(margin), page->width * 3 / 4);
        struct row_break row = wrap_find_break(slice_from(text, at), room, page->breaks_words);
        if (at + row.next == text.len && !is_whole) break;
        styled_put(page->stream, margin);
        put_part(page->stream, &paragraph->text, at, at + row.end);
        PUT(&page->stream->pending, "\n");
        at += row.next;
        margin->text.len = margin->styles.len = 0;
        styled_append(margin, &paragraph->hanging);
    } while (at < text.len);
    drop_start(&paragraph->text.text, at);
    drop_start(&paragraph->text.styles, at);
}

void wrap_put_line(struct stream *stream, const char *style, struct slice label, struct slice line)
{
    PUT(&stream->pending, label);
    begin_style(stream, style);
    size_t indent = columns_of(label);
    size_t width = stream_width(stream);
    size_t room = width - MIN_OF(indent, width * 3 / 4);
    while (stream->is_terminal) {
        struct row_break row = wrap_find_break(line, room, false);
        if (row.next == line.len) break;
        PUT(&stream->pending, ((struct slice){line.ptr, row.end}), "\n");
        for (size_t i = 0; i < indent; i++) PUT(&stream->pending, " ");
        line = slice_from(line, row.next);
    }
    PUT(&stream->pending, line);
    end_style(stream);
    PUT(&stream->pending, "\n");
}
