#include "sim/host/timers.h"

#include "sim/checks/promptness.h"
#include "sim/host/disk.h"
#include "sim/plan.h"

static bool are_needed(void)
{
    return !plan.is_serving || world.now < disk_written_at() + plan.linger_ms ||
           promptness_has_work();
}

static void ring(void *subject)
{
    struct request *request = subject;
    if (json_get_true(request->json, "idle") && !request->is_cancelled && !are_needed()) {
        request->node->held_timer = request;
    } else {
        request_answer(request, OK_NULL, false);
    }
}

void timers_serve(struct request *request)
{
    later(json_get_number(request->json, "milliseconds"), request->node, ring, request);
}

void timers_tend(void)
{
    for (struct node *node = nodes; node != NULL; node = node->next) {
        struct request *timer = node->held_timer;
        if (timer == NULL || (!timer->is_cancelled && !are_needed())) continue;
        node->held_timer = NULL;
        node_excuse(node, 0); /* Its lease may have run out meanwhile. */
        if (!timer->is_cancelled) later(0, node, ring, timer);
    }
}
