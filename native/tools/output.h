/* output.h: the head and tail of what a command prints, in constant memory. */
#ifndef CAIRN_TOOLS_OUTPUT_H
#define CAIRN_TOOLS_OUTPUT_H

#include "base/buffer.h"

/* Even if every byte becomes U+FFFD, the core's default limit does not cut this again. */
enum { OUTPUT_HEAD_BYTES = 12000, OUTPUT_TAIL_BYTES = 20000 };

struct output {
    uint64_t total;
    size_t kept;
    char bytes[OUTPUT_HEAD_BYTES + OUTPUT_TAIL_BYTES];
};

void output_add(struct output *output, struct slice bytes);

/* Appends it, cut between characters, with a note of how much is left out. */
void output_put(struct buffer *out, const struct output *output);

#endif
