#include "sim/outside/wish.h"

#include "sim/host/owners.h"
#include "sim/plan.h"

static void place(void *subject);

static void answered(struct order *order, yyjson_val *ok)
{
    struct wish *wish = order->subject;
    if (ok == NULL && !wish->is_given_up) {
        wish->node = NULL;
        later(between(1, 60), NULL, place, wish);
    }
    if (ok == NULL && wish->denied != NULL && !order->node->dead) wish->denied(wish);
    if (ok != NULL && wish->granted != NULL && !wish->book->removed) wish->granted(wish, ok);
    if (order->node->book == NULL && one_in(3)) later(0, order->node, node_close, order->node);
}

static struct node *choose_node(struct book *book)
{
    if (plan_has(WITH_NO_SHARING)) return nodes != NULL ? nodes : owners_add(book);
    struct node *chosen = NULL;
    uint64_t choices = 1;
    for (struct node *node = nodes; node != NULL; node = node->next) {
        if (node->wakes_at <= world.now && one_in(++choices)) chosen = node;
    }
    return chosen != NULL ? chosen : node_start();
}

static void place(void *subject)
{
    struct wish *wish = subject;
    if (wish->book->removed && wish->granted != NULL) return;
    bool has_died = wish->node != NULL && wish->node->dead;
    if (has_died && wish->is_given_up) return;
    if (has_died || wish->node == NULL) wish->node = choose_node(wish->book);
    if (wish->node->wakes_at > world.now) {
        later(wish->node->wakes_at - world.now, NULL, place, wish);
        return;
    }
    wish->newest = wish->book->last;
    node_command(
        wish->node, wish->json,
        (struct order){.answered = answered, .subject = wish, .may_be_refused = wish->is_given_up});
}

void wish_for(uint64_t delay_ms, struct wish wish)
{
    struct wish *kept = NEW(struct wish);
    *kept = wish;
    later(delay_ms, NULL, place, kept);
}
