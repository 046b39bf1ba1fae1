#include "scheduler/scope_queue.h"

#include "scheduler/scheduler.h"
#include "tools/tools.h"

static struct scope_job *first_job(const struct scope_queue *queue)
{
    struct list_node *node = queue->jobs.first;
    return node != NULL ? CONTAINER_OF(node, struct scope_job, node) : NULL;
}

static void start_job(struct scope_job *job)
{
    list_remove(&job->node);
    job->start(job);
}

static void fail_job(struct scope_job *job, const struct fault *fault)
{
    list_remove(&job->node);
    job->fail(job, fault);
}

/* SQ3 */
static void serve_during_outage(struct scope_queue *queue)
{
    const struct scope *scope = queue->scope;
    if (!scope->user->persists) return;
    struct fault outage = {"storage", scope_outage(scope)};
    if (outage.message.len > 0 && !queue->has_reported_outage) {
        queue->has_reported_outage = true;
        scheduler_report(queue->scheduler, scope_queue_name(queue), &outage, false);
    }
    for (struct scope_job *job; (job = first_job(queue)) != NULL;) {
        if (job->reads_log_only) {
            start_job(job);
        } else if (outage.message.len > 0) {
            fail_job(job, &outage);
        } else {
            return;
        }
    }
}

static void caught_up(struct scope_user *user, const struct scope_report *report)
{
    struct scope_queue *queue = CONTAINER_OF(user, struct scope_queue, catching_up);
    if (report->outcome == SCOPE_FRESH) take_up_note_change(queue);
}

/* Hands the idle scope to its next user. False if nobody wants it. */
static bool take_step(struct scope_queue *queue)
{
    struct scope *scope = queue->scope;
    struct scope_job *job = first_job(queue);
    if (job != NULL && !store_prepare(queue->scheduler->store)) job = NULL;
    if (queue->is_behind) {
        queue->is_behind = false;
        scope_refresh(scope, &queue->catching_up);
    } else if (queue->is_drivers_turn || job == NULL) { /* SQ2 */
        queue->is_drivers_turn = false;
        take_up_step(queue);
    }
    if (job == NULL || !scope_is_idle(scope)) return false;
    queue->is_drivers_turn = true;
    start_job(job);
    return true;
}

static void note_business(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    scheduler->busy_count -= queue->is_busy;
    queue->is_busy =
        queue->job_count > 0 || queue->in_active.list != NULL || !scope_is_idle(queue->scope);
    scheduler->busy_count += queue->is_busy;
    scheduler->bridge->is_crowded = scheduler->busy_count > 1;
}

static void run(struct task *task)
{
    struct scope_queue *queue = CONTAINER_OF(task, struct scope_queue, task);
    struct scope *scope = queue->scope;
    take_up_give_orders(queue);
    scope_poll(scope);
    if (scope_is_idle(scope)) {
        queue->has_reported_outage = false;
        while (take_step(queue) && scope_is_idle(scope)) continue;
        /* It runs again after the transaction, and names its deadlines then. A timer for these
         * would only be replaced, at every commit of a streamed reply. */
        if (!scope_is_idle(scope)) task_forget_deadlines(scope->store->bridge, task);
    } else {
        serve_during_outage(queue);
    }
    if (queue->driver != NULL) tools_flush(queue->driver);
    note_business(queue);
    if (queue->scope_id != scope->id && queue->scope_id != 0 && queue->watch_until != 0) {
        scope_queue_announce(queue, "removed", NO_SLICE);
    }
    queue->scope_id = scope->id;
    fleet_review(queue);
    home_review(queue);
    changes_review(queue);
    eviction_review(queue);
}

struct scope_queue *scope_queue_find(struct scheduler *scheduler, struct slice name)
{
    struct hash_node *node = hash_table_chain(&scheduler->by_name, scope_name_hash(name));
    for (; node != NULL; node = node->next) {
        struct scope_queue *queue = CONTAINER_OF(node, struct scope_queue, by_name);
        if (slice_equals(scope_queue_name(queue), name)) return queue;
    }
    return NULL;
}

struct scope_queue *scope_queue_get(struct scheduler *scheduler, struct slice name)
{
    struct heap *heap = &scheduler->bridge->heap;
    struct scope_queue *queue = scope_queue_find(scheduler, name);
    if (queue == NULL) {
        queue = HEAP_NEW(heap, struct scope_queue);
        queue->task.run = run;
        queue->scheduler = scheduler;
        queue->scope = scope_new(scheduler->store, name);
        queue->label = buffer_on_heap(heap);
        queue->catching_up = (struct scope_user){.operation = "catch up", .done = caught_up};
        queue->attendant.reserve_ms = fleet_attend;
        queue->scope->attendant = &queue->attendant;
        take_up_init(queue);
        hash_table_add(&scheduler->by_name, heap, &queue->by_name, scope_name_hash(name));
        list_append(&scheduler->all, &queue->in_all);
    }
    eviction_spare(queue);
    task_wake(scheduler->bridge, &queue->task);
    return queue;
}

void scope_queue_free(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    if (queue->driver != NULL) tools_free_driver(queue->driver);
    take_up_free(queue);
    home_forget_answer(queue);
    scope_free(queue->scope);
    task_stop(scheduler->bridge, &queue->task);
    eviction_spare(queue);
    list_remove(&queue->in_watched);
    list_remove(&queue->in_all);
    hash_table_remove(&scheduler->by_name, &queue->by_name);
    buffer_free(&queue->label);
    heap_free(&scheduler->bridge->heap, queue);
}

void scope_queue_add_job(struct scope_queue *queue, struct scope_job *job)
{
    list_append(&queue->jobs, &job->node);
    queue->scheduler->commanded_count += queue->job_count++ == 0;
    note_business(queue);
}

void scope_queue_finish_job(struct scope_queue *queue)
{
    queue->scheduler->commanded_count -= --queue->job_count == 0;
    task_wake(queue->scheduler->bridge, &queue->task);
}

struct driver *scope_queue_driver(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    if (queue->driver != NULL) return queue->driver;
    queue->driver = tools_new_driver(scheduler->bridge, &scheduler->config);
    take_up_give_orders(queue);
    if (scheduler->is_serving) {
        PUT(&queue->label, ",\"scope\":", quoted(scope_queue_name(queue)));
        queue->task.label = buffer_slice(&queue->label);
    }
    return queue->driver;
}

void scope_queue_close_driver(struct scope_queue *queue)
{
    if (queue->driver == NULL) return;
    driver_close(queue->driver);
    tools_drop_executor(queue->driver);
    if (queue->take_up.has_executor) scope_queue_announce(queue, "released", NO_SLICE);
    queue->take_up.has_executor = queue->take_up.is_prepared = false;
}

void scope_queue_announce(struct scope_queue *queue, const char *state, struct slice members)
{
    struct bridge *bridge = queue->scheduler->bridge;
    bridge_notify(bridge,
                  JOIN(&bridge->scratch, "{\"op\":\"session\",\"scope\":",
                       quoted(scope_queue_name(queue)), ",\"state\":\"", state, "\"", members, "}"),
                  NO_SLICE);
}

void scope_queue_note_behind(struct scope_queue *queue)
{
    queue->is_behind = true;
    task_wake(queue->scheduler->bridge, &queue->task);
}

void scope_queue_note_store(struct scope_queue *queue, const struct fault *fault)
{
    while (fault != NULL && queue->jobs.first != NULL) fail_job(first_job(queue), fault);
    task_wake(queue->scheduler->bridge, &queue->task);
}
