#include "base/checksum.h"

#include "base/word.h"

enum { BLOCK_BYTES = 4 * WORD_BYTES, CHECKSUM_BITS = 47 };

/* One to one in each argument, so a change to one word always reaches the end. */
ALWAYS_INLINE uint64_t mix(uint64_t sum, uint64_t word)
{
    uint64_t product = (sum ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return product ^ product >> 32;
}

/* Four sums, because a multiplication takes longer to finish than to start. */
static uint64_t add_bytes(uint64_t sum, struct slice bytes)
{
    uint64_t second = 1;
    uint64_t third = 2;
    uint64_t fourth = 3;
    const char *at = bytes.ptr;
    for (size_t blocks = bytes.len / BLOCK_BYTES; blocks > 0; blocks--, at += BLOCK_BYTES) {
        sum = mix(sum, word_at(at));
        second = mix(second, word_at(at + WORD_BYTES));
        third = mix(third, word_at(at + 2 * WORD_BYTES));
        fourth = mix(fourth, word_at(at + 3 * WORD_BYTES));
    }
    for (size_t i = 0; i < bytes.len % BLOCK_BYTES; i++) sum = mix(sum, (uint8_t)at[i]);
    return mix(mix(mix(mix(sum, second), third), fourth), bytes.len);
}

uint64_t checksum_of(struct slice place, struct slice body)
{
    return mix(add_bytes(add_bytes(0, place), body), 0) >> (64 - CHECKSUM_BITS);
}
