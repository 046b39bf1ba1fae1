#include "scheduler/slots.h"

#include "scheduler/resting.h"
#include "scheduler/scheduler.h"

enum {
    DELTA_COMMITS_PER_MS = 4,
    LONGEST_COALESCE_MS = 250,
    TIMERS_PER_WINDOW = 8,
};

/* SL3 */
static void note_load(struct scheduler *scheduler)
{
    uint64_t window = MIN_OF(scheduler->slots_taken / DELTA_COMMITS_PER_MS, LONGEST_COALESCE_MS);
    scheduler->bridge->shortest_timer_ms = window / TIMERS_PER_WINDOW;
    if (scheduler->serving.least_coalesce_ms == 0) return;
    scheduler->config.event_coalesce_ms = MAX_OF(window, scheduler->serving.least_coalesce_ms);
}

static struct scope_queue *first_in_line(const struct scheduler *scheduler)
{
    return CONTAINER_OF(scheduler->line.first, struct scope_queue, in_line);
}

static bool has_room(const struct scheduler *scheduler)
{
    return scheduler->slots_taken < scheduler->serving.concurrency &&
           scheduler->active_bytes < scheduler->serving.active_bytes;
}

static void count_bytes(struct scope_queue *queue, uint64_t bytes)
{
    queue->scheduler->active_bytes += bytes - queue->take_up.counted_bytes;
    queue->take_up.counted_bytes = bytes;
}

void slots_fill(struct scheduler *scheduler, const struct fault *fault)
{
    while (fault != NULL && scheduler->line.count > 0)
        take_up_fail(first_in_line(scheduler), fault);
    while (scheduler->line.count > 0 && has_room(scheduler) && worker_enlist(scheduler)) {
        struct scope_queue *queue = first_in_line(scheduler);
        list_remove(&queue->in_line);
        queue->take_up.has_slot = true;
        scheduler->slots_taken++;
        sweep_note_placed(queue);
        task_wake(scheduler->bridge, &queue->task);
    }
    note_load(scheduler);
}

static bool is_suspect(const struct scheduler *scheduler, const struct turn *turn)
{
    return turn->parked.reason == WAIT_NONE && turn->recoveries > 0 &&
           turn->recoveries + 1 >= scheduler->config.limits.recoveries;
}

bool slots_take(struct scope_queue *queue, const struct turn *turn)
{
    struct scheduler *scheduler = queue->scheduler;
    if (is_suspect(scheduler, turn)) { /* SL2 */
        if (scheduler->suspect != NULL && scheduler->suspect != queue) {
            resting_begin(queue, turn, "busy", bridge_wall_clock(scheduler->bridge) + LOOK_MS);
            queue->take_up.wakes = WAKE_ASKED; /* Its last driver may have given no name. */
            return false;
        }
        scheduler->suspect = queue;
    }
    if (!queue->take_up.has_slot && queue->in_line.list == NULL) {
        list_append(&scheduler->line, &queue->in_line);
        slots_fill(scheduler, NULL);
    }
    return queue->take_up.has_slot;
}

void slots_release(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    bool had_place = queue->take_up.has_slot || queue->in_line.list != NULL;
    if (scheduler->suspect == queue) scheduler->suspect = NULL;
    list_remove(&queue->in_line);
    if (had_place) task_wake(scheduler->bridge, &scheduler->worker.task);
    if (!queue->take_up.has_slot) return;
    queue->take_up.has_slot = false;
    scheduler->slots_taken--;
    count_bytes(queue, 0);
    slots_fill(scheduler, NULL);
    sweep_note_room(scheduler);
}

void slots_note_progress(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    const struct turn *turn = queue->driver->turn;
    if (queue->take_up.has_slot) count_bytes(queue, driver_bytes(queue->driver));
    if (scheduler->suspect == queue && turn != NULL && turn->recoveries == 0)
        scheduler->suspect = NULL;
}
