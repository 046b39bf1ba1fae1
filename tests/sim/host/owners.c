#include "sim/host/owners.h"

#include "sim/checks/witness.h"
#include "sim/plan.h"

static void leave(struct node *node)
{
    node->is_open = false;
    later(roll(5), node, node_close, node);
}

static void opened(struct order *order, yyjson_val *ok)
{
    order->node->is_open = true;
    order->node->news = UINT64_MAX;
    order->node->books[order->node->book->number].published = 0;
    if (ok == NULL) leave(order->node);
}

struct node *owners_add(struct book *book)
{
    struct node *node = node_start();
    node->book = book;
    node_command(node, plan_open(book->name), (struct order){.answered = opened});
    return node;
}

static void wake(void *subject)
{
    struct node *node = subject;
    if (node->retry_at != 0 && node->retry_at <= EPOCH_MS + world.now) node->news = UINT64_MAX;
}

static void driven(struct order *order, yyjson_val *ok)
{
    struct node *node = order->node;
    node->is_driving = false;
    node->retry_at = json_get_number(ok, "retry_at");
    if (ok != NULL) witness_drive(node, ok);

    if (ok == NULL || json_get_true(ok, "retry") || one_in(8)) {
        leave(node);
    } else if (json_get(ok, "finished") != NULL) {
        node->news = UINT64_MAX;
    } else if (node->retry_at != 0) {
        later(node->retry_at - MIN_OF(node->retry_at, EPOCH_MS + world.now), node, wake, node);
    }
}

static void drive(void *subject)
{
    struct node *node = subject;
    node->news = node->book->news;
    node_command(node, slice_of("{\"drive\":{}}"), (struct order){.answered = driven});
}

static bool has_owner(const struct book *book)
{
    const struct node *node = nodes;
    while (node != NULL && node->book != book) node = node->next;
    return node != NULL;
}

static void restart(void *subject)
{
    struct book *book = subject;
    book->is_restarting = false;
    if (!has_owner(book) && !book->removed && !plan.is_serving) owners_add(book);
}

void owners_tend(void)
{
    for (struct book *book = books; book != NULL; book = book->next) {
        if (book->is_restarting || book->removed || !book->is_in_use) continue;
        if (has_owner(book) || book_any_turn(book) == NULL) continue;
        book->is_restarting = true;
        later(between(1, 40), NULL, restart, book);
    }
    for (struct node *node = nodes; node != NULL; node = node->next) {
        if (!node->is_open || node->is_driving || node->closing) continue;
        /* One that was fenced while it slept finds out only if it is asked to drive. */
        if (node->news == node->book->news) continue;
        node->is_driving = true;
        later(roll(3), node, drive, node);
    }
}
