/* output.h: what a cell has printed: any amount of text, kept as its two ends, and some images. */
#ifndef CAIRN_TOOLS_OUTPUT_H
#define CAIRN_TOOLS_OUTPUT_H

#include "base/json.h"

struct output {
    size_t limit; /* Of the text that is kept. */
    struct buffer head;
    uint64_t omitted;
    struct buffer tail;
    struct buffer images; /* Parts, each after a comma. */
};

struct output output_new(struct heap *heap, size_t limit);

/* Adds valid text that has `omitted` bytes missing between `head` and `tail`. */
void output_add(struct output *output, struct slice head, uint64_t omitted, struct slice tail);

/* Adds all that `more` holds. */
void output_join(struct output *output, const struct output *more);

/* Appends the text, escaped. */
void output_put(struct buffer *out, struct output *output);

/* Leaves it empty and usable. */
void output_clear(struct output *output);

#endif
