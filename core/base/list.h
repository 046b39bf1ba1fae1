/* list.h: a doubly linked list whose nodes are members of the things in it. */
#ifndef CAIRN_BASE_LIST_H
#define CAIRN_BASE_LIST_H

#include "base/slice.h"

/* Start either as all zero. */
struct list_node {
    struct list_node *next;
    struct list_node *previous;
    struct list *list; /* NULL if it is in none. */
};

struct list {
    struct list_node *first;
    struct list_node *last;
    size_t count;
};

/* Takes the node out of any list that it is in first. */
void list_append(struct list *list, struct list_node *node);

/* Does nothing if the node is in no list. */
void list_remove(struct list_node *node);

#endif
