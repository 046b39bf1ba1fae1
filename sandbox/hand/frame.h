/* frame.h: reading the members of a frame (docs/frames.md) without parsing their values.
 *
 * A value is only delimited here. Whoever needs it, a guest or the host, parses it. */
#ifndef SANDBOX_FRAME_H
#define SANDBOX_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FRAME_MAX_MEMBERS = 24, FRAME_MAX_ID_BYTES = 128 };

struct span {
    const char *ptr;
    size_t len;
};

struct frame {
    struct {
        struct span key; /* Without its quotes. */
        struct span value;
    } members[FRAME_MAX_MEMBERS];
    size_t count;
};

/* False unless `text` has the outline of a JSON object. */
bool frame_read(struct frame *frame, struct span text);

/* A member's JSON, which is empty if there is none. */
struct span frame_get(const struct frame *frame, const char *key);

/* Whether the member is the string `text`. */
bool frame_is(const struct frame *frame, const char *key, const char *text);

/* 0 unless the member is a whole number below 10^16. */
uint64_t frame_number(const struct frame *frame, const char *key);

/* Copies a member that is a short string of printable ASCII with no escape. */
bool frame_id(const struct frame *frame, const char *key, char id[FRAME_MAX_ID_BYTES + 1]);

#endif
