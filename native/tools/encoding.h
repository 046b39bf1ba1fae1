/* encoding.h: text as people save it: UTF-8 or UTF-16, with or without a mark, and any line ends.
 */
#ifndef CAIRN_TOOLS_ENCODING_H
#define CAIRN_TOOLS_ENCODING_H

#include "host/system.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* The UTF-16 that a byte order mark declares, as in what Windows tools write, or NULL. */
const char *utf16_encoding(struct slice bytes);

/* Turns such text into UTF-8 with a mark, and returns what it was. Leaves anything else: NULL. */
const char *decode_utf16(struct arena *arena, struct slice *bytes);

/* False, with `*text` unchanged, if it is not valid. Between UTF-8 and UTF-16 only. */
bool recode(struct arena *arena, const char *from, const char *to, struct slice *text);

struct slice without_mark(struct slice text);

/* Appends `text` with LF in place of each CRLF. */
void put_with_lf(struct buffer *out, struct slice text);

/* Whether lines end in CR alone. In text that has an LF, a lone CR is no line end. */
bool ends_lines_with_cr(struct slice text);

/* A copy with `to` in place of each `from`. */
struct slice swap_byte(struct arena *arena, struct slice text, char from, char to);

/* Turns text as it was saved into UTF-8 with LF line ends and no mark. False if it is no text. */
bool decode_text(struct arena *arena, struct slice *bytes);

bool has_nul(struct slice bytes);
bool is_ascii(struct slice bytes);

/* Whether `bytes` is valid UTF-8 without a NUL. */
bool is_text(struct slice bytes);

#endif
