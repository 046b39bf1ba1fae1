/* capture.h: the head and tail of what a command prints, in constant memory, and for a script
 * all of it. */
#ifndef CAIRN_TOOLS_CAPTURE_H
#define CAIRN_TOOLS_CAPTURE_H

#include "base/buffer.h"

/* Even if every byte becomes U+FFFD, the core's default limit does not cut this again. */
enum { OUTPUT_HEAD_BYTES = 12000, OUTPUT_TAIL_BYTES = 20000 };

struct capture {
    uint64_t total;
    size_t kept;
    bool keeps_whole;
    struct buffer whole; /* It stops growing at SCRIPT_VALUE_BYTES. The owner sets it up. */
    char bytes[OUTPUT_HEAD_BYTES + OUTPUT_TAIL_BYTES];
};

void capture_add(struct capture *output, struct slice bytes);

/* Appends it, cut between characters and not in a secret, with a note of how much is left out. */
void capture_put(struct buffer *out, const struct capture *output, struct slice secrets,
                 struct arena *scratch);

/* The last few thousand bytes so far, without what may be the start or the end of a secret. */
struct slice capture_tail(const struct capture *output, struct slice secrets, struct arena *arena);

#endif
