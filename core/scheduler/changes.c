#include "scheduler/changes.h"

#include "scheduler/scheduler.h"

enum { STATEMENT_BYTES = 64 << 10, ENTRY_BYTES = 32 };

static bool is_driven(const struct scope_queue *queue)
{
    return queue->take_up.phase == TAKE_UP_DRIVING;
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct scheduler *scheduler = CONTAINER_OF(wait, struct scheduler, changes.wait);
    struct tables tables;
    sql_read(scheduler->bridge, answer, &tables); /* The next look finds what this one missed. */
    for (const struct table *table = tables.tables; tables.count > 0; tables.count--, table++) {
        for (size_t i = 0; i < table->count; i++) {
            struct scope_queue *queue = scope_queue_find(scheduler, table->rows[i].cells[0]);
            if (queue != NULL && queue->in_watched.list != NULL) scope_queue_note_behind(queue);
        }
    }
}

/* A driver's commit has shown that nobody else had written. Readers are in less of a hurry. */
static bool is_worth_a_look(struct scope_queue *queue, uint32_t looks)
{
    const struct scope *scope = queue->scope;
    bool has_moved = scope->position != queue->seen_position;
    queue->seen_position = scope->position;
    return scope_is_idle(scope) && (is_driven(queue) ? !has_moved : looks % 2 == 0);
}

static void put_statement(struct buffer *statements, struct buffer *seen)
{
    if (seen->len == 0) return;
    seen->ptr[0] = '{';
    PUT(seen, "}");
    changes_put_list(statements, buffer_slice(seen));
    seen->len = 0;
}

static void look(struct scheduler *scheduler)
{
    struct bridge *bridge = scheduler->bridge;
    struct changes *changes = &scheduler->changes;
    struct buffer statements = buffer_in(&bridge->scratch);
    struct buffer seen = buffer_in(&bridge->scratch);
    uint64_t room = MIN_OF(STATEMENT_BYTES, scheduler->store->value_limit);
    changes->looks++;
    for (struct list_node *node = changes->watched.first; node != NULL; node = node->next) {
        struct scope_queue *queue = CONTAINER_OF(node, struct scope_queue, in_watched);
        const struct scope *scope = queue->scope;
        if (changes->looks_at_all && !scope_is_idle(scope)) {
            scope_queue_note_behind(queue);
            continue;
        }
        if (!is_worth_a_look(queue, changes->looks) && !changes->looks_at_all) continue;
        if (seen.len + scope->name.len * 2 + ENTRY_BYTES > room) put_statement(&statements, &seen);
        PUT(&seen, ",", quoted(scope_queue_name(queue)), ":", log_key(scope->id, scope->position));
    }
    changes->looks_at_all = false;
    put_statement(&statements, &seen);
    if (statements.len > 0)
        sql_dispatch(bridge, &changes->wait, false, "changes", buffer_slice(&statements));
}

static void run(struct task *task)
{
    struct scheduler *scheduler = CONTAINER_OF(task, struct scheduler, changes.task);
    struct bridge *bridge = scheduler->bridge;
    struct changes *changes = &scheduler->changes;
    if (changes->wait.id != 0) return;
    if (changes->look_at != 0 && changes->look_at <= bridge->now) {
        changes->look_at = 0;
        look(scheduler);
    }
    if (changes->watched.count == 0) {
        changes->look_at = 0;
        return;
    }
    if (changes->look_at == 0) changes->look_at = bridge->now + fleet_changes_ms(scheduler);
    bridge_due_if_alive(bridge, changes->look_at);
}

void changes_init(struct scheduler *scheduler)
{
    scheduler->changes = (struct changes){.task.run = run, .wait.answered = answered};
}

void changes_look_at_all(struct scheduler *scheduler)
{
    scheduler->changes.looks_at_all = true;
    scheduler->changes.look_at = 1;
    task_wake(scheduler->bridge, &scheduler->changes.task);
}

static bool needs_watching(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    if (!scheduler->store->shared) return false;
    if (is_driven(queue) || queue->home.stamp != 0 /* HM2 */ ||
        !bridge_due_if_alive(scheduler->bridge, queue->watch_until))
        return true;
    /* With no sweeps, this is how a turn that waits hears of an approval from elsewhere. */
    return scheduler->serving.drives && queue->take_up.has_turn && !sweep_is_repeating(scheduler);
}

void changes_review(struct scope_queue *queue)
{
    struct changes *changes = &queue->scheduler->changes;
    bool was_watched = queue->in_watched.list != NULL;
    if (needs_watching(queue) == was_watched) return;
    if (was_watched) {
        list_remove(&queue->in_watched);
    } else {
        list_append(&changes->watched, &queue->in_watched);
    }
    if (changes->watched.count == !was_watched) task_wake(queue->scheduler->bridge, &changes->task);
}
