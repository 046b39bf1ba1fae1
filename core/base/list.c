#include "base/list.h"

void list_append(struct list *list, struct list_node *node)
{
    list_remove(node);
    *node = (struct list_node){.previous = list->last, .list = list};
    *(list->last != NULL ? &list->last->next : &list->first) = node;
    list->last = node;
    list->count++;
}

void list_remove(struct list_node *node)
{
    struct list *list = node->list;
    if (list == NULL) return;
    *(node->previous != NULL ? &node->previous->next : &list->first) = node->next;
    *(node->next != NULL ? &node->next->previous : &list->last) = node->previous;
    list->count--;
    node->list = NULL;
}
