#include "cli/status.h"

#define ERASE_LINE "\r\033[K"
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
/* Down and up again: at the bottom of the screen this scrolls, and the column stays. */
#define MAKE_ROOM "\033D\033M"

enum { FRAME_AND_TIME_COLUMNS = 16 };

static void redraw(struct status *status, struct slice line)
{
    struct buffer *out = &status->stream->pending;
    if (status->column == 0) PUT(out, ERASE_LINE, line);
    if (status->column > 0) PUT(out, MAKE_ROOM SAVE_CURSOR "\n" ERASE_LINE, line, RESTORE_CURSOR);
    stream_flush(status->stream);
    status->shown = line.len > 0;
}

void status_draw(struct status *status, struct slice activity, uint64_t milliseconds)
{
    static const char *const frames[] = {"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};
    size_t width = stream_width(status->stream);
    /* Past the last column a terminal is about to wrap, and moving its cursor would undo that. */
    if (status->column >= width || width <= FRAME_AND_TIME_COLUMNS) return;

    struct stream line = {.colours = status->stream->colours,
                          .pending = buffer_on_heap(status->stream->pending.heap)};
    begin_style(&line, DIM);
    PUT(&line.pending, "  ", frames[status->frame++ % COUNT_OF(frames)], " ");
    put_brief(&line.pending, activity, width - FRAME_AND_TIME_COLUMNS);
    if (milliseconds >= 1000) {
        PUT(&line.pending, " ");
        if (milliseconds < 60000) PUT(&line.pending, milliseconds / 1000, "s");
        if (milliseconds >= 60000) put_duration(&line.pending, milliseconds);
    }
    end_style(&line);
    redraw(status, buffer_slice(&line.pending));
    buffer_free(&line.pending);
}

void status_erase(struct status *status)
{
    if (status->shown) redraw(status, NO_SLICE);
}
