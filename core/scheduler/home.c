#include "scheduler/home.h"

#include "scheduler/scheduler.h"
#include "tools/tools.h"

static bool keeps_homes(const struct scheduler *scheduler)
{
    return scheduler->config.hands && scheduler->is_serving && store_is_postgres(scheduler->store);
}

void home_put_record(struct buffer *out, struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    struct worker *worker = &scheduler->worker;
    if (!keeps_homes(scheduler) || scheduler->is_draining) return;
    worker->homes += queue->home.stamp == 0;
    queue->home.stamp = ++worker->last_stamp;
    worker_put_lease(out, scheduler);
    PUT_SQL(out, SQL_ADD_HOME, scope_queue_name(queue), worker_next_id(scheduler),
            escaped(scheduler->serving.owner), queue->home.stamp);
    worker_enlist(scheduler);
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct home *home = CONTAINER_OF(wait, struct home, asking);
    struct scheduler *scheduler = home->queue->scheduler;
    struct tables tables;
    const struct fault *fault = sql_read(scheduler->bridge, answer, &tables);
    const struct row *row = sql_first_row(&tables, 0);
    home->answer = row != NULL && !slice_equals(row->cells[0], worker_next_id(scheduler))
                       ? HOME_ELSEWHERE
                       : HOME_NOT_ELSEWHERE;
    if (fault != NULL) take_up_fail(home->queue, fault);
}

bool home_allows(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    struct home *home = &queue->home;
    if (!keeps_homes(scheduler)) return true;
    if (home->answer == HOME_UNKNOWN && home->asking.id == 0) {
        struct buffer statement = buffer_in(&scheduler->bridge->scratch);
        PUT_SQL(&statement, SQL_FIND_HOME, scope_queue_name(queue),
                escaped(scheduler->serving.owner));
        home->queue = queue;
        home->asking.answered = answered;
        sql_dispatch(scheduler->bridge, &home->asking, false, "home", buffer_slice(&statement));
    }
    return home->answer == HOME_NOT_ELSEWHERE;
}

void home_forget_answer(struct scope_queue *queue)
{
    bridge_abandon(queue->scheduler->bridge, &queue->home.asking);
    queue->home.answer = HOME_UNKNOWN;
}

void home_review(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    if (queue->home.stamp == 0 || queue->job_count > 0) return;
    if (queue->driver != NULL && tools_have_hands(queue->driver)) return;
    PUT_SQL(worker_add_errand(scheduler), SQL_END_HOME, scope_queue_name(queue),
            worker_next_id(scheduler), queue->home.stamp);
    queue->home.stamp = 0;
    scheduler->worker.homes--;
}
