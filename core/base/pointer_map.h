/* pointer_map.h: finds what is kept about an object by that object's address, so that the object
 * need not point back. Entries are members of the things in the map. */
#ifndef CAIRN_BASE_POINTER_MAP_H
#define CAIRN_BASE_POINTER_MAP_H

#include "base/hash_table.h"

struct pointer_entry {
    struct hash_node node;
    const void *key;
};

/* Start one as all zero. An empty one holds no memory. */
struct pointer_map {
    struct hash_table table;
};

/* NULL if there is none. */
struct pointer_entry *pointer_map_find(const struct pointer_map *map, const void *key);

void pointer_map_add(struct pointer_map *map, struct heap *heap, struct pointer_entry *entry,
                     const void *key);
void pointer_map_remove(struct pointer_map *map, struct heap *heap, struct pointer_entry *entry);

#endif
