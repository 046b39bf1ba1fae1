#include "scheduler/worker.h"

#include "scheduler/scheduler.h"
#include "scheduler/slots.h"
#include "store/due.h"

enum {
    LINGER_MS = 1000, /* Spares a lock or a lease for each turn of a lively conversation. */
    RENEWALS_PER_LEASE = 3,
};

static struct slice own_id(const struct worker *worker)
{
    return (struct slice){worker->id, sizeof worker->id};
}

struct slice worker_id(const struct scheduler *scheduler)
{
    return scheduler->worker.phase == WORKER_PRESENT ? own_id(&scheduler->worker) : NO_SLICE;
}

struct slice worker_next_id(struct scheduler *scheduler)
{
    struct worker *worker = &scheduler->worker;
    if (worker->id[0] == '\0')
        memcpy(worker->id, bridge_random_name(scheduler->bridge, sizeof worker->id).ptr,
               sizeof worker->id);
    return own_id(worker);
}

static struct slice lock_request(struct bridge *bridge, const char *op, struct slice id)
{
    return JOIN(&bridge->scratch, "{\"op\":\"", op, "\",\"name\":\"cairn worker ", escaped(id),
                "\"}");
}

static bool is_in_doubt(const struct scheduler *scheduler)
{
    return store_is_postgres(scheduler->store) && scheduler->worker.phase == WORKER_PRESENT &&
           scheduler->bridge->now >= scheduler->worker.sure_until;
}

bool worker_has_lapsed(struct scheduler *scheduler)
{
    /* At the end of a drain, its drivers have to be let go. */
    return is_in_doubt(scheduler) &&
           !(scheduler->is_draining && bridge_due(scheduler->bridge, scheduler->drain_until));
}

static void note_renewal(struct scheduler *scheduler)
{
    struct worker *worker = &scheduler->worker;
    uint64_t lease_ms = scheduler->serving.lease_ms;
    if (worker->has_failed) {
        worker->renew_at = MIN_OF(worker->renew_at, scheduler->bridge->now + LOOK_MS);
        return;
    }
    if (is_in_doubt(scheduler)) {
        worker_note_outage(scheduler);
        scheduler_reread_active(scheduler); /* WK4 */
    }
    worker->sure_until = worker->asked_at + lease_ms - lease_ms / 10; /* As SQL_ADD_LEASE. */
    struct slice rest = slice_from(buffer_slice(&worker->errands), worker->errands_sent);
    if (rest.len > 0) memmove(worker->errands.ptr, rest.ptr, rest.len);
    worker->errands.len = rest.len;
    worker->errands_sent = 0;
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct scheduler *scheduler = CONTAINER_OF(wait, struct scheduler, worker.wait);
    struct worker *worker = &scheduler->worker;
    bridge_read_now(scheduler->bridge);
    /* The others have had no chance to renew until just now, if this is the first to succeed. */
    bool was_failing = worker->has_failed &&
                       scheduler->bridge->now < worker->spares_until + scheduler->serving.lease_ms;
    worker->has_failed = answer->kind == ANSWER_ERROR;
    if (worker->has_failed || was_failing) worker_note_outage(scheduler);
    if (worker->phase != WORKER_LEAVING) note_renewal(scheduler);
    if (worker->phase == WORKER_LEAVING) worker->phase = WORKER_ABSENT;
    if (worker->phase != WORKER_JOINING) return;
    bool has_joined = answer->kind == ANSWER_BYTES || yyjson_is_true(answer->value);
    worker->phase = has_joined ? WORKER_PRESENT : WORKER_ABSENT;
    struct slice why = answer->kind == ANSWER_ERROR ? answer->bytes
                                                    : slice_of("the lock of a new worker is taken");
    slots_fill(scheduler, has_joined ? NULL : &(struct fault){"storage", why});
}

void worker_put_lease(struct buffer *out, struct scheduler *scheduler)
{
    lease_put_renew(out, worker_next_id(scheduler), bridge_wall_clock(scheduler->bridge),
                    scheduler->serving.lease_ms);
}

struct buffer *worker_add_errand(struct scheduler *scheduler)
{
    scheduler->worker.renew_at = 0;
    task_wake(scheduler->bridge, &scheduler->worker.task);
    return &scheduler->worker.errands;
}

static void renew_lease(struct scheduler *scheduler)
{
    struct bridge *bridge = scheduler->bridge;
    struct worker *worker = &scheduler->worker;
    struct buffer statements = buffer_in(&bridge->scratch);
    worker_put_lease(&statements, scheduler);
    PUT(&statements, buffer_slice(&worker->errands));
    worker->errands_sent = worker->errands.len;
    sql_dispatch(bridge, &worker->wait, false, "lease", buffer_slice(&statements));
    worker->asked_at = bridge->now;
    worker->renew_at = bridge->now + scheduler->serving.lease_ms / RENEWALS_PER_LEASE;
}

static void join(struct scheduler *scheduler)
{
    struct bridge *bridge = scheduler->bridge;
    struct worker *worker = &scheduler->worker;

    worker->phase = WORKER_JOINING;
    worker->leave_at = 0;
    if (scheduler->serving.liveness == LIVENESS_LEASE) {
        renew_lease(scheduler);
    } else {
        bridge_dispatch(bridge, &worker->wait,
                        lock_request(bridge, "lock", worker_next_id(scheduler)), NO_SLICE);
    }
}

