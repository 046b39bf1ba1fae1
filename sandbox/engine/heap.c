#include "heap.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SLAB_BYTES = 4096 - 16, MALLOC_OVERHEAD = 16 };

_Static_assert((sizeof(struct slab) + HEAP_HEADER) % HEAP_GRAIN == 0, "payloads must be aligned");

static bool is_large(const struct slab *slab)
{
    return slab->block_bytes > HEAP_MAX_SMALL;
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
    return (size + HEAP_HEADER + HEAP_GRAIN - 1) & ~(size_t)(HEAP_GRAIN - 1);
}

static struct slab *slab_new(struct heap *heap, struct slab **list, size_t bytes,
                             size_t block_bytes)
{
    struct slab *slab = has_room(heap, bytes + MALLOC_OVERHEAD) ? malloc(bytes) : NULL;
    if (slab == NULL) return NULL;
    *slab = (struct slab){.bytes = bytes, .block_bytes = block_bytes};
    heap->held += bytes + MALLOC_OVERHEAD;
    list_push(list, slab);
    return slab;
}

/* Writes the header of a slab's block, and gives its payload. */
static void *block_at(struct slab *slab, size_t index)
{
    struct slab **header = (struct slab **)((uint8_t *)(slab + 1) + (index * slab->block_bytes));
    *header = slab;
    return header + 1;
}

static void put_unused(struct slab *slab, void *block)
{
    *(void **)block = slab->unused;
    slab->unused = block;
}

static void move_slab(struct slab *slab, struct slab **list, bool is_open)
{
    list_remove(slab);
    list_push(list, slab);
    slab->is_open = is_open;
}

void *heap_alloc(struct heap *heap, size_t size)
{
    if (size > INT32_MAX) return NULL;
    size_t block_bytes = block_bytes_for(size);
    if (block_bytes > HEAP_MAX_SMALL) {
        struct slab *slab = slab_new(heap, &heap->full, sizeof *slab + block_bytes, block_bytes);
        return slab == NULL ? NULL : block_at(slab, 0);
    }
    struct slab **open = &heap->open[block_bytes / HEAP_GRAIN];
    while (*open != NULL && (*open)->unused == NULL) move_slab(*open, &heap->full, false);
    if (*open == NULL) {
        struct slab *slab = slab_new(heap, open, SLAB_BYTES, block_bytes);
        if (slab == NULL) return NULL;
        slab->is_open = true;
        for (size_t i = (SLAB_BYTES - sizeof *slab) / block_bytes; i > 0; i--)
            put_unused(slab, block_at(slab, i - 1));
    }
    return heap_alloc_quickly(heap, size);
}

void heap_free(struct heap *heap, void *block)
{
    if (block == NULL) return;
    struct slab *slab = heap_slab_of(block);
    if (!is_large(slab)) {
        struct slab **open = &heap->open[slab->block_bytes / HEAP_GRAIN];
        if (!slab->is_open) move_slab(slab, open, true);
        put_unused(slab, block);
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
    return block_at(moved, 0);
}

void *heap_resize(struct heap *heap, void *block, size_t size)
{
    if (block == NULL) return heap_alloc(heap, size);
    if (size > INT32_MAX) return NULL;
    struct slab *slab = heap_slab_of(block);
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
    return block == NULL ? 0 : heap_slab_of(block)->block_bytes - HEAP_HEADER;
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
