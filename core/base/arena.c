#include "base/arena.h"

#include "base/shared.h"
#include "base/word.h"

enum { FIRST_CHUNK_BYTES = 512, LARGEST_CHUNK_BYTES = 16384 };

struct arena_chunk {
    struct arena_chunk *next;
    size_t size;
    _Alignas(8) char bytes[];
};

static struct arena_chunk *add_chunk(struct heap *heap, struct arena_chunk **link, size_t size)
{
    struct arena_chunk *chunk = heap_resize(heap, NULL, sizeof *chunk + size);
    chunk->next = *link;
    chunk->size = size;
    *link = chunk;
    return chunk;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2) heap_panic(arena->heap, "out of memory");
    size = (size + 7) & ~(size_t)7;

    struct arena_chunk *chunk = arena->chunks;
    if (chunk == NULL || size > chunk->size - arena->used) {
        /* A large block gets a chunk of its own, so the room left in this one is not wasted. */
        if (chunk != NULL && size > LARGEST_CHUNK_BYTES / 2) {
            return add_chunk(arena->heap, &chunk->next, size)->bytes;
        }
        size_t next =
            chunk != NULL ? MIN_OF(chunk->size * 2, LARGEST_CHUNK_BYTES) : FIRST_CHUNK_BYTES;
        /* A struct that owns its arena comes first, and its few strings should not need a second
         * chunk. */
        if (chunk == NULL && size < 2 * FIRST_CHUNK_BYTES)
            next = MAX_OF(next, size + FIRST_CHUNK_BYTES / 2);
        chunk = add_chunk(arena->heap, &arena->chunks, MAX_OF(size, next));
        arena->used = 0;
    }
    void *block = chunk->bytes + arena->used;
    arena->used += size;
    return block;
}

void *arena_zeroed(struct arena *arena, size_t count, size_t size)
{
    if (size > 0 && count > SIZE_MAX / size) heap_panic(arena->heap, "out of memory");
    return memset(arena_alloc(arena, count * size), 0, count * size);
}

struct slice arena_keep(struct arena *arena, struct slice bytes)
{
    if (bytes.len == 0) return NO_SLICE;
    if (shared_hold(arena, bytes)) return bytes;
    char *copy = shared_alloc(arena, bytes.len);
    copy_bytes(copy, bytes.ptr, bytes.len);
    return (struct slice){copy, bytes.len};
}

static void free_chunks(struct heap *heap, struct arena_chunk **link)
{
    while (*link != NULL) {
        struct arena_chunk *chunk = *link;
        *link = chunk->next;
        heap_free(heap, chunk);
    }
}

void arena_reset(struct arena *arena)
{
    shared_release_all(arena);
    bool keep_first = arena->chunks != NULL && arena->chunks->size <= LARGEST_CHUNK_BYTES;
    free_chunks(arena->heap, keep_first ? &arena->chunks->next : &arena->chunks);
    arena->used = 0;
}

void arena_free(struct arena *arena)
{
    shared_release_all(arena);
    free_chunks(arena->heap, &arena->chunks);
    arena->used = 0;
}
