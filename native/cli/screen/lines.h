/* lines.h: how the display writes what scrolls. Each call first erases the bottom of the screen. */
#ifndef CAIRN_CLI_SCREEN_LINES_H
#define CAIRN_CLI_SCREEN_LINES_H

#include "cli/screen/display.h"

enum { NOTE_COLUMNS = 400 };

/* More of a reply: Markdown on a terminal, and otherwise its source. */
void lines_put_reply(struct display *display, struct slice text);

/* Writes all that waits. The reply may go on after it, as it does after Ctrl-Z. */
void lines_flush(struct display *display);

void lines_end_reply(struct display *display);

/* A whole message, as progress. */
void lines_put_message(struct display *display, struct slice text);

/* Gives the stream for progress, at the start of a line. While a reply streams, what is written
 * there waits for its end. */
struct stream *lines_begin(struct display *display);

void lines_end(struct stream *stream);

/* One remark, which is cut if it is long unless the display is verbose. */
void lines_note(struct display *display, const char *style, struct slice text);
#define NOTE(display, style, ...) lines_note(display, style, JOIN(&(display)->scratch, __VA_ARGS__))

/* All the lines of `text`, indented under the line that they belong to. */
void lines_put_block(struct display *display, const char *style, struct slice text);

/* The text of a prompt or a result, with a word for each attachment. Other values stay JSON. */
struct slice content_text(struct arena *arena, yyjson_val *content);

/* Such as "[a1] " for an event of a subagent, or nothing. */
struct slice agent_label(struct arena *arena, yyjson_val *event);

#endif
