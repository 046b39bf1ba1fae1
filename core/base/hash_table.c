#include "base/hash_table.h"

enum { FIRST_SIZE = 8 };

static struct hash_node **bucket_of(const struct hash_table *table, uint32_t hash)
{
    return &table->buckets[hash & (table->size - 1)];
}

static void insert(struct hash_table *table, struct hash_node *node)
{
    struct hash_node **bucket = bucket_of(table, node->hash);
    node->next = *bucket;
    *bucket = node;
}

static void grow(struct hash_table *table, struct heap *heap)
{
    struct hash_table old = *table;
    table->size = MAX_OF(old.size * 2, FIRST_SIZE);
    table->buckets = (struct hash_node **)heap_alloc(heap, table->size * sizeof *table->buckets);
    for (size_t i = 0; i < old.size; i++) {
        for (struct hash_node *node = old.buckets[i], *next; node != NULL; node = next) {
            next = node->next;
            insert(table, node);
        }
    }
    hash_table_free(&old, heap);
}

struct hash_node *hash_table_chain(const struct hash_table *table, uint32_t hash)
{
    return table->size > 0 ? *bucket_of(table, hash) : NULL;
}

void hash_table_add(struct hash_table *table, struct heap *heap, struct hash_node *node,
                    uint32_t hash)
{
    if (table->count++ == table->size) grow(table, heap);
    node->hash = hash;
    insert(table, node);
}

void hash_table_remove(struct hash_table *table, struct hash_node *node)
{
    struct hash_node **link = bucket_of(table, node->hash);
    while (*link != node) link = &(*link)->next;
    *link = node->next;
    table->count--;
}

void hash_table_free(struct hash_table *table, struct heap *heap)
{
    heap_free(heap, (void *)table->buckets);
    *table = (struct hash_table){0};
}
