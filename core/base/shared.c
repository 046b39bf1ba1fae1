#include "base/shared.h"

/* A smaller part is copied, so that it does not keep the whole alive. */
enum { MOST_PARTS = 8 };

struct shared_block {
    struct list_node node;
    struct slice bytes;
    size_t holders;
};

struct shared_hold {
    struct shared_hold *next;
    struct shared_block *block;
};

static void hold(struct arena *arena, struct shared_block *block)
{
    struct shared_hold *added = arena_alloc(arena, sizeof *added);
    *added = (struct shared_hold){arena->holds, block};
    arena->holds = added;
    block->holders++;
}

struct slice shared_adopt(struct arena *arena, char *block, size_t len)
{
    struct shared_block *shared = HEAP_NEW(arena->heap, struct shared_block);
    shared->bytes = (struct slice){heap_resize(arena->heap, block, len), len};
    if (len >= SHARED_BYTES) list_append(&arena->heap->shared, &shared->node);
    hold(arena, shared);
    return shared->bytes;
}

char *shared_alloc(struct arena *arena, size_t len)
{
    return len < SHARED_BYTES ? arena_alloc(arena, len)
                              : (char *)shared_adopt(arena, NULL, len).ptr;
}

bool shared_hold(struct arena *arena, struct slice bytes)
{
    if (bytes.len < SHARED_BYTES) return false;
    for (struct list_node *node = arena->heap->shared.last; node != NULL; node = node->previous) {
        struct shared_block *block = CONTAINER_OF(node, struct shared_block, node);
        if ((uintptr_t)bytes.ptr - (uintptr_t)block->bytes.ptr >= block->bytes.len) continue;
        if (bytes.len < block->bytes.len / MOST_PARTS) break;
        hold(arena, block);
        return true;
    }
    return false;
}

void shared_release_all(struct arena *arena)
{
    for (; arena->holds != NULL; arena->holds = arena->holds->next) {
        struct shared_block *block = arena->holds->block;
        if (--block->holders > 0) continue;
        list_remove(&block->node);
        heap_free(arena->heap, (char *)block->bytes.ptr);
        heap_free(arena->heap, block);
    }
}
