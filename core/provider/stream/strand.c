#include "provider/stream/strand.h"

enum { REPLACEMENT_BYTES = 3, ESCAPE_BYTES = 6, HIGH = 0xD800, LOW = 0xDC00, TEN_BITS = 0x3FF };

/* `hex` has four valid digits. */
static uint32_t read_hex(const char *hex)
{
    uint32_t value = 0;
    for (size_t i = 0; i < 4; i++) value = value * 16 + (hex[i] & 15) + (hex[i] > '9' ? 9 : 0);
    return value;
}

struct halves halves_in(struct slice json)
{
    struct halves halves = {0};
    for (size_t at = 1; at + ESCAPE_BYTES < json.len; at++) {
        if (json.ptr[at] != '\\') continue;
        if (json.ptr[at + 1] == 'u') {
            uint32_t unit = read_hex(json.ptr + at + 2);
            uint32_t half = unit & ~(uint32_t)TEN_BITS;
            bool opens = at > 1 && json.ptr[at - 1] == '"' && json.ptr[at - 2] != '\\';
            if (half == LOW && opens) halves.opening = unit;
            if (half == HIGH && json.ptr[at + ESCAPE_BYTES] == '"') halves.closing = unit;
        }
        at++;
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
