/* put.h: writing the parts of a frame. */
#ifndef SANDBOX_PUT_H
#define SANDBOX_PUT_H

#include <cutils.h>

#include "frame.h"

void put_span(DynBuf *out, struct span bytes);
void put_number(DynBuf *out, const char *before, uint64_t number);

/* Appends `before`, then QuickJS's UTF-8 as a JSON string, with lone surrogates replaced. */
void put_quoted(DynBuf *out, const char *before, struct span text);

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline struct span span_in(const DynBuf *buffer)
{
    return (struct span){(const char *)buffer->buf, buffer->size};
}

#endif
