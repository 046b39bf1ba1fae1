#include "heap.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SLAB_BYTES = 4096 - 16, MALLOC_OVERHEAD = 16, HEADER = sizeof(struct slab *) };

struct slab {
    struct slab *next;
    struct slab **link; /* the pointer that points here */
    size_t bytes;
    size_t block_bytes; /* header included */
    size_t used;
    void *freed;    /* a list threaded through the payloads */
    uint8_t *fresh; /* the first block that was never handed out */
};

_Static_assert((sizeof(struct slab) + HEADER) % HEAP_GRAIN == 0, "payloads must be aligned");

static struct slab *slab_of(const void *block)
{
    return ((struct slab *const *)block)[-1];
}

static bool is_large(const struct slab *slab)
{
    return slab->block_bytes > HEAP_MAX_SMALL;
}

static bool is_full(const struct slab *slab)
{
    return slab->freed == NULL &&
           slab->fresh + slab->block_bytes > (const uint8_t *)slab + slab->bytes;
}

static void list_push(struct slab **list, struct slab *slab)
{
    slab->next = *list;
    slab->link = list;
    if (*list != NULL) (*list)->link = &slab->next;
    *list = slab;
}

static void list_remove(struct slab *slab)
{
    *slab->link = slab->next;
    if (slab->next != NULL) slab->next->link = slab->link;
}

static bool has_room(const struct heap *heap, size_t more)
{
    return heap->held <= heap->limit && more <= heap->limit - heap->held;
}

static size_t block_bytes_for(size_t size)
{
    return (size + HEADER + HEAP_GRAIN - 1) & ~(size_t)(HEAP_GRAIN - 1);
}

static struct slab *slab_new(struct heap *heap, struct slab **list, size_t block_bytes)
{
    size_t bytes = block_bytes > HEAP_MAX_SMALL ? sizeof(struct slab) + block_bytes : SLAB_BYTES;
    struct slab *slab = has_room(heap, bytes + MALLOC_OVERHEAD) ? malloc(bytes) : NULL;
    if (slab == NULL) return NULL;
    *slab =
        (struct slab){.bytes = bytes, .block_bytes = block_bytes, .fresh = (uint8_t *)(slab + 1)};
    heap->held += bytes + MALLOC_OVERHEAD;
    list_push(list, slab);
    return slab;
}

static void *slab_take(struct slab *slab)
{
    slab->used++;
    void **block = slab->freed;
    if (block != NULL) {
        slab->freed = *block;
        return block;
    }
    struct slab **header = (struct slab **)slab->fresh;
    slab->fresh += slab->block_bytes;
    *header = slab;
    return header + 1;
}

void *heap_alloc(struct heap *heap, size_t size)
{
    if (size > HEAP_MAX_SMALL - HEADER) {
        if (size > INT32_MAX) return NULL;
        struct slab *slab = slab_new(heap, &heap->full, block_bytes_for(size));
        return slab == NULL ? NULL : slab_take(slab);
    }
    size_t block_bytes = block_bytes_for(size);
    struct slab **open = &heap->open[block_bytes / HEAP_GRAIN];
    struct slab *slab = *open != NULL ? *open : slab_new(heap, open, block_bytes);
    if (slab == NULL) return NULL;
    void *block = slab_take(slab);
    if (is_full(slab)) {
        list_remove(slab);
        list_push(&heap->full, slab);
    }
    return block;
}

void heap_free(struct heap *heap, void *block)
{
    if (block == NULL) return;
    struct slab *slab = slab_of(block);
    if (!is_large(slab)) {
        struct slab **open = &heap->open[slab->block_bytes / HEAP_GRAIN];
        if (is_full(slab)) {
            list_remove(slab);
            list_push(open, slab);
        }
        *(void **)block = slab->freed;
        slab->freed = block;
        /* A size keeps its last slab, or a loop would take and return one at every turn. */
        bool is_last = *open == slab && slab->next == NULL;
        if (--slab->used > 0 || is_last) return;
    }
    list_remove(slab);
    heap->held -= slab->bytes + MALLOC_OVERHEAD;
    free(slab);
}

/* realloc can often grow a block where it lies, which spares a growing array its copy. */
static void *resize_large(struct heap *heap, struct slab *slab, size_t block_bytes)
{
    size_t bytes = sizeof(struct slab) + block_bytes;
    if (bytes > slab->bytes && !has_room(heap, bytes - slab->bytes)) return NULL;
    list_remove(slab);
    struct slab *moved = realloc(slab, bytes);
    list_push(&heap->full, moved != NULL ? moved : slab);
    if (moved == NULL) return NULL;
    heap->held = heap->held - moved->bytes + bytes;
    moved->bytes = bytes;
    moved->block_bytes = block_bytes;
    struct slab **header = (struct slab **)(moved + 1);
    *header = moved;
    return header + 1;
}

void *heap_resize(struct heap *heap, void *block, size_t size)
{
    if (block == NULL) return heap_alloc(heap, size);
    if (size > INT32_MAX) return NULL;
    struct slab *slab = slab_of(block);
    size_t block_bytes = block_bytes_for(size);
    if (block_bytes == slab->block_bytes) return block;
    if (is_large(slab) && block_bytes > HEAP_MAX_SMALL)
        return resize_large(heap, slab, block_bytes);

    void *moved = heap_alloc(heap, size);
    if (moved == NULL) return NULL;
    size_t old_size = heap_usable_size(block);
    memcpy(moved, block, size < old_size ? size : old_size);
    heap_free(heap, block);
    return moved;
}

size_t heap_usable_size(const void *block)
{
    return block == NULL ? 0 : slab_of(block)->block_bytes - HEADER;
}

static void list_free(struct slab *slab)
{
    while (slab != NULL) {
        struct slab *next = slab->next;
        free(slab);
        slab = next;
    }
}

void heap_release(struct heap *heap)
{
    for (size_t i = 0; i < sizeof heap->open / sizeof heap->open[0]; i++) list_free(heap->open[i]);
    list_free(heap->full);
    *heap = (struct heap){.limit = heap->limit};
}
