/* notes.h: cairn's own words in a result. They stand for text that was not given, so a file that
 * gains one has lost something. */
#ifndef CAIRN_TOOLS_NOTES_H
#define CAIRN_TOOLS_NOTES_H

#include "tools/tool.h"

/* How `read` begins the notes that say that it gave only a part. A line's number follows. */
#define MORE_LINES_NOTE "\n[There is more. Continue with offset "
#define CUT_LINE_NOTE "\n[The rest is left out of line "

/* These two are whole notes. */
#define EMPTY_NOTE "[The file is empty.]"
#define NOT_UTF8_NOTE \
    "\n[This file is not UTF-8: U+FFFD stands for the bytes that could not be read.]"

/* How `bash` ends the note of what it left out. A bracket and a number come first. */
#define OMITTED_NOTE " bytes omitted]"

/* Each says what `after` has gained over `before` and what to do instead, or nothing. */
struct slice notes_find_added(struct slice before, struct slice after);
struct slice notes_find_added_redaction(const struct tool_call *call, struct slice before,
                                        struct slice after);

#endif
