#include "wasm/pool.h"

#include <malloc.h>
#include <string.h>

/* Rank n holds blocks of (64 << n) + HEADROOM bytes, since most ask for a power of two and a
 * header. */
enum { RANKS = 9, HEADROOM = 64, KEPT_BYTES = 128 << 10 };

static struct spare {
    struct spare *next;
} *spares[RANKS];

/* Past KEPT_BYTES blocks go back to malloc, which can join them for something larger. */
static size_t spare_bytes;

static size_t size_of(size_t rank)
{
    return ((size_t)64 << rank) + HEADROOM;
}

static void *take(size_t size)
{
    for (size_t rank = 0; rank < RANKS; rank++) {
        struct spare *spare = spares[rank];
        if (size > size_of(rank)) continue;
        if (spare == NULL) return malloc(size_of(rank));
        spares[rank] = spare->next;
        spare_bytes -= size_of(rank);
        return spare;
    }
    return malloc(size);
}

static void give(struct spare *block, size_t size)
{
    size_t rank = 0;
    while (rank < RANKS && size_of(rank + 1) <= size) rank++;
    if (rank == RANKS || spare_bytes > KEPT_BYTES) {
        free(block);
        return;
    }
    block->next = spares[rank];
    spares[rank] = block;
    spare_bytes += size_of(rank);
}

void *pool_reallocate(void *context, void *pointer, size_t size)
{
    (void)context;
    if (pointer == NULL) return take(size);
    size_t held = malloc_usable_size(pointer);
    if (size > 0 && held >= size_of(RANKS)) return realloc(pointer, size);
    if (size > 0 && size <= held) return pointer;

    void *moved = size > 0 ? take(size) : NULL;
    if (moved != NULL) memcpy(moved, pointer, held);
    if (moved != NULL || size == 0) give(pointer, held);
    return moved;
}
