/* shared.h: large bytes that never change, held by any number of arenas in place of a copy each.
 *
 * A photo passes through a command, a draft, the state and a context. arena_keep and json_parse
 * find that it lies in a shared block, and hold that. It is freed with the last arena that does. */
#ifndef CAIRN_BASE_SHARED_H
#define CAIRN_BASE_SHARED_H

#include "base/arena.h"

/* Fewer bytes are simply copied. That keeps the blocks few, since they are searched one by one. */
enum { SHARED_BYTES = 128 << 10 };

/* Room for bytes that will not change once anything has kept them. */
char *shared_alloc(struct arena *arena, size_t len);

/* Takes over a block of the heap, of which `len` bytes are used. */
struct slice shared_adopt(struct arena *arena, char *block, size_t len);

/* Makes `bytes` last as long as `arena`, if they are a fair part of a shared block. */
bool shared_hold(struct arena *arena, struct slice bytes);

/* For arena.c. */
void shared_release_all(struct arena *arena);

#endif
