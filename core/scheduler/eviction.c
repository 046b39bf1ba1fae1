#include "scheduler/eviction.h"

#include "scheduler/scheduler.h"
#include "tools/tools.h"

enum {
    QUEUE_BYTES = 8 << 10,
    EXECUTOR_BYTES = 256 << 10, /* What the host keeps for it, as a guess. */
};

/* Something would be forgotten with the queue, which the database does not have. */
static bool must_stay(const struct scope_queue *queue)
{
    const struct take_up *take_up = &queue->take_up;
    return take_up->wake_at != 0 || take_up->has_given_up || queue->in_watched.list != NULL ||
           (queue->driver != NULL && tools_have_hands(queue->driver));
}

static bool has_conversation(const struct scope_queue *queue)
{
    return queue->driver != NULL &&
           (queue->driver->phase != DRIVER_CLOSED || queue->take_up.has_executor);
}

static uint64_t bytes_of(const struct scope_queue *queue)
{
    uint64_t bytes = QUEUE_BYTES + (queue->take_up.has_executor ? EXECUTOR_BYTES : 0);
    for (const struct turn *turn = queue->scope->state.turns; turn != NULL; turn = turn->next) {
        bytes += turn->prompt.len;
    }
    return bytes + (queue->driver != NULL ? driver_bytes(queue->driver) : 0);
}

static bool is_due(struct scheduler *scheduler, const struct scope_queue *oldest)
{
    const struct eviction *eviction = &scheduler->eviction;
    const struct serving *serving = &scheduler->serving;
    if (eviction->idle.count > 1 && eviction->bytes > serving->idle_bytes) return true;
    return serving->idle_ms != UINT64_MAX &&
           bridge_due_if_alive(scheduler->bridge, oldest->idle_at + serving->idle_ms);
}

static void run(struct task *task)
{
    struct scheduler *scheduler = CONTAINER_OF(task, struct scheduler, eviction.task);
    for (struct list_node *node; (node = scheduler->eviction.idle.first) != NULL;) {
        struct scope_queue *queue = CONTAINER_OF(node, struct scope_queue, in_idle);
        if (!is_due(scheduler, queue)) return;
        eviction_spare(queue);
        if (queue->task.ready.list != NULL) continue; /* It is about to be reviewed. */
        scope_queue_close_driver(queue);
        if (!must_stay(queue)) scope_queue_free(queue);
    }
}

void eviction_init(struct scheduler *scheduler)
{
    scheduler->eviction = (struct eviction){.task.run = run};
}

void eviction_spare(struct scope_queue *queue)
{
    if (queue->in_idle.list != NULL) queue->scheduler->eviction.bytes -= queue->idle_bytes;
    list_remove(&queue->in_idle);
}

void eviction_review(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    struct eviction *eviction = &scheduler->eviction;
    bool is_idle = !queue->is_busy && queue->take_up.manual_end == NULL &&
                   (has_conversation(queue) || !must_stay(queue));
    if (!is_idle) eviction_spare(queue);
    if (!is_idle || queue->in_idle.list != NULL) return;
    queue->idle_at = scheduler->bridge->now;
    queue->idle_bytes = bytes_of(queue);
    eviction->bytes += queue->idle_bytes;
    list_append(&eviction->idle, &queue->in_idle);
    task_wake(scheduler->bridge, &eviction->task);
}
