#include "model/provider/stream/sse.h"

#include "base/word.h"

struct sse sse_begin(struct heap *heap)
{
    return (struct sse){.line = buffer_on_heap(heap), .data = buffer_on_heap(heap)};
}

void sse_free(struct sse *sse)
{
    buffer_free(&sse->line);
    buffer_free(&sse->data);
}

/* The bytes ahead of the first CR or LF. */
static size_t line_length(struct slice text)
{
    size_t at = 0;
    for (; at + WORD_BYTES <= text.len; at += WORD_BYTES) {
        uint64_t word = word_at(text.ptr + at);
        uint64_t marks = word_mark_equal(word, '\n') | word_mark_equal(word, '\r');
        if (marks != 0) return at + word_first(marks);
    }
    while (at < text.len && text.ptr[at] != '\n' && text.ptr[at] != '\r') at++;
    return at;
}

static bool take_line(struct sse *sse, struct slice *chunk, struct slice *line)
{
    if (chunk->len == 0) return false;
    if (sse->after_cr && chunk->ptr[0] == '\n') *chunk = slice_from(*chunk, 1);
    *line = (struct slice){chunk->ptr, line_length(*chunk)};
    bool ended = line->len < chunk->len;
    sse->after_cr = ended && chunk->ptr[line->len] == '\r';
    *chunk = slice_from(*chunk, line->len + 1);
    if (ended && sse->line.len == 0) return true;

    PUT(&sse->line, *line);
    if (!ended) return false;
    *line = buffer_slice(&sse->line);
    sse->line.len = 0;
    return true;
}

/* llama.cpp has sent errors in a field of their own. They become what other servers send. */
static void hold_error(struct sse *sse, struct slice error)
{
    sse->data.len = 0;
    if (slice_starts_with(error, "{")) {
        PUT(&sse->data, "{\"error\":", error, "}\n");
    } else {
        PUT(&sse->data, "{\"error\":", quoted(error), "}\n");
    }
}

bool sse_next(struct sse *sse, struct slice *chunk, struct slice *data)
{
    for (struct slice line; take_line(sse, chunk, &line);) {
        if (!sse->past_start && slice_starts_with(line, "\xEF\xBB\xBF")) line = slice_from(line, 3);
        sse->past_start = true;
        if (line.len == 0 && sse->data.len > 0) {
            *data = (struct slice){sse->data.ptr, sse->data.len - 1};
            sse->data.len = 0;
            return true;
        }
        if (line.len < 5 || memcmp(line.ptr, "data", 4) != 0 || line.ptr[4] != ':') {
            if (slice_starts_with(line, "error: ")) hold_error(sse, slice_from(line, 7));
            if (sse->other_field != NULL) sse->other_field(sse, line);
            continue;
        }

        *data = slice_from(line, line.len > 5 && line.ptr[5] == ' ' ? 6 : 5);
        if (sse->data.len == 0 && !sse->after_cr && chunk->len > 0 && chunk->ptr[0] == '\n') {
            *chunk = slice_from(*chunk, 1);
            return true;
        }
        PUT(&sse->data, *data, "\n");
    }
    return false;
}
