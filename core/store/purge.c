#include "store/purge.h"

#include "store/store.h"

void purge_put_look(struct buffer *out, struct bridge *bridge)
{
    PUT_SQL(out, SQL_FIND_REMOVAL, bridge_wall_clock(bridge));
}

void purge_put_step(struct buffer *out, const struct store *store)
{
    struct bridge *bridge = store->bridge;
    PUT_SQL(out, SQL_EXPIRE_COPIES, bridge_wall_clock(bridge));
    if (store->has_overview) sql_put(out, SQL_PURGE_FAILURE);
    sql_put(out, SQL_PURGE);
    purge_put_look(out, bridge);
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct purge *purge = CONTAINER_OF(wait, struct purge, wait);
    struct tables tables;
    const struct fault *fault = sql_read(purge->bridge, answer, &tables);
    purge->is_wanted |= sql_first_row(&tables, tables.count - 1) != NULL;
    while (!purge->is_wanted && purge->waiters.first != NULL) {
        struct purge_waiter *waiter = CONTAINER_OF(purge->waiters.first, struct purge_waiter, node);
        list_remove(&waiter->node);
        waiter->purged(waiter, fault);
    }
}

static void run(struct task *task)
{
    struct purge *purge = CONTAINER_OF(task, struct purge, task);
    struct bridge *bridge = purge->bridge;
    if (!purge->is_wanted) purge->began_at = 0;
    if (!purge->is_wanted || purge->wait.id != 0) return;
    if (purge->next_at == 0 && purge->began_at != 0)
        purge->next_at = bridge->now + (bridge->now - purge->began_at); /* PG3 */
    if (!(purge->waiters.count > 0 ? bridge_due : bridge_due_if_alive)(bridge, purge->next_at))
        return;

    struct buffer statements = buffer_in(&bridge->scratch);
    purge_put_step(&statements, CONTAINER_OF(purge, struct store, purge));
    purge->is_wanted = false;
    purge->began_at = bridge->now;
    purge->next_at = 0;
    purge->wait.answered = answered;
    sql_dispatch(bridge, &purge->wait, false, "purge", buffer_slice(&statements));
}

void purge_start(struct purge *purge, struct purge_waiter *waiter)
{
    if (waiter != NULL) list_append(&purge->waiters, &waiter->node);
    purge->is_wanted = true;
    purge->task.run = run;
    task_wake(purge->bridge, &purge->task);
}
