/* table.h: a Markdown table in columns, or where they do not fit as a record for each row. */
#ifndef CAIRN_CLI_SCREEN_TABLE_H
#define CAIRN_CLI_SCREEN_TABLE_H

#include "cli/screen/wrap.h"

/* Whether the line is like `|---|--:|`, which makes the one before it the head of a table. */
bool table_is_divider(struct arena *scratch, struct slice line);

/* `lines` are the head, the divider and the rows, each of which begins with a bar. */
void table_put(const struct page *page, struct arena *scratch, struct slice lines);

#endif
