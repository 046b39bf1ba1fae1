/* markup.h: one line of Markdown as styled text.
 *
 * md4c says what each byte is. Whatever it does not call a marker is shown as it was written, so
 * an escape, an entity, a tag or a link's definition loses nothing. Without colours the markers of
 * headings, emphasis and code stay too. */
#ifndef CAIRN_CLI_SCREEN_MARKUP_H
#define CAIRN_CLI_SCREEN_MARKUP_H

#include "cli/screen/wrap.h"

enum line_kind { LINE_PROSE, LINE_RULE, LINE_FENCE };

struct markup {
    enum line_kind kind;
    struct paragraph paragraph; /* Its margins hold bullets, numbers and the bars of quotes. */
    unsigned style;             /* Of the whole line. */
    bool is_item;
    bool is_open; /* It has a marker that more text may close. */
};

/* `source` is a line without its indent, or the start of one. */
struct markup markup_read_line(struct arena *arena, struct slice source, bool colours);

/* `source` is a later part of a line, or a cell of a table. */
struct markup markup_read_spans(struct arena *arena, struct slice source, bool colours,
                                unsigned style);

#endif
