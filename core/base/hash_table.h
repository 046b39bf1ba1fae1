/* hash_table.h: a chained hash table whose nodes are members of the things in it. The caller
 * compares keys. */
#ifndef CAIRN_BASE_HASH_TABLE_H
#define CAIRN_BASE_HASH_TABLE_H

#include "base/heap.h"
#include "base/slice.h"

struct hash_node {
    struct hash_node *next;
    uint32_t hash;
};

/* Start one as all zero. */
struct hash_table {
    struct hash_node **buckets;
    size_t size; /* 0, or a power of two. */
    size_t count;
};

/* The chain that holds every node with this hash, among others. */
struct hash_node *hash_table_chain(const struct hash_table *table, uint32_t hash);

void hash_table_add(struct hash_table *table, struct heap *heap, struct hash_node *node,
                    uint32_t hash);
void hash_table_remove(struct hash_table *table, struct hash_node *node);

/* Leaves the nodes alone. */
void hash_table_free(struct hash_table *table, struct heap *heap);

#endif
