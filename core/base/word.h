/* word.h: looking at eight bytes at once, for the loops that all text passes through.
 *
 * A test marks a byte by setting its top bit. The first mark is exact; later ones may be false. */
#ifndef CAIRN_BASE_WORD_H
#define CAIRN_BASE_WORD_H

#include "base/slice.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first byte must be its lowest");

enum { WORD_BYTES = 8 };

#define WORD_OF(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))
#define WORD_MARKS WORD_OF(0x80)

ALWAYS_INLINE uint64_t word_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, WORD_BYTES);
    return word;
}

ALWAYS_INLINE void word_copy(char *to, const char *from)
{
    memcpy(to, from, WORD_BYTES);
}

/* `limit` is at most 0x80. */
ALWAYS_INLINE uint64_t word_mark_below(uint64_t word, uint8_t limit)
{
    return (word - WORD_OF(limit)) & ~word & WORD_MARKS;
}

ALWAYS_INLINE uint64_t word_mark_equal(uint64_t word, char byte)
{
    return word_mark_below(word ^ WORD_OF(byte), 1);
}

/* Exact for every byte, in a word that is all ASCII. */
ALWAYS_INLINE uint64_t word_mark_within(uint64_t word, uint8_t low, uint8_t high)
{
    return (word + WORD_OF(0x80 - low)) & ~(word + WORD_OF(0x7F - high)) & WORD_MARKS;
}

/* The index of the first byte that is not zero. There must be one. */
ALWAYS_INLINE size_t word_first(uint64_t marks)
{
    return (size_t)__builtin_ctzll(marks) / 8;
}

/* How many of their first `len` bytes are the same. */
ALWAYS_INLINE size_t common_prefix(const char *a, const char *b, size_t len)
{
    size_t same = 0;
    for (; same + WORD_BYTES <= len; same += WORD_BYTES) {
        uint64_t differences = word_at(a + same) ^ word_at(b + same);
        if (differences != 0) return same + word_first(differences);
    }
    while (same < len && a[same] == b[same]) same++;
    return same;
}

/* memcpy, which in WebAssembly is a call out of the module that costs more than a short copy. */
ALWAYS_INLINE void copy_bytes(char *to, const char *from, size_t len)
{
    if (len > 16 * WORD_BYTES) {
        memcpy(to, from, len);
    } else if (len >= WORD_BYTES) {
        for (size_t at = 0; at + WORD_BYTES < len; at += WORD_BYTES) word_copy(to + at, from + at);
        word_copy(to + len - WORD_BYTES, from + len - WORD_BYTES);
    } else {
        for (size_t at = 0; at < len; at++) to[at] = from[at];
    }
}

#endif
