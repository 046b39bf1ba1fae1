#include "cli/screen/status.h"

#include <sys/ioctl.h>

#include "base/text.h"
#include "cli/keyboard/tty.h"

/* The row, and all below from its second column: from the top left corner, tmux would move what is
 * erased to the scrollback. */
#define ERASE_FROM_ROW "\r\033[K\033[C\033[J\r"
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define HIDE_CURSOR "\033[?25l"
#define SHOW_CURSOR "\033[?25h"
/* Down a row in the same column. At the bottom of the screen this scrolls. */
#define INDEX "\033D"
/* A terminal may find a character wider than we do. */
#define STOP_WRAPPING "\033[?7l"
#define WRAP "\033[?7h"
/* Synchronized output: a terminal that has it shows nothing of what happens between the two. */
#define HOLD_SCREEN "\033[?2026h"
#define RELEASE_SCREEN "\033[?2026l"

enum { FRAME_COLUMNS = 4, LEAST_ACTIVITY_COLUMNS = 8, DEFAULT_HEIGHT = 24 };

void status_init(struct status *status, struct stream *stream)
{
    struct buffer empty = buffer_on_heap(stream->pending.heap);
    *status = (struct status){.stream = stream, .rows = empty, .activity = empty, .typed = empty};
}

static void keep_rows(struct buffer *kept, struct slice rows)
{
    buffer_clear(kept);
    if (rows.len > 0) PUT(kept, slice_without(rows, "\n"), "\n");
}

void status_set_rows(struct status *status, struct slice rows)
{
    keep_rows(&status->rows, rows);
}

void status_set_typed(struct status *status, struct slice rows)
{
    keep_rows(&status->typed, rows);
}

static void put_sign_of_life(const struct status *status, struct stream *line, size_t width)
{
    static const char *const frames[] = {"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};
    struct buffer end = buffer_on_heap(line->pending.heap);
    if (status->milliseconds >= 1000) {
        PUT(&end, " ");
        if (status->milliseconds < 60000) PUT(&end, status->milliseconds / 1000, "s");
        if (status->milliseconds >= 60000) put_duration(&end, status->milliseconds);
    }
    size_t least = FRAME_COLUMNS + LEAST_ACTIVITY_COLUMNS + end.len;
    if (status->hint != NULL && least + strlen(" · ") + strlen(status->hint) <= width)
        PUT(&end, " · ", status->hint);
    size_t taken = column_after(buffer_slice(&end), FRAME_COLUMNS + 1, SIZE_MAX);
    begin_style(line, DIM);
    PUT(&line->pending, "  ", frames[status->frame % COUNT_OF(frames)], " ");
    put_brief(&line->pending, buffer_slice(&status->activity), MAX_OF(width, taken + 1) - taken);
    PUT(&line->pending, buffer_slice(&end));
    buffer_free(&end);
    end_style(line);
    PUT(&line->pending, "\n");
}

/* Keeps every style of the row, also past the cut, since the last one ends the others. */
static void put_cut(struct buffer *out, struct slice row, size_t width)
{
    for (size_t column = 0; row.len > 0;) {
        bool is_style = row.ptr[0] == '\033';
        size_t length =
            is_style ? slice_find(row, 0, 'm') + 1 : MAX_OF(text_character_length(row), 1);
        struct slice piece = {row.ptr, MIN_OF(length, row.len)};
        if (!is_style) column = column_after(piece, column, SIZE_MAX);
        if (is_style || column <= width) PUT(out, piece);
        row = slice_from(row, length);
    }
}

static size_t count_rows(struct slice rows)
{
    size_t count = 0;
    for (; rows.len > 0; count++) slice_split(&rows, '\n');
    return count;
}

size_t status_most_rows(const struct status *status)
{
    struct winsize size;
    bool known = ioctl(status->stream->fd, TIOCGWINSZ, &size) == 0 && size.ws_row > 1;
    return known ? size.ws_row - 1U : DEFAULT_HEIGHT;
}

static void put_bottom(struct status *status, size_t width)
{
    struct buffer *out = &status->stream->pending;
    struct stream all = {.colours = status->stream->colours, .pending = buffer_on_heap(out->heap)};
    PUT(&all.pending, buffer_slice(&status->rows));
    put_sign_of_life(status, &all, width);
    PUT(&all.pending, buffer_slice(&status->typed));
    struct slice rows = buffer_slice(&all.pending);
    size_t count = count_rows(rows);
    for (size_t most = status_most_rows(status); count > most; count--) slice_split(&rows, '\n');

    /* Any scrolling comes first, since a saved cursor does not move with the text. */
    for (size_t i = 1; i < count; i++) PUT(out, INDEX);
    if (count > 1) PUT(out, "\033[", count - 1, "A");
    PUT(out, SAVE_CURSOR STOP_WRAPPING);
    for (size_t i = 0; i < count; i++) {
        if (i > 0) PUT(out, "\r\n");
        put_cut(out, slice_split(&rows, '\n'), width);
    }
    PUT(out, RESTORE_CURSOR WRAP);
    buffer_free(&all.pending);
    status->shown = true;
}

static void put_erasure(struct status *status)
{
    if (!status->shown) return;
    PUT(&status->stream->pending, HOLD_SCREEN, ERASE_FROM_ROW);
    status->holds_screen = true;
    status->shown = false;
}

void status_redraw(struct status *status)
{
    if (!status->is_on && !status->shown && !status->holds_screen && !status->hides_cursor) return;
    struct buffer *out = &status->stream->pending;
    bool is_wanted = status->is_on && !tty_is_background(status->stream->fd);
    put_erasure(status);
    if (is_wanted) put_bottom(status, stream_width(status->stream));
    /* What is typed has a cursor drawn in it. */
    bool hides_cursor = is_wanted && status->typed.len > 0;
    if (hides_cursor != status->hides_cursor) PUT(out, hides_cursor ? HIDE_CURSOR : SHOW_CURSOR);
    if (status->holds_screen) PUT(out, RELEASE_SCREEN);
    status->hides_cursor = hides_cursor;
    status->holds_screen = false;
    stream_flush(status->stream);
}

void status_draw(struct status *status, struct slice activity, uint64_t milliseconds)
{
    buffer_clear(&status->activity);
    PUT(&status->activity, activity);
    status->milliseconds = milliseconds;
    status->frame++;
    status->is_on = true;
    status_redraw(status);
}

void status_erase(struct status *status)
{
    if (!status->shown) return;
    put_erasure(status);
    stream_flush(status->stream);
}

void status_hide(struct status *status)
{
    status->is_on = false;
    status_redraw(status);
}

void status_close(struct status *status)
{
    status_hide(status);
    buffer_free(&status->rows);
    buffer_free(&status->activity);
    buffer_free(&status->typed);
}
