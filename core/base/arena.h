/* arena.h: many small allocations with one lifetime: a step, a turn or a context.
 * Nothing may point into an arena that is shorter-lived than itself. */
#ifndef CAIRN_BASE_ARENA_H
#define CAIRN_BASE_ARENA_H

#include "base/heap.h"
#include "base/slice.h"

/* Start one as `(struct arena){.heap = heap}`. */
struct arena {
    struct heap *heap;
    struct arena_chunk *chunks;
    struct shared_hold *holds; /* shared.h */
    size_t used;               /* Of the first chunk. */
};

/* Aligned to 8 bytes and not zeroed. */
void *arena_alloc(struct arena *arena, size_t size);

void *arena_zeroed(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type) ((type *)arena_zeroed((arena), 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_zeroed((arena), (count), sizeof(type)))

/* The same bytes, for as long as the arena lasts: a copy, unless they can be shared. */
struct slice arena_keep(struct arena *arena, struct slice bytes);

/* Empties the arena but keeps one small chunk, so that a steady loop allocates nothing. */
void arena_reset(struct arena *arena);

/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

#endif
