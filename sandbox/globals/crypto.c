/* crypto.getRandomValues and randomUUID: ChaCha20's key stream, keyed by the engine's entropy. */
#include "native.h"

enum { BLOCK_WORDS = 16, BLOCK_BYTES = 64, ROUNDS = 20, MAX_RANDOM_BYTES = 65536, UUID_BYTES = 16 };

static void mix(uint32_t *sum, uint32_t addend, uint32_t *rotated, unsigned bits)
{
    *sum += addend;
    *rotated = __builtin_rotateleft32(*rotated ^ *sum, bits);
}

static void next_block(struct globals *globals, uint32_t block[BLOCK_WORDS])
{
    uint32_t input[BLOCK_WORDS] = {0};
    memcpy(input, "expand 32-byte k", 16);
    memcpy(input + 4, globals->entropy, sizeof globals->entropy);
    memcpy(input + 12, &globals->random_blocks, sizeof globals->random_blocks);
    globals->random_blocks++;
    memcpy(block, input, sizeof input);
    for (int quarter = 0; quarter < 4 * ROUNDS; quarter++) {
        /* Even rounds take the columns of a 4 by 4 square, and odd ones its diagonals. */
        int slant = quarter / 4 % 2;
        uint32_t *a = &block[quarter % 4];
        uint32_t *b = &block[4 + ((quarter + slant) % 4)];
        uint32_t *c = &block[8 + ((quarter + (2 * slant)) % 4)];
        uint32_t *d = &block[12 + ((quarter + (3 * slant)) % 4)];
        mix(a, *b, d, 16);
        mix(c, *d, b, 12);
        mix(a, *b, d, 8);
        mix(c, *d, b, 7);
    }
    for (int i = 0; i < BLOCK_WORDS; i++) block[i] += input[i];
}

static void fill(JSContext *ctx, uint8_t *bytes, uint32_t size)
{
    for (uint32_t at = 0; at < size; at += BLOCK_BYTES) {
        uint32_t block[BLOCK_WORDS];
        next_block(globals_of(ctx), block);
        memcpy(bytes + at, block, min_uint32(size - at, BLOCK_BYTES));
    }
}

NATIVE(get_random_values)
{
    if (qjs_class_of(argv[0]) != QJS_VIEW || !qjs_view_of(argv[0]).has_integers)
        return throw_dom_exception(ctx, "TypeMismatchError", "it takes a typed array of integers");
    struct qjs_view view = qjs_view_of(argv[0]);
    if (view.size > MAX_RANDOM_BYTES)
        return throw_dom_exception(ctx, "QuotaExceededError", "it fills at most 65,536 bytes");
    fill(ctx, view.bytes, view.size);
    return JS_DupValue(ctx, argv[0]);
}

NATIVE(random_uuid)
{
    uint8_t bytes[UUID_BYTES];
    fill(ctx, bytes, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0FU) | 0x40U; /* Version 4. */
    bytes[8] = (bytes[8] & 0x3FU) | 0x80U;
    TEXT(uuid);
    for (int i = 0; i < UUID_BYTES; i++)
        dbuf_printf(&uuid, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", bytes[i]);
    return text_string(ctx, span_in(&uuid));
}

NATIVE(refuse_subtle)
{
    return refuse(ctx,
                  "crypto.subtle is not available in this sandbox: call a tool that computes it");
}

/* Were it undefined, a script could catch the TypeError of `crypto.subtle.digest`. */
static const member subtle_members[] = {
    METHOD("digest", 2, refuse_subtle, 0),      METHOD("importKey", 5, refuse_subtle, 0),
    METHOD("generateKey", 3, refuse_subtle, 0), METHOD("sign", 3, refuse_subtle, 0),
    METHOD("verify", 4, refuse_subtle, 0),      METHOD("encrypt", 3, refuse_subtle, 0),
    METHOD("decrypt", 3, refuse_subtle, 0),
};

static const member members[] = {
    METHOD("getRandomValues", 1, get_random_values, 0),
    METHOD("randomUUID", 0, random_uuid, 0),
    NAMESPACE("subtle", subtle_members),
};

const member crypto_globals[] = {NAMESPACE("crypto", members), {0}};
