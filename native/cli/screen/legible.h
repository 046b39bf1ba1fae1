/* legible.h: text and numbers as a person reads them.
 *
 * Text from a model, a tool, a file or a journal goes through put_text or one of its kind, so that
 * it cannot move the cursor or command the terminal. */
#ifndef CAIRN_CLI_SCREEN_LEGIBLE_H
#define CAIRN_CLI_SCREEN_LEGIBLE_H

#include "base/buffer.h"

/* Keeps line ends and tabs. Other control characters become their pictures, such as ␛. */
void put_text(struct buffer *out, struct slice text);

/* For what a person approves: also shows the marks that would reorder or hide text. */
void put_exact(struct buffer *out, struct slice text);

/* On one line, in at most `columns`. */
void put_brief(struct buffer *out, struct slice text, size_t columns);

/* A line with its spaces, in at most `columns`. A tab becomes spaces. */
void put_clipped(struct buffer *out, struct slice line, size_t columns);

/* Takes from a safe line what fits in `columns`, and at least one character. */
struct slice take_columns(struct slice *line, size_t columns);

/* JSON in which even the C1 controls are escaped. */
void put_json_safely(struct buffer *out, struct slice json);

/* One word for a shell. */
void put_shell_word(struct buffer *out, struct slice word);

/* The column that follows safe `text`, from `column`, on a screen `width` wide. */
size_t column_after(struct slice text, size_t column, size_t width);

/* The width of safe `text` on one line. */
size_t columns_of(struct slice text);

void put_duration(struct buffer *out, uint64_t milliseconds);

/* Such as 950, 1.2k or 34M. */
void put_count(struct buffer *out, uint64_t count);

/* Local time, to the second. */
void put_time(struct buffer *out, uint64_t epoch_ms);

#endif