static void leave(struct scheduler *scheduler)
{
    struct bridge *bridge = scheduler->bridge;
    struct worker *worker = &scheduler->worker;
    worker->phase = WORKER_LEAVING;
    if (scheduler->serving.liveness == LIVENESS_LEASE) {
        struct buffer statement = buffer_in(&bridge->scratch);
        lease_put_end(&statement, own_id(worker));
        sql_dispatch(bridge, &worker->wait, false, "lease", buffer_slice(&statement));
    } else {
        bridge_dispatch(bridge, &worker->wait, lock_request(bridge, "unlock", own_id(worker)),
                        NO_SLICE);
    }
    worker->id[0] = '\0'; /* WK2 */
}

static void run(struct task *task)
{
    struct scheduler *scheduler = CONTAINER_OF(task, struct scheduler, worker.task);
    struct bridge *bridge = scheduler->bridge;
    struct worker *worker = &scheduler->worker;
    bool is_needed = scheduler->slots_taken + scheduler->line.count > 0 ||
                     (worker->homes > 0 && !scheduler->is_draining);
    if (worker->wait.id != 0 || scheduler->serving.liveness == LIVENESS_ALONE) return;
    if (worker->phase == WORKER_ABSENT) {
        /* With only a hand to stay for, nothing else paces its tries. */
        bool is_early = worker->has_failed && scheduler->line.count == 0 && is_needed &&
                        !bridge_due_if_alive(bridge, worker->renew_at);
        if (is_needed && !is_early) join(scheduler);
        return;
    }

    bool lingers = !scheduler->is_draining && scheduler->serving.idle_ms != UINT64_MAX;
    if (is_needed || worker->leave_at == 0)
        worker->leave_at = is_needed ? 0 : bridge->now + LINGER_MS;
    if (!is_needed && (!lingers || bridge_due_if_alive(bridge, worker->leave_at))) {
        leave(scheduler);
    } else if (scheduler->serving.liveness == LIVENESS_LEASE &&
               bridge_due_if_alive(bridge, worker->renew_at)) {
        renew_lease(scheduler);
    }
}

void worker_init(struct scheduler *scheduler)
{
    scheduler->worker = (struct worker){.task.run = run,
                                        .wait.answered = answered,
                                        .errands = buffer_on_heap(&scheduler->bridge->heap)};
}

bool worker_enlist(struct scheduler *scheduler)
{
    struct worker *worker = &scheduler->worker;
    if (scheduler->serving.liveness == LIVENESS_ALONE) return true;
    worker->leave_at = 0;
    if (worker->phase != WORKER_PRESENT) task_wake(scheduler->bridge, &worker->task);
    return worker->phase == WORKER_PRESENT;
}

void worker_note_outage(struct scheduler *scheduler)
{
    if (scheduler->serving.liveness != LIVENESS_LEASE) return;
    scheduler->worker.spares_until = scheduler->bridge->now + scheduler->serving.lease_ms;
}

bool worker_may_yet_renew(const struct scheduler *scheduler, struct slice id)
{
    return scheduler->bridge->now < scheduler->worker.spares_until && id.len > 0 &&
           !slice_equals(id, worker_id(scheduler));
}

static void probed(struct host_wait *wait, const struct answer *answer)
{
    struct probe *probe = CONTAINER_OF(wait, struct probe, wait);
    struct tables tables;
    bool has_ended =
        answer->kind == ANSWER_BYTES
            ? sql_read(probe->bridge, answer, &tables) == NULL && sql_first_row(&tables, 0) == NULL
            : answer->kind == ANSWER_VALUE && yyjson_is_false(answer->value);
    probe->life = has_ended ? LIFE_ENDED : LIFE_GOES_ON;
}

enum life probe_worker(struct probe *probe, struct scheduler *scheduler, struct slice id)
{
    struct bridge *bridge = scheduler->bridge;
    enum liveness liveness = scheduler->serving.liveness;
    /* If this instance drove the turn, it would not be asking. */
    if (liveness == LIVENESS_ALONE || slice_equals(id, worker_id(scheduler))) return LIFE_ENDED;
    if (probe->bridge != NULL && probe->subject == slice_hash(id)) return probe->life;

    probe_reset(probe, bridge);
    *probe = (struct probe){.wait.answered = probed, .bridge = bridge, .subject = slice_hash(id)};
    if (liveness == LIVENESS_LOCK) {
        bridge_dispatch(bridge, &probe->wait, lock_request(bridge, "is_locked", id), NO_SLICE);
    } else {
        struct buffer statement = buffer_in(&bridge->scratch);
        lease_put_find(&statement, id, bridge_wall_clock(bridge));
        sql_dispatch(bridge, &probe->wait, false, "lease", buffer_slice(&statement));
    }
    return LIFE_UNKNOWN;
}

void probe_reset(struct probe *probe, struct bridge *bridge)
{
    bridge_abandon(bridge, &probe->wait);
    *probe = (struct probe){0};
}
