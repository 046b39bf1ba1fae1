#include "scheduler/scheduler.h"

#include "tools/tools.h"

#define EACH_QUEUE(queue, list, member)                                                   \
    for (struct list_node *at = (list).first; at != NULL; at = at->next)                  \
        for (struct scope_queue * (queue) = CONTAINER_OF(at, struct scope_queue, member); \
             (queue) != NULL; (queue) = NULL)

void scheduler_init(struct scheduler *scheduler, struct store *store)
{
    *scheduler = (struct scheduler){
        .bridge = store->bridge,
        .store = store,
        .config.arena.heap = &store->bridge->heap,
        .serving.idle_ms = UINT64_MAX,
    };
    worker_init(scheduler);
    sweep_init(scheduler);
    changes_init(scheduler);
    eviction_init(scheduler);
}

void scheduler_free(struct scheduler *scheduler)
{
    while (scheduler->all.first != NULL) {
        scope_queue_free(CONTAINER_OF(scheduler->all.first, struct scope_queue, in_all));
    }
    sweep_free(scheduler);
    buffer_free(&scheduler->worker.errands);
    hash_table_free(&scheduler->by_name, &scheduler->bridge->heap);
    arena_free(&scheduler->config.arena);
}

void scheduler_serve(struct scheduler *scheduler, const struct serving *serving)
{
    scheduler->is_serving = true;
    scheduler->serving = *serving;
}

void scheduler_note_store(struct scheduler *scheduler, const struct fault *fault)
{
    EACH_QUEUE(queue, scheduler->all, in_all) scope_queue_note_store(queue, fault);
    sweep_note_store(scheduler, fault);
}

void scheduler_drain(struct scheduler *scheduler, uint64_t drain_ms)
{
    struct bridge *bridge = scheduler->bridge;
    uint64_t until = bridge->now + drain_ms;
    scheduler->drain_until = scheduler->is_draining ? MIN_OF(scheduler->drain_until, until) : until;
    scheduler->is_draining = true;
    EACH_QUEUE(queue, scheduler->active, in_active) task_wake(bridge, &queue->task);
    task_wake(bridge, &scheduler->sweep.task);
    task_wake(bridge, &scheduler->worker.task);
}

bool scheduler_has_drained(struct scheduler *scheduler)
{
    return scheduler->is_draining && scheduler->active.count == 0 &&
           scheduler->worker.phase == WORKER_ABSENT;
}

void scheduler_reread_active(struct scheduler *scheduler)
{
    EACH_QUEUE(queue, scheduler->active, in_active) scope_queue_note_behind(queue);
}

void scheduler_drop_links(struct scheduler *scheduler)
{
    EACH_QUEUE(queue, scheduler->all, in_all)
    {
        if (queue->driver == NULL) continue;
        tools_drop_links(queue->driver);
        driver_stop(queue->driver, &driver_closed);
    }
}

void scheduler_report(struct scheduler *scheduler, struct slice scope, const struct fault *fault,
                      bool is_final)
{
    struct bridge *bridge = scheduler->bridge;
    bridge_notify(bridge,
                  JOIN(&bridge->scratch, "{\"op\":\"error\",\"scope\":", quoted(scope),
                       ",\"error\":", quoted(fault->message), ",\"kind\":\"", fault->kind,
                       "\",\"final\":", is_final, "}"),
                  NO_SLICE);
}
