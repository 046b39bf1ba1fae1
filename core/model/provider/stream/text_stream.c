#include "model/provider/stream/text_stream.h"

enum { REPLACEMENT_BYTES = 3, TEN_BITS = 0x3FF };

struct halves halves_in(struct slice json)
{
    struct halves halves = {0};
    for (size_t at = slice_find(json, 1, '\\'); at + ESCAPE_BYTES < json.len;
         at = slice_find(json, at + 2, '\\')) {
        uint32_t unit = text_escaped_unit(json, at);
        bool opens = at > 1 && json.ptr[at - 1] == '"' && json.ptr[at - 2] != '\\';
        if (is_low_surrogate(unit) && opens) halves.opening = unit;
        if (is_high_surrogate(unit) && json.ptr[at + ESCAPE_BYTES] == '"') halves.closing = unit;
    }
    return halves;
}

void text_stream_add_escaped(struct text_stream *stream, struct slice text)
{
    PUT(&stream->text, text);
    if (stream->echo != NULL) PUT(stream->echo, text);
}

void text_stream_settle(struct text_stream *stream)
{
    if (stream->held == 0) return;
    text_stream_add_escaped(stream, slice_of(REPLACEMENT));
    stream->repaired = true;
    stream->held = 0;
}

static void add_pair(struct text_stream *stream, uint32_t high, uint32_t low)
{
    uint32_t point = 0x10000 + ((high & TEN_BITS) << 10 | (low & TEN_BITS));
    const char bytes[] = {(char)(0xF0 | point >> 18), (char)(0x80 | (point >> 12 & 63)),
                          (char)(0x80 | (point >> 6 & 63)), (char)(0x80 | (point & 63))};
    text_stream_add_escaped(stream, (struct slice){bytes, sizeof bytes});
}

void text_stream_add(struct text_stream *stream, struct slice text, struct halves halves)
{
    if (text.len == 0) return;
    if (stream->held != 0 && halves.opening != 0 && slice_starts_with(text, REPLACEMENT)) {
        add_pair(stream, stream->held, halves.opening);
        stream->held = 0;
        text = slice_from(text, REPLACEMENT_BYTES);
    }
    text_stream_settle(stream);
    if (halves.closing != 0 && text.len >= REPLACEMENT_BYTES &&
        slice_is(slice_from(text, text.len - REPLACEMENT_BYTES), REPLACEMENT)) {
        stream->held = halves.closing;
        text.len -= REPLACEMENT_BYTES;
    }
    size_t start = stream->text.len;
    PUT(&stream->text, escaped(text));
    if (stream->echo != NULL) PUT(stream->echo, slice_from(text_stream_text(stream), start));
}
