/* status.h: the bottom of the screen while a turn runs. From the top, it has the display's
 * transient rows, the sign of life, and what is being typed. None of it enters the scrollback.
 *
 * Other output is written in whole rows. The terminal's cursor stays where that goes on, at the
 * start of the bottom, so erasing needs no count of rows, which a resize would make wrong. */
#ifndef CAIRN_CLI_SCREEN_STATUS_H
#define CAIRN_CLI_SCREEN_STATUS_H

#include "cli/screen/terminal.h"

struct status {
    struct stream *stream;
    const char *hint; /* Follows the sign of life. May be NULL. */

    struct buffer rows;
    struct buffer activity;
    struct buffer typed;
    uint64_t milliseconds;
    unsigned frame;
    bool is_on;
    bool shown;
    bool holds_screen; /* The terminal has been asked to show nothing until the next drawing. */
    bool hides_cursor;
};

void status_init(struct status *status, struct stream *stream);

/* Gives the rows above the sign of life, for the next drawing and until they are given again. They
 * are safe text, which may have styles, with a line end between rows. Each is cut to the width of
 * the screen, and a short screen shows only the last. */
void status_set_rows(struct status *status, struct slice rows);

/* The same for the rows below it. */
void status_set_typed(struct status *status, struct slice rows);

/* How many rows the bottom may have in all. One row of the screen is left for the output. */
size_t status_most_rows(const struct status *status);

/* Turns the bottom on, and draws it with the next frame of the sign of life. */
void status_draw(struct status *status, struct slice activity, uint64_t milliseconds);

/* Call before any other output, */
void status_erase(struct status *status);

/* and this once the output is flushed. It draws the bottom again, if that is on. */
void status_redraw(struct status *status);

/* Erases the bottom, and turns it off until the next status_draw. */
void status_hide(struct status *status);

void status_close(struct status *status);

#endif
