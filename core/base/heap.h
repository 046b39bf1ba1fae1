/* heap.h: an instance's memory, and its way out when it cannot go on.
 *
 * H1. Allocation never returns NULL. Running out of memory is a crash that the journal survives,
 *     so it panics, and no caller has a failure path to get wrong.
 * H2. The heap knows every live block, so an instance that panicked halfway through anything can
 *     still be freed whole. */
#ifndef CAIRN_BASE_HEAP_H
#define CAIRN_BASE_HEAP_H

#include "base/list.h"

struct heap {
    void *context;
    void *(*reallocate)(void *context, void *pointer, size_t size); /* NULL for the C library's. */
    void (*escape)(struct heap *heap, const char *message);         /* Does not return. */
    struct heap_block *blocks;
    struct list shared; /* shared.h */
};

/* Zeroed. */
void *heap_alloc(struct heap *heap, size_t size);
#define HEAP_NEW(heap, type) ((type *)heap_alloc((heap), sizeof(type)))

/* `pointer` may be NULL. New bytes are not zeroed. */
void *heap_resize(struct heap *heap, void *pointer, size_t size);
void heap_free(struct heap *heap, void *pointer);

/* H2 */
void heap_free_all(struct heap *heap);

/* For bugs and exhaustion. Bad input is refused instead. */
_Noreturn void heap_panic(struct heap *heap, const char *message);

#endif
