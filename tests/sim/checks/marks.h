/* marks.h: labels such as `#12;` that trace text back to its source.
 *
 * Every prompt, model reply and tool run carries its own. Wherever one turns up, in the log or in a
 * request, the checks know what really happened. */
#ifndef CAIRN_SIM_CHECKS_MARKS_H
#define CAIRN_SIM_CHECKS_MARKS_H

#include "sim/world.h"

struct mark {
    struct slice label;
    bool is_delivered; /* The reply through its stop reason, or the tool's value. */

    /* Of a reply. */
    uint64_t history; /* The marks_digest of its request's messages. */
    bool is_spare;    /* The fallback was asked. */
    uint64_t asked_at;
    uint64_t not_before; /* If it was a 429, on the wall clock. */
    struct slice text;

    /* Of a tool run, or an answer. */
    struct slice call_id;
    bool suspends;
    bool is_answer;
};

void marks_begin(void);
struct mark *mark_new(void);

/* The first, or NULL. */
struct mark *mark_in(struct slice text);

/* Of all that it holds, in any order. The digests of two texts add up to that of both. */
uint64_t marks_digest(struct slice text);

/* The label and then about `size` bytes, with characters that are easy to break. */
struct slice mark_prose(const struct mark *mark, size_t size);

#endif
