#include "tools/output.h"

#include "base/text.h"

struct output output_new(struct heap *heap, size_t limit)
{
    struct buffer empty = buffer_on_heap(heap);
    return (struct output){.limit = limit, .head = empty, .tail = empty, .images = empty};
}

static void trim_tail(struct output *output, size_t keep)
{
    struct buffer *tail = &output->tail;
    if (tail->len <= keep) return;
    size_t cut = tail->len - keep;
    while (cut < tail->len && ((uint8_t)tail->ptr[cut] & 0xC0U) == 0x80U) cut++;
    tail->len -= cut;
    memmove(tail->ptr, tail->ptr + cut, tail->len);
    output->omitted += cut;
}

static void add_text(struct output *output, struct slice text)
{
    size_t half = output->limit / 2;
    if (output->omitted == 0 && output->tail.len == 0) {
        struct slice start = text_head(text, half - output->head.len);
        PUT(&output->head, start);
        text = slice_from(text, start.len);
    }
    PUT(&output->tail, text);
    if (output->tail.len > output->limit) trim_tail(output, half);
}

void output_add(struct output *output, struct slice head, uint64_t omitted, struct slice tail)
{
    add_text(output, head);
    if (omitted > 0) trim_tail(output, 0);
    output->omitted += omitted;
    add_text(output, tail);
}

void output_join(struct output *output, const struct output *more)
{
    output_add(output, buffer_slice(&more->head), more->omitted, buffer_slice(&more->tail));
    PUT(&output->images, buffer_slice(&more->images));
}

void output_put(struct buffer *out, struct output *output)
{
    trim_tail(output, output->limit - output->head.len);
    PUT(out, escaped(buffer_slice(&output->head)));
    if (output->omitted > 0) PUT(out, "\\n[", output->omitted, " bytes left out]\\n");
    PUT(out, escaped(buffer_slice(&output->tail)));
}

void output_clear(struct output *output)
{
    buffer_free(&output->head);
    buffer_free(&output->tail);
    buffer_free(&output->images);
    output->omitted = 0;
}
