/* wrap.h: breaking streamed prose between words.
 *
 * Text is shown as it comes. A word that then reaches the edge is erased, and begun again on the
 * next line. Code, which is fenced or indented, is left to the terminal, so it can be copied. */
#ifndef CAIRN_CLI_WRAP_H
#define CAIRN_CLI_WRAP_H

#include "cli/terminal.h"

/* Zeroed at the start of a message. */
struct wrap {
    bool is_fenced;
    char head[4]; /* Of the line. */
    size_t head_length;
    char word[48]; /* A longer one, such as a URL, is not moved. */
    size_t word_length;
    size_t word_column; /* 0 if it cannot be moved. */
};

/* Appends safe `text` for a cursor at `column`, and returns the column that follows. */
size_t wrap_put(struct wrap *wrap, struct buffer *out, struct slice text, size_t column,
                size_t width);

#endif
