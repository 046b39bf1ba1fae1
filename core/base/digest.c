#include "base/digest.h"

#include "base/word.h"

enum { BLOCK_BYTES = 128, ROUNDS = 12, PARAMETERS = 0x01010000 | DIGEST_LENGTH / 2 };

static const uint64_t initial[8] = {
    0x6A09E667F3BCC908, 0xBB67AE8584CAA73B, 0x3C6EF372FE94F82B, 0xA54FF53A5F1D36F1,
    0x510E527FADE682D1, 0x9B05688C2B3E6C1F, 0x1F83D9ABFB41BD6B, 0x5BE0CD19137E2179,
};

/* The order in which each round takes the words of a block, as their offsets. */
#define ORDER(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)                \
    {(a) * 8, (b) * 8, (c) * 8, (d) * 8, (e) * 8, (f) * 8, (g) * 8, (h) * 8, \
     (i) * 8, (j) * 8, (k) * 8, (l) * 8, (m) * 8, (n) * 8, (o) * 8, (p) * 8}
static const uint8_t orders[ROUNDS][16] = {
    ORDER(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
    ORDER(14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3),
    ORDER(11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4),
    ORDER(7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8),
    ORDER(9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13),
    ORDER(2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9),
    ORDER(12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11),
    ORDER(13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10),
    ORDER(6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5),
    ORDER(10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0),
    ORDER(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
    ORDER(14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3),
};

ALWAYS_INLINE uint64_t rotate_right(uint64_t word, int bits)
{
    return word >> bits | word << (64 - bits);
}

ALWAYS_INLINE void stir(uint64_t *a, uint64_t *b, uint64_t *c, uint64_t *d, const char *block,
                        const uint8_t *order)
{
    *a += word_at(block + order[0]) + *b;
    *d = rotate_right(*d ^ *a, 32);
    *c += *d;
    *b = rotate_right(*b ^ *c, 24);
    *a += word_at(block + order[1]) + *b;
    *d = rotate_right(*d ^ *a, 16);
    *c += *d;
    *b = rotate_right(*b ^ *c, 63);
}

/* Every index of `v` is a constant, so that it stays in registers. */
__attribute__((noinline)) static void compress(uint64_t *h, const char *block, uint64_t total,
                                               uint64_t last_mask)
{
    uint64_t v[16] = {
        h[0],
        h[1],
        h[2],
        h[3],
        h[4],
        h[5],
        h[6],
        h[7],
        initial[0],
        initial[1],
        initial[2],
        initial[3],
        initial[4] ^ total,
        initial[5],
        initial[6] ^ last_mask,
        initial[7],
    };
    for (size_t round = 0; round < ROUNDS; round++) {
        const uint8_t *order = orders[round];
        stir(&v[0], &v[4], &v[8], &v[12], block, order);
        stir(&v[1], &v[5], &v[9], &v[13], block, order + 2);
        stir(&v[2], &v[6], &v[10], &v[14], block, order + 4);
        stir(&v[3], &v[7], &v[11], &v[15], block, order + 6);
        stir(&v[0], &v[5], &v[10], &v[15], block, order + 8);
        stir(&v[1], &v[6], &v[11], &v[12], block, order + 10);
        stir(&v[2], &v[7], &v[8], &v[13], block, order + 12);
        stir(&v[3], &v[4], &v[9], &v[14], block, order + 14);
    }
    h[0] ^= v[0] ^ v[8];
    h[1] ^= v[1] ^ v[9];
    h[2] ^= v[2] ^ v[10];
    h[3] ^= v[3] ^ v[11];
    h[4] ^= v[4] ^ v[12];
    h[5] ^= v[5] ^ v[13];
    h[6] ^= v[6] ^ v[14];
    h[7] ^= v[7] ^ v[15];
}

void digest_of(struct slice bytes, char out[DIGEST_LENGTH])
{
    uint64_t state[8];
    memcpy(state, initial, sizeof state);
    state[0] ^= PARAMETERS;
    size_t at = 0;
    for (; bytes.len - at > BLOCK_BYTES; at += BLOCK_BYTES)
        compress(state, bytes.ptr + at, at + BLOCK_BYTES, 0);
    char last[BLOCK_BYTES] = {0};
    if (bytes.len > 0) memcpy(last, bytes.ptr + at, bytes.len - at);
    compress(state, last, bytes.len, UINT64_MAX);
    for (size_t i = 0; i < DIGEST_LENGTH; i++)
        out[i] = "0123456789abcdef"[((const uint8_t *)state)[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15];
}
