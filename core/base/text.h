/* text.h: keeping text valid while it is repaired, escaped and cut.
 *
 * "Escaped" text is the inside of a JSON string. The core keeps text in that form from the moment
 * it arrives, because records, events and requests are all JSON and can then copy it as it is. */
#ifndef CAIRN_BASE_TEXT_H
#define CAIRN_BASE_TEXT_H

#include "base/buffer.h"

#define REPLACEMENT "\xEF\xBF\xBD" /* U+FFFD */

enum { ESCAPE_BYTES = 6 }; /* Of one like `\u00e9`. */

enum { ESCAPE_SHARE = 4 }; /* Escaping seldom adds more than one part in so many. */

static inline bool is_high_surrogate(uint32_t unit)
{
    return unit >> 10 == 0xD800 >> 10;
}

static inline bool is_low_surrogate(uint32_t unit)
{
    return unit >> 10 == 0xDC00 >> 10;
}

static inline bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* The UTF-16 unit that a `\u` escape at `at` stands for, or 0 if there is no whole one. */
uint32_t text_escaped_unit(struct slice json, size_t at);

/* The length of the valid character that starts `s`, which is not empty, or 0. */
size_t text_character_length(struct slice s);

/* Appends `bytes` with U+FFFD in place of whatever is not UTF-8. */
void text_put_valid(struct buffer *out, struct slice bytes);

/* The same as a slice, which is `bytes` itself if that is valid. */
struct slice text_repaired(struct arena *arena, struct slice bytes);

/* In JSON, turns each `\uD800`-style escape that lacks its partner into `\uFFFD`. */
void text_replace_lone_surrogates(char *json, size_t len);

/* At most `limit` bytes from the start of valid UTF-8, ending between characters. */
struct slice text_head(struct slice text, size_t limit);

/* Appends escaped `text`. If it is longer than `limit`, keeps about that much of its head and tail
 * around a note of how much is left out. */
void text_put_clipped(struct buffer *out, struct slice text, size_t limit);

/* The same for minified JSON as text. Only the ends that are kept are escaped. */
void text_put_json_clipped(struct buffer *out, struct slice json, size_t limit);

/* The index of the first quote from `from` on that is not escaped, or else the length. */
size_t text_find_quote(struct slice json, size_t from);

bool text_has_control(struct slice text);

/* Whether it is a `traceparent` of W3C Trace Context, in version 00. */
bool text_is_traceparent(struct slice text);

/* Whether escaped `text` is empty or all white space, which providers refuse as content. */
bool text_is_blank(struct slice text);

#endif
