#include "cli/keyboard/composer.h"

#include "base/text.h"

/* The cursor is no colour, so NO_COLOR keeps it. */
#define BEGIN_CURSOR "\033[7m"
#define END_CURSOR "\033[0m"

enum { MARGIN = 2, CONTEXT_BYTES = 4096 };

void composer_insert(struct composer *draft, size_t at, struct slice text)
{
    if (text.len == 0) return;
    buffer_reserve(&draft->text, text.len);
    char *place = draft->text.ptr + at;
    memmove(place + text.len, place, draft->text.len - at);
    memcpy(place, text.ptr, text.len);
    draft->text.len += text.len;
    if (draft->cursor >= at) draft->cursor += text.len;
}

void composer_clear(struct composer *draft)
{
    buffer_clear(&draft->text);
    draft->cursor = 0;
}

static void cut(struct composer *draft, size_t from, size_t to)
{
    if (from == to) return;
    memmove(draft->text.ptr + from, draft->text.ptr + to, draft->text.len - to);
    draft->text.len -= to - from;
    draft->cursor = from;
}

static size_t code_before(struct slice text, size_t at)
{
    return at > 0 ? text_head(text, at - 1).len : 0;
}

static struct slice code_at(struct slice text, size_t at)
{
    struct slice rest = slice_from(text, at);
    return (struct slice){rest.ptr, rest.len > 0 ? text_character_length(rest) : 0};
}

/* Such as an accent, which goes with the letter before it. */
static bool is_mark(struct slice code)
{
    return code.len > 1 && column_after(code, 0, SIZE_MAX) == 0;
}

static size_t before(struct slice text, size_t at)
{
    do at = code_before(text, at);
    while (at > 0 && is_mark(code_at(text, at)));
    return at;
}

static size_t after(struct slice text, size_t at)
{
    do at += code_at(text, at).len;
    while (is_mark(code_at(text, at)));
    return at;
}

static bool is_gap(char byte)
{
    return (uint8_t)byte <= ' ';
}

static size_t word_before(struct slice text, size_t at)
{
    while (at > 0 && is_gap(text.ptr[at - 1])) at--;
    while (at > 0 && !is_gap(text.ptr[at - 1])) at--;
    return at;
}

static size_t word_after(struct slice text, size_t at)
{
    while (at < text.len && is_gap(text.ptr[at])) at++;
    while (at < text.len && !is_gap(text.ptr[at])) at++;
    return at;
}

void composer_edit(struct composer *draft, struct key key)
{
    struct slice text = buffer_slice(&draft->text);
    size_t at = draft->cursor;
    switch (key.kind) {
    case KEY_TEXT:
    case KEY_TAB:
        composer_insert(draft, at, key.text);
        break;
    case KEY_LEFT:
        draft->cursor = before(text, at);
        break;
    case KEY_RIGHT:
        draft->cursor = after(text, at);
        break;
    case KEY_WORD_LEFT:
        draft->cursor = word_before(text, at);
        break;
    case KEY_WORD_RIGHT:
        draft->cursor = word_after(text, at);
        break;
    case KEY_HOME:
        draft->cursor = 0;
        break;
    case KEY_END:
        draft->cursor = text.len;
        break;
    case KEY_BACKSPACE:
        cut(draft, code_before(text, at), at);
        break;
    case KEY_DELETE:
    case KEY_DELETE_OR_LEAVE:
        cut(draft, at, after(text, at));
        break;
    case KEY_DELETE_WORD:
        cut(draft, word_before(text, at), at);
        break;
    case KEY_DELETE_TO_END:
        cut(draft, at, text.len);
        break;
    case KEY_DELETE_ALL:
        composer_clear(draft);
        break;
    case KEY_ENTER:
    case KEY_ESCAPE:
    case KEY_UNKNOWN:
        break;
    }
}

/* Breaks the text into rows, and stops once the cursor's row is whole and there are enough. Returns
 * how many there are. A long text is laid out from near the cursor, so that a key costs little. */
static size_t lay_out(const struct composer *draft, struct buffer *rows, size_t width,
                      size_t most_rows)
{
    struct slice text = buffer_slice(&draft->text);
    struct buffer cell = buffer_on_heap(rows->heap);
    size_t start = (MAX_OF(draft->cursor / CONTEXT_BYTES, 1) - 1) * CONTEXT_BYTES;
    size_t count = 1;
    for (size_t at = text_head(text, start).len, column = 0; at <= text.len;) {
        size_t next = at < text.len ? after(text, at) : at + 1;
        struct slice character =
            at < text.len ? (struct slice){text.ptr + at, next - at} : NO_SLICE;
        bool is_blank = character.len == 0 || character.ptr[0] == '\n' || character.ptr[0] == '\t';
        bool has_cursor = at <= draft->cursor && draft->cursor < next;
        buffer_clear(&cell);
        put_exact(&cell, is_blank ? slice_of(" ") : character);
        size_t cells = column_after(buffer_slice(&cell), 0, SIZE_MAX);
        bool follows_line = column > 0 && text.ptr[before(text, at)] == '\n';
        if (follows_line || (column + cells > width && (has_cursor || !is_blank))) {
            if (at > draft->cursor && count >= most_rows) break;
            PUT(rows, "\n");
            count++;
            column = 0;
        }
        PUT(rows, has_cursor ? BEGIN_CURSOR : "", buffer_slice(&cell),
            has_cursor ? END_CURSOR : "");
        column += cells;
        at = next;
    }
    buffer_free(&cell);
    return count;
}

void composer_put_rows(const struct composer *draft, struct stream *out, size_t width,
                       size_t most_rows)
{
    if (draft->text.len == 0) return;
    struct buffer rows = buffer_on_heap(out->pending.heap);
    size_t count = lay_out(draft, &rows, MAX_OF(width, MARGIN + 2) - MARGIN, most_rows);
    struct slice rest = buffer_slice(&rows);
    for (size_t i = 0; i < count; i++) {
        struct slice row = slice_split(&rest, '\n');
        if (i + most_rows < count) continue;
        put_styled(out, CYAN, i == 0 ? "> " : i + most_rows == count ? "… " : "  ");
        PUT(&out->pending, row, "\n");
    }
    buffer_free(&rows);
}
