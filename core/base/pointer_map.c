#include "base/pointer_map.h"

/* Addresses are aligned, and the table looks at a hash's low bits, so those must be mixed. */
static uint32_t hash_of(const void *key)
{
    return (uint32_t)(((uint64_t)(uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15)) >> 32U);
}

struct pointer_entry *pointer_map_find(const struct pointer_map *map, const void *key)
{
    struct hash_node *node = hash_table_chain(&map->table, hash_of(key));
    for (; node != NULL; node = node->next) {
        struct pointer_entry *entry = CONTAINER_OF(node, struct pointer_entry, node);
        if (entry->key == key) return entry;
    }
    return NULL;
}

void pointer_map_add(struct pointer_map *map, struct heap *heap, struct pointer_entry *entry,
                     const void *key)
{
    entry->key = key;
    hash_table_add(&map->table, heap, &entry->node, hash_of(key));
}

void pointer_map_remove(struct pointer_map *map, struct heap *heap, struct pointer_entry *entry)
{
    hash_table_remove(&map->table, &entry->node);
    if (map->table.count == 0) hash_table_free(&map->table, heap);
}
