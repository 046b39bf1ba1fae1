/* sse.h: server-sent events from chunks that are cut anywhere. `event` is not read, because some
 * servers name no events and all of them repeat the name in the data. */
#ifndef CAIRN_MODEL_PROVIDER_STREAM_SSE_H
#define CAIRN_MODEL_PROVIDER_STREAM_SSE_H

#include "base/buffer.h"

struct sse {
    struct buffer line; /* The start of a line whose end has not come. */
    struct buffer data; /* Of the event so far, with a line feed after each line. */
    bool after_cr;      /* A line feed that comes next ends no line. */
    bool past_start;    /* Where a byte order mark may be. */
    /* Optional. It is given each line that is no data, such as an `id`. */
    void (*other_field)(struct sse *sse, struct slice line);
};

struct sse sse_begin(struct heap *heap);
void sse_free(struct sse *sse);

/* Consumes `*chunk` up to the end of the next event. False if it ran out first. `*data` lasts until
 * the next call, and points into the chunk if the event came in one piece. */
bool sse_next(struct sse *sse, struct slice *chunk, struct slice *data);

/* The bytes held for an event that has not ended. */
static inline size_t sse_held(const struct sse *sse)
{
    return sse->line.len + sse->data.len;
}

#endif
