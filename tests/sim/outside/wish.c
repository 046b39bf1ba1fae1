#include "sim/outside/wish.h"

#include "sim/host/disk.h"
#include "sim/host/owners.h"
#include "sim/host/replicas.h"
#include "sim/plan.h"

static void place(void *subject);

static void answered(struct order *order, yyjson_val *ok)
{
    struct wish *wish = order->subject;
    order->node->books[wish->book->number].resumes -= wish->resumes;
    if (ok == NULL && !wish->is_given_up) {
        wish->node = NULL;
        later(disk_patience_ms(), NULL, place, wish);
    }
    if (ok == NULL && wish->denied != NULL && !order->node->dead) wish->denied(wish);
    if (ok != NULL && wish->granted != NULL && !wish->book->removed) wish->granted(wish, ok);
    if (order->node->book == NULL && order->node->replica == NULL && one_in(3))
        later(0, order->node, node_close, order->node);
}

/* NULL if none serves just now. */
static struct node *choose_node(struct book *book)
{
    if (!plan.is_serving && plan_has(WITH_NO_SHARING))
        return nodes != NULL ? nodes : owners_add(book);
    struct node *chosen = NULL;
    uint64_t choices = !plan.is_serving;
    for (struct node *node = nodes; node != NULL; node = node->next) {
        if (node->replica != NULL && node->replica->is_on_request && book != books) continue;
        if (node->wakes_at <= world.now && one_in(++choices)) chosen = node;
    }
    return chosen != NULL || plan.is_serving ? chosen : node_start();
}

static void place(void *subject)
{
    struct wish *wish = subject;
    if (wish->book->removed && wish->granted != NULL) return;
    bool has_died = wish->node != NULL && wish->node->dead;
    if (has_died && wish->is_given_up) return;
    if (has_died || wish->node == NULL) wish->node = choose_node(wish->book);
    if (wish->node == NULL) {
        later(between(10, 200), NULL, place, wish);
        return;
    }
    if (wish->node->wakes_at > world.now) {
        later(wish->node->wakes_at - world.now, NULL, place, wish);
        return;
    }
    wish->newest = wish->book->last;
    wish->sent_at = world.now;
    wish->node->has_cause_to_write = true;
    struct presence *presence = &wish->node->books[wish->book->number];
    presence->was_commanded |= !wish->resumes;
    presence->resumes += wish->resumes;
    presence->may_take_over |= wish->takes_over;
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
