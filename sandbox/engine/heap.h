/* heap.h: one engine's memory, capped, and released all at once.
 *
 * A heap is a set of slabs from malloc. A slab holds small blocks of one size, or one large block:
 *
 *   | struct slab | slab* payload | slab* payload | ...
 *
 * The limit counts whole slabs, so it covers what is wasted as well as what is used. */
#ifndef SANDBOX_HEAP_H
#define SANDBOX_HEAP_H

#include <stdbool.h>
#include <stddef.h>

enum { HEAP_GRAIN = 8, HEAP_MAX_SMALL = 256, HEAP_HEADER = sizeof(struct slab *) };

struct slab {
    struct slab *next;
    struct slab **link; /* the pointer that points here */
    size_t bytes;
    size_t block_bytes; /* header included */
    size_t used;
    void *unused; /* a list threaded through the payloads */
    bool is_open;
};

/* Zeroed, with a limit set, it is an empty heap. */
struct heap {
    size_t limit;
    size_t held;
    struct slab *open[(HEAP_MAX_SMALL / HEAP_GRAIN) + 1]; /* not yet found full, by block size */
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

/* Most of a script's calls to the heap are one of the next two, which change no list and no total.
 * If they give NULL or false they have done nothing, and heap_alloc or heap_free must. */

static inline void *heap_alloc_quickly(struct heap *heap, size_t size)
{
    if (size > HEAP_MAX_SMALL - HEAP_HEADER) return NULL;
    struct slab *slab = heap->open[(size + HEAP_HEADER + HEAP_GRAIN - 1) / HEAP_GRAIN];
    if (slab == NULL || slab->unused == NULL) return NULL;
    void **block = slab->unused;
    slab->unused = *block;
    slab->used++;
    return block;
}

static inline struct slab *heap_slab_of(const void *block)
{
    return ((struct slab *const *)block)[-1];
}

static inline bool heap_free_quickly(void *block)
{
    if (block == NULL) return true;
    struct slab *slab = heap_slab_of(block);
    if (!slab->is_open || slab->used == 1) return false;
    *(void **)block = slab->unused;
    slab->unused = block;
    slab->used--;
    return true;
}

#endif
