#include "provider/stream/strand.h"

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

void strand_add_escaped(struct strand *strand, struct slice text)
{
    PUT(&strand->text, text);
    if (strand->echo != NULL) PUT(strand->echo, text);
}

void strand_settle(struct strand *strand)
{
    if (strand->held == 0) return;
    strand_add_escaped(strand, slice_of(REPLACEMENT));
    strand->repaired = true;
    strand->held = 0;
}

static void add_pair(struct strand *strand, uint32_t high, uint32_t low)
{
    uint32_t point = 0x10000 + ((high & TEN_BITS) << 10 | (low & TEN_BITS));
    const char bytes[] = {(char)(0xF0 | point >> 18), (char)(0x80 | (point >> 12 & 63)),
                          (char)(0x80 | (point >> 6 & 63)), (char)(0x80 | (point & 63))};
    strand_add_escaped(strand, (struct slice){bytes, sizeof bytes});
}

void strand_add(struct strand *strand, struct slice text, struct halves halves)
{
    if (text.len == 0) return;
    if (strand->held != 0 && halves.opening != 0 && slice_starts_with(text, REPLACEMENT)) {
        add_pair(strand, strand->held, halves.opening);
        strand->held = 0;
        text = slice_from(text, REPLACEMENT_BYTES);
    }
    strand_settle(strand);
    if (halves.closing != 0 && text.len >= REPLACEMENT_BYTES &&
        slice_is(slice_from(text, text.len - REPLACEMENT_BYTES), REPLACEMENT)) {
        strand->held = halves.closing;
        text.len -= REPLACEMENT_BYTES;
    }
    size_t start = strand->text.len;
    PUT(&strand->text, escaped(text));
    if (strand->echo != NULL) PUT(strand->echo, slice_from(strand_text(strand), start));
}
