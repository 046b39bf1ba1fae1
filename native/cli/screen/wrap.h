/* wrap.h: styled text, broken into rows between words. */
#ifndef CAIRN_CLI_SCREEN_WRAP_H
#define CAIRN_CLI_SCREEN_WRAP_H

#include "cli/screen/terminal.h"

enum style {
    STYLE_PLAIN = 0,
    STYLE_BOLD = 1,
    STYLE_DIM = 2,
    STYLE_ITALIC = 4,
    STYLE_UNDERLINE = 8,
    STYLE_CODE = 16,
};

/* Safe text with no tab or line end, and the styles of each of its bytes. */
struct styled {
    struct buffer text;
    struct buffer styles;
};

struct styled styled_in(struct arena *arena);

/* A tab becomes spaces. */
void styled_add(struct styled *styled, struct slice text, unsigned style);
void styled_pad(struct styled *styled, size_t spaces);

/* Appends the bytes of `source` from `from` up to `to`. */
void styled_copy(struct styled *styled, const struct styled *source, size_t from, size_t to);
void styled_append(struct styled *styled, const struct styled *source);

size_t styled_columns(const struct styled *styled);
void styled_put(struct stream *stream, const struct styled *styled);

struct page {
    struct stream *stream;
    size_t width;
    bool breaks_words; /* Otherwise the terminal breaks a long one, so that a URL can be copied. */
};

/* The first row of some text ends at the byte `end`, and the second begins at `next`. */
struct row_break {
    size_t end;
    size_t next;
};

struct row_break wrap_find_break(struct slice text, size_t width, bool breaks_words);

struct paragraph {
    struct styled margin;  /* Of the next row. */
    struct styled hanging; /* The margin of those after it. */
    struct styled text;
};

struct paragraph paragraph_in(struct arena *arena);

/* Writes rows, and takes them off the paragraph. The last is left to grow unless `is_whole`. */
void wrap_put(const struct page *page, struct paragraph *paragraph, bool is_whole);

/* A safe line in one style, after `label`. On a terminal its further rows line up under its first.
 */
void wrap_put_line(struct stream *stream, const char *style, struct slice label, struct slice line);

#endif
