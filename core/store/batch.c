#include "store/batch.h"

/* These keep one transaction to a few milliseconds. */
enum { MOST_MEMBERS = 256, MOST_BYTES = 256 << 10 };

struct batch {
    struct list_node node;
    struct bridge *bridge;
    struct list members;
    struct buffer statements;
    const char *operation;
    bool synced;
    uint32_t opened_at; /* The bridge's count of yields. */
    struct host_wait wait;
};

static void free_batch(struct batch *batch)
{
    list_remove(&batch->node);
    bridge_abandon(batch->bridge, &batch->wait);
    buffer_free(&batch->statements);
    heap_free(&batch->bridge->heap, batch);
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct batch *batch = CONTAINER_OF(wait, struct batch, wait);
    struct bridge *bridge = batch->bridge;
    struct tables tables;
    const struct fault *fault = sql_read(bridge, answer, &tables);
    while (batch->members.first != NULL) {
        struct write *write = CONTAINER_OF(batch->members.first, struct write, member);
        list_remove(&write->member);
        bridge->tasks.current = write->task;
        task_wake(bridge, write->task);
        write->written(write, fault); /* BT2 */
    }
    free_batch(batch);
}

static void send_batch(struct batch *batch, struct buffer *statements)
{
    sql_send(batch->bridge, &batch->wait, batch->synced, batch->operation, statements);
}

static void send_open(struct batches *batches)
{
    send_batch(batches->open, &batches->open->statements);
    batches->open = NULL;
}

static struct batch *new_batch(struct batches *batches, const char *operation)
{
    struct bridge *bridge = batches->bridge;
    struct batch *batch = HEAP_NEW(&bridge->heap, struct batch);
    batch->bridge = bridge;
    batch->statements = buffer_on_heap(&bridge->heap);
    batch->operation = operation;
    batch->opened_at = bridge->yields;
    batch->wait = (struct host_wait){.answered = answered, .has_no_task = true};
    list_append(&batches->all, &batch->node);
    return batch;
}

void batch_write(struct batches *batches, struct write *write, bool synced, bool alone,
                 const char *operation, struct buffer *statements)
{
    alone |= !batches->bridge->is_crowded || statements->len > MOST_BYTES ||
             buffer_has_loans(statements);
    if (!alone && batches->open == NULL) batches->open = new_batch(batches, operation);
    struct batch *batch = alone ? new_batch(batches, operation) : batches->open;
    write->task = batches->bridge->tasks.current;
    list_append(&batch->members, &write->member);
    batch->synced |= synced;
    if (alone) {
        send_batch(batch, statements);
        return;
    }
    if (strcmp(operation, batch->operation) != 0) batch->operation = "commits";
    PUT(&batch->statements, buffer_slice(statements));
    if (batch->members.count == MOST_MEMBERS || batch->statements.len > MOST_BYTES)
        send_open(batches);
}

void batches_poll(struct batches *batches)
{
    if (batches->open == NULL) return;
    bool has_waited = batches->open->opened_at != batches->bridge->yields;
    if (has_waited || !bridge_yield(batches->bridge)) send_open(batches); /* BT1 */
}

void batches_free(struct batches *batches)
{
    while (batches->all.first != NULL)
        free_batch(CONTAINER_OF(batches->all.first, struct batch, node));
}
