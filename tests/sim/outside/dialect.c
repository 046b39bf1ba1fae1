#include "sim/outside/dialect.h"

#include "base/text.h"

enum { EVENTS_AT_ONCE = 32 };

void pairing_call(struct pairing *pairing, struct slice id)
{
    REQUIRE(id.len > 0 && pairing->count < MOST_CALL_IDS, "history: a call has no id");
    for (size_t i = 0; i < pairing->count; i++) {
        REQUIRE(!slice_equals(pairing->ids[i], id), "history: two calls have the id ", id);
    }
    pairing->ids[pairing->count++] = id;
}

void pairing_result(struct pairing *pairing, struct slice id)
{
    REQUIRE(pairing->answered < pairing->count &&
                slice_equals(pairing->ids[pairing->answered++], id),
            "pairing: a request has a result for ", id, ", which is not the next open call");
}

void pairing_settle(const struct pairing *pairing)
{
    REQUIRE(pairing->answered == pairing->count, "pairing: a request has no result for ",
            pairing->ids[pairing->answered]);
}

void stream_add(struct stream *stream, struct slice event)
{
    if (stream->count % EVENTS_AT_ONCE == 0) {
        stream->events = heap_resize(&world.heap, stream->events,
                                     (stream->count + EVENTS_AT_ONCE) * sizeof event);
    }
    stream->events[stream->count++] = event;
}

void stream_add_deltas(struct stream *stream, struct slice before, struct slice text,
                       const char *after)
{
    for (uint64_t pieces = between(1, 3); text.len > 0; pieces--) {
        struct slice piece = pieces > 1 ? text_head(text, (size_t)roll(text.len)) : text;
        if (stream->chatters) piece = text_head(text, text_character_length(text));
        stream_add(stream, TEXT(before, quoted(piece), after));
        text = slice_from(text, piece.len);
    }
}
