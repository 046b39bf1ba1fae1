/* markdown.h: Markdown, shown while it streams.
 *
 * A row is written once nothing that follows can change it, and what is written depends on the
 * text alone, not on how it arrives. The rest can be previewed. Lines are never joined, and code
 * is left to the terminal to break, so that it can be copied. */
#ifndef CAIRN_CLI_SCREEN_MARKDOWN_H
#define CAIRN_CLI_SCREEN_MARKDOWN_H

#include "cli/screen/wrap.h"

/* The line that opened a block of code. */
struct fence {
    char mark; /* 0 outside a block. */
    size_t length;
    size_t indent;
    bool is_quoted;
};

struct markdown {
    struct arena arena;         /* Of the line. */
    struct buffer source;       /* What has not been read of the line. */
    size_t next_look;           /* How long that is before a part of it may be read. */
    bool is_begun;              /* A part has been. */
    struct paragraph paragraph; /* What that left for the next row. */
    unsigned style;

    struct buffer table; /* Lines that wait for the widths of their columns. */
    size_t table_lines;
    struct fence fence;
    size_t item_indent; /* Of the text of the latest item, while its list lasts. */
    bool has_text;
    bool owes_blank_line;
    bool is_json;
};

void markdown_init(struct markdown *markdown, struct heap *heap);

/* Appends whole rows to the page's stream. `text` ends between characters. */
void markdown_put(struct markdown *markdown, const struct page *page, struct slice text);

/* Appends the last rows of what has not been written, as it would look if the text ended here. */
void markdown_preview(const struct markdown *markdown, const struct page *page);

/* Appends the rest. More text would begin a line, in the same list or block of code. */
void markdown_flush(struct markdown *markdown, const struct page *page);

/* Frees its memory, and leaves it ready for another message. */
void markdown_reset(struct markdown *markdown);

#endif
