/* terminal.h: writing to a stream that may be a terminal. */
#ifndef CAIRN_CLI_SCREEN_TERMINAL_H
#define CAIRN_CLI_SCREEN_TERMINAL_H

#include "cli/screen/legible.h"

#define PLAIN "0"
#define DIM "2"
#define BOLD "1"
#define ITALIC "3"
#define UNDERLINE "4"
#define RED "31"
#define GREEN "32"
#define YELLOW "33"
#define CYAN "36"

/* Build output in `pending`, and then flush it. */
struct stream {
    int fd;
    bool is_terminal; /* And one that can move its cursor. */
    bool colours;
    bool is_held; /* A flush leaves what is pending. */
    int error;    /* The errno of the first write that failed. */
    struct buffer pending;
};

void stream_init(struct stream *stream, int fd, struct heap *heap);
void stream_flush(struct stream *stream);
size_t stream_width(const struct stream *stream);

/* Whether what is pending, and `more_rows` after it, may be taller than the screen. */
bool stream_overflows(const struct stream *stream, size_t more_rows);

/* Each does nothing without colours. */
void begin_style(struct stream *stream, const char *style);
void end_style(struct stream *stream);

/* Trusted `text` in a style. */
void put_styled(struct stream *stream, const char *style, const char *text);

#endif
