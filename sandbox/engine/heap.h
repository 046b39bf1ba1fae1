/* heap.h: one engine's memory, capped, and released all at once.
 *
 * A heap is a set of slabs from malloc. A slab holds small blocks of one size, or one large block:
 *
 *   | struct slab | slab* payload | slab* payload | ...
 *
 * The limit counts whole slabs, so it covers what is wasted as well as what is used. */
#ifndef SANDBOX_HEAP_H
#define SANDBOX_HEAP_H

#include <stddef.h>

enum { HEAP_GRAIN = 8, HEAP_MAX_SMALL = 256 };

struct slab;

/* Zeroed, with a limit set, it is an empty heap. */
struct heap {
    size_t limit;
    size_t held;
    struct slab *open[(HEAP_MAX_SMALL / HEAP_GRAIN) + 1]; /* slabs with room, by block size */
    struct slab *full;
};

/* NULL past the limit. Blocks are aligned to 8 bytes. */
void *heap_alloc(struct heap *heap, size_t size);

/* On failure `block` is untouched. */
void *heap_resize(struct heap *heap, void *block, size_t size);

void heap_free(struct heap *heap, void *block);
size_t heap_usable_size(const void *block);

/* Frees every block. */
void heap_release(struct heap *heap);

#endif
