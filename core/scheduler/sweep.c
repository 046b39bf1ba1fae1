#include "scheduler/sweep.h"

#include "scheduler/scheduler.h"

enum { PAGE_TURNS = 64, LEAST_PAGE_TURNS = 4 };

/* A turn that a dead worker leaves comes next after those of the page in hand. */
static size_t page_turns(const struct scheduler *scheduler)
{
    return as_size(MIN_OF(MAX_OF(scheduler->serving.concurrency, LEAST_PAGE_TURNS), PAGE_TURNS));
}

struct waiter {
    struct list_node node;
    uint32_t command;
    enum { WAITER_NEW, WAITER_SWEEPING, WAITER_SWEPT } phase;
    uint64_t last_activation; /* Once swept. */
};

static struct waiter *waiter_at(struct list_node *node)
{
    return node != NULL ? CONTAINER_OF(node, struct waiter, node) : NULL;
}

static void drop_waiter(struct scheduler *scheduler, struct waiter *waiter)
{
    list_remove(&waiter->node);
    heap_free(&scheduler->bridge->heap, waiter);
}

static void answer_waiters(struct scheduler *scheduler)
{
    struct list_node *oldest = scheduler->active.first;
    uint64_t awake_from =
        oldest != NULL ? CONTAINER_OF(oldest, struct scope_queue, in_active)->take_up.activation
                       : UINT64_MAX;
    for (struct waiter *waiter; (waiter = waiter_at(scheduler->sweep.waiters.first)) != NULL;) {
        bool is_done = waiter->phase == WAITER_SWEPT && waiter->last_activation < awake_from;
        if (!is_done && !scheduler->is_draining) return;
        bridge_reply(scheduler->bridge, waiter->command, slice_of("null"));
        drop_waiter(scheduler, waiter);
    }
}

bool sweep_is_repeating(const struct scheduler *scheduler)
{
    return scheduler->sweep.has_begun && scheduler->store->shared && scheduler->serving.has_timers;
}

static bool claims_turns(const struct scheduler *scheduler)
{
    return store_is_postgres(scheduler->store) && sweep_is_repeating(scheduler);
}

static void begin(struct scheduler *scheduler)
{
    struct sweep *sweep = &scheduler->sweep;
    sweep->is_running = sweep->has_begun = true;
    sweep->subject = SWEEP_OWNER;
    sweep->is_claiming = claims_turns(scheduler);
    sweep->has_listed = sweep->has_news = sweep->is_wanted = false;
    sweep->next_at = sweep->next_due = 0;
    for (struct waiter *waiter = waiter_at(sweep->waiters.first); waiter != NULL;
         waiter = waiter_at(waiter->node.next)) {
        if (waiter->phase != WAITER_NEW) continue;
        waiter->phase = WAITER_SWEEPING;
        sweep->is_asked = true;
    }
}

static void end(struct scheduler *scheduler, const struct fault *fault)
{
    struct bridge *bridge = scheduler->bridge;
    struct sweep *sweep = &scheduler->sweep;
    bool is_told = false;
    for (struct waiter *waiter = waiter_at(sweep->waiters.first), *next; waiter != NULL;
         waiter = next) {
        next = waiter_at(waiter->node.next);
        if (waiter->phase != WAITER_SWEEPING) continue;
        waiter->phase = WAITER_SWEPT;
        waiter->last_activation = scheduler->activations;
        if (fault == NULL) continue;
        bridge_refuse(bridge, waiter->command, fault->kind, fault->message);
        drop_waiter(scheduler, waiter);
        is_told = true;
    }
    if (fault != NULL && !is_told && !sweep->has_failed && sweep->is_asked) {
        scheduler_report(scheduler, NO_SLICE, fault, false);
    }
    if (fault != NULL && sweep->has_failed) worker_note_outage(scheduler);
    sweep->has_failed = fault != NULL;
    sweep->is_asked &= fault != NULL; /* What was asked for is still to do. */
    sweep->is_running = false;
    sweep->workers.len = 0;

    if (!scheduler->serving.has_timers) return;
    if (sweep->next_due != 0) sweep->next_at = bridge_deadline_at(bridge, sweep->next_due);
    bool looks_again = fault != NULL || scheduler->store->shared || sweep->has_news;
    uint64_t look_at = bridge->now + LOOK_MS;
    if (claims_turns(scheduler) && fault == NULL && !sweep->has_news)
        look_at = sweep->asks_of_workers[SWEEP_OWNER] ? 1 : MAX_OF(sweep->workers_at, 1);
    if (looks_again && (sweep->next_at == 0 || sweep->next_at > look_at)) sweep->next_at = look_at;
}

static struct slice subject_of(struct scheduler *scheduler)
{
    const struct serving *serving = &scheduler->serving;
    struct slice owners[SWEEP_END] = {serving->owner, serving->former_owner};
    return JOIN(&scheduler->bridge->scratch, escaped(owners[scheduler->sweep.subject]));
}

static void wake(struct scheduler *scheduler, struct slice name)
{
    struct sweep *sweep = &scheduler->sweep;
    if (name.len == 0) return;
    struct scope_queue *queue = scope_queue_get(scheduler, name);
    if (queue->take_up.phase != TAKE_UP_RESTING) return;
    take_up_wake(queue, sweep->is_asked ? WAKE_ASKED : WAKE_DUE);
    queue->take_up.is_found = queue->take_up.phase != TAKE_UP_RESTING;
    sweep->unplaced += queue->take_up.is_found;
}

static void take_page(struct scheduler *scheduler, struct table page)
{
    struct sweep *sweep = &scheduler->sweep;
    uint64_t now = bridge_wall_clock(scheduler->bridge);
    sweep->has_more = page.count == page_turns(scheduler);
    for (const struct row *row = page.rows; page.count > 0; page.count--, row++) {
        uint64_t due_at = sql_number(row, 1);
        /* A host that keeps time itself has to be told of each session's. And no later sweep looks
         * for turns with no owner. */
        bool wakes_early = !scheduler->serving.has_timers ||
                           (sweep->is_asked && due_at == DUE_WHEN_ASKED) ||
                           sweep->subject == SWEEP_OWNERLESS;
        if (due_at > now && !wakes_early) {
            if (due_at != DUE_WHEN_ASKED && (sweep->next_due == 0 || due_at < sweep->next_due))
                sweep->next_due = due_at;
            sweep->has_more = sweep->is_asked;
            sweep->cursor = (struct due_cursor){DUE_WHEN_ASKED};
            return;
        }
        sweep->cursor = (struct due_cursor){due_at, sql_number(row, 2)};
        wake(scheduler, row->cells[0]);
    }
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct scheduler *scheduler = CONTAINER_OF(wait, struct scheduler, sweep.wait);
    struct tables tables;
    const struct fault *fault = sql_read(scheduler->bridge, answer, &tables);
    if (fault != NULL) {
        end(scheduler, fault);
        return;
    }
    struct table others = sql_table(&tables, 1);
    for (const struct row *row = others.rows; others.count > 0; others.count--, row++) {
        if (scheduler->sweep.subject == SWEEP_OWNERLESS) {
            wake(scheduler, row->cells[0]);
        } else if (!slice_equals(row->cells[0], worker_id(scheduler))) {
            PUT(&scheduler->sweep.workers, row->cells[0], "\n");
        }
    }
    take_page(scheduler, sql_table(&tables, 0));
}

static void list_page(struct scheduler *scheduler)
{
    struct bridge *bridge = scheduler->bridge;
    struct sweep *sweep = &scheduler->sweep;
    struct buffer statements = buffer_in(&bridge->scratch);
    /* A backlog can keep one sweep going for long, and a worker may die meanwhile. */
    if (sweep->has_waited && sweep_is_repeating(scheduler) &&
        bridge->now >= sweep->listed_at + LOOK_MS)
        sweep->has_listed = false;
    sweep->has_waited = false;
    if (!sweep->has_listed) sweep->listed_at = bridge->now;
    if (!sweep->has_listed) sweep->cursor = (struct due_cursor){0};
    due_put_list(&statements, subject_of(scheduler), sweep->cursor, page_turns(scheduler));
    if (!sweep->has_listed && sweep->subject == SWEEP_OWNERLESS) {
        /* These are only reported, so a page of them will do. */
        due_put_list_unnamed(&statements, scheduler->serving.owner, PAGE_TURNS);
    } else if (!sweep->has_listed) {
        due_put_list_workers(&statements, subject_of(scheduler));
    }
    sweep->has_listed = true;
    sweep->wait.answered = answered;
    sql_dispatch(bridge, &sweep->wait, false, "due", buffer_slice(&statements));
}

/* SW2. A row has a worker and the time that its lease has left. */
static void take_leases(struct scheduler *scheduler, struct table workers)
{
    struct sweep *sweep = &scheduler->sweep;
    uint64_t now = scheduler->bridge->now;
    for (const struct row *row = workers.rows; workers.count > 0; workers.count--, row++) {
        uint64_t left = sql_number(row, 1);
        if (slice_equals(row->cells[0], worker_id(scheduler))) {
            if (now < sweep->own_turns_at) continue;
            sweep->own_turns_at = now + scheduler->serving.lease_ms;
        } else if (left > 0) {
            sweep->workers_at = MIN_OF(sweep->workers_at, now + left + 1);
            continue;
        }
        PUT(&sweep->workers, row->cells[0], "\n");
    }
}

static void claimed(struct host_wait *wait, const struct answer *answer)
{
    struct scheduler *scheduler = CONTAINER_OF(wait, struct scheduler, sweep.wait);
    struct sweep *sweep = &scheduler->sweep;
    struct tables tables;
    const struct fault *fault = sql_read(scheduler->bridge, answer, &tables);
    bridge_read_now(scheduler->bridge);
    /* What held this up may have held up the renewals of the others. */
    if (scheduler->bridge->now - sweep->claimed_at > scheduler->serving.lease_ms / 3)
        worker_note_outage(scheduler);
    if (fault != NULL) {
        sweep->workers_at = 0;
        end(scheduler, fault);
        return;
    }
    struct table names = sql_table(&tables, 0);
    for (size_t i = 0; i < names.count; i++) {
        struct scope_queue *queue = scope_queue_get(scheduler, names.rows[i].cells[0]);
        take_up_wake(queue, sweep->is_asked ? WAKE_ASKED : WAKE_DUE);
        fleet_promise(queue);
    }
    const struct row *next = sql_first_row(&tables, 1);
    uint64_t due_at = next != NULL ? sql_number(next, 1) : DUE_WHEN_ASKED;
    if (due_at != DUE_WHEN_ASKED && (sweep->next_due == 0 || due_at < sweep->next_due))
        sweep->next_due = due_at;
    take_leases(scheduler, sql_table(&tables, 2));
    sweep->is_claiming = names.count == sweep->claims;
    sweep->has_listed = !sweep->is_asked;
    sweep->has_more = false;
}

/* False if it waits for room. Now and then it takes a turn all the same, or one that waits in the
 * database could be passed over for ever by those that are sent here. */
static bool claim_page(struct scheduler *scheduler)
{
    struct bridge *bridge = scheduler->bridge;
    struct sweep *sweep = &scheduler->sweep;
    size_t room = MIN_OF(fleet_room(scheduler), PAGE_TURNS);
    if (room == 0 &&
        !bridge_due_if_alive(bridge, sweep->claimed_at + scheduler->serving.lease_ms / 2))
        return false;
    struct buffer statements = buffer_in(&bridge->scratch);
    uint64_t time = bridge_wall_clock(bridge);
    sweep->claims = MAX_OF(room, 1);
    sweep->claimed_at = bridge->now;
    due_put_claim(&statements, subject_of(scheduler), time, sweep->claims,
                  fleet_reserve_ms(scheduler), worker_next_id(scheduler));
    due_put_list(&statements, subject_of(scheduler), (struct due_cursor){time + 1}, 1);
    if (bridge->now >= sweep->workers_at) {
        sweep->workers_at = bridge->now + fleet_sweep_ms(scheduler);
        sweep->asks_of_workers[SWEEP_OWNER] = sweep->asks_of_workers[SWEEP_FORMER_OWNER] = true;
    }
    if (sweep->asks_of_workers[sweep->subject])
        due_put_list_workers(&statements, subject_of(scheduler));
    sweep->asks_of_workers[sweep->subject] = false;
    sweep->wait.answered = claimed;
    sql_dispatch(bridge, &sweep->wait, false, "due", buffer_slice(&statements));
    return true;
}

static void released(struct host_wait *wait, const struct answer *answer)
{
    struct scheduler *scheduler = CONTAINER_OF(wait, struct scheduler, sweep.wait);
    const struct fault *fault = sql_read(scheduler->bridge, answer, &(struct tables){0});
    scheduler->sweep.cursor = (struct due_cursor){0};
    scheduler->sweep.has_more = true;
    scheduler->sweep.is_claiming = claims_turns(scheduler);
    if (fault != NULL) end(scheduler, fault);
}

static void listed_driven(struct host_wait *wait, const struct answer *answer)
{
    struct scheduler *scheduler = CONTAINER_OF(wait, struct scheduler, sweep.wait);
    struct tables tables;
    const struct fault *fault = sql_read(scheduler->bridge, answer, &tables);
    struct table names = sql_table(&tables, 0);
    for (size_t i = 0; i < names.count; i++) wake(scheduler, names.rows[i].cells[0]);
    if (fault != NULL) end(scheduler, fault);
}

static void check_worker(struct scheduler *scheduler)
{
    struct bridge *bridge = scheduler->bridge;
    struct sweep *sweep = &scheduler->sweep;
    struct slice rest = buffer_slice(&sweep->workers);
    struct slice id = slice_split(&rest, '\n');
    enum life life = probe_worker(&sweep->probe, scheduler, id);
    if (life == LIFE_UNKNOWN) return;
    struct buffer statement = buffer_in(&bridge->scratch);
    /* Its own are listed, since a database that was restored may say that it drives what it does
     * not. */
    bool is_own = slice_equals(id, worker_id(scheduler));
    /* Released turns would be claimed again and again, only to rest. */
    bool is_spared = claims_turns(scheduler) && worker_may_yet_renew(scheduler, id);
    if (life == LIFE_ENDED && !is_own && !is_spared) {
        due_put_release(&statement, subject_of(scheduler), id);
        sweep->wait.answered = released;
        sql_dispatch(bridge, &sweep->wait, false, "release", buffer_slice(&statement));
    } else if (is_own || !sweep_is_repeating(scheduler)) {
        /* No later sweep will see it end, so each of its sessions keeps asking. */
        due_put_list_driven(&statement, subject_of(scheduler), id);
        sweep->wait.answered = listed_driven;
        sql_dispatch(bridge, &sweep->wait, false, "due", buffer_slice(&statement));
    }
    probe_reset(&sweep->probe, bridge);
    if (rest.len > 0) memmove(sweep->workers.ptr, rest.ptr, rest.len);
    sweep->workers.len = rest.len;
}

static void next_subject(struct scheduler *scheduler)
{
    struct sweep *sweep = &scheduler->sweep;
    sweep->has_listed = false;
    sweep->subject++;
    if (sweep->subject == SWEEP_FORMER_OWNER && scheduler->serving.former_owner.len == 0)
        sweep->subject++;
    if (sweep->subject == SWEEP_OWNERLESS && !sweep->is_asked) sweep->subject++;
    sweep->is_claiming = claims_turns(scheduler) && sweep->subject < SWEEP_OWNERLESS;
    if (sweep->subject == SWEEP_END) end(scheduler, NULL);
}

static bool is_time(struct scheduler *scheduler)
{
    const struct sweep *sweep = &scheduler->sweep;
    const struct waiter *last = waiter_at(sweep->waiters.last);
    if (last != NULL && last->phase == WAITER_NEW) return true;
    if (sweep->is_wanted && !sweep->has_failed) return true;
    if (sweep->next_at == 0) return false;
    return sweep->next_due != 0 || sweep->has_news
               ? bridge_due(scheduler->bridge, sweep->next_at)
               : bridge_due_if_alive(scheduler->bridge, sweep->next_at);
}

static void run(struct task *task)
{
    struct scheduler *scheduler = CONTAINER_OF(task, struct scheduler, sweep.task);
    struct sweep *sweep = &scheduler->sweep;
    while (!scheduler->is_draining && sweep->wait.id == 0 && sweep->probe.wait.id == 0) {
        if (!sweep->is_running) {
            if (!is_time(scheduler)) break;
            begin(scheduler);
        } else if (!store_prepare(scheduler->store) || sweep->unplaced > 0) { /* SW1 */
            break;
        } else if (sweep->workers.len > 0) {
            check_worker(scheduler);
        } else if (sweep->is_claiming) {
            if (!claim_page(scheduler)) break;
        } else if (!sweep->has_listed || sweep->has_more) {
            list_page(scheduler);
        } else {
            next_subject(scheduler);
        }
    }
    answer_waiters(scheduler);
}

void sweep_init(struct scheduler *scheduler)
{
    scheduler->sweep =
        (struct sweep){.task.run = run, .workers = buffer_on_heap(&scheduler->bridge->heap)};
}

void sweep_free(struct scheduler *scheduler)
{
    struct sweep *sweep = &scheduler->sweep;
    while (sweep->waiters.first != NULL) drop_waiter(scheduler, waiter_at(sweep->waiters.first));
    buffer_free(&sweep->workers);
}

void sweep_expect_resume(struct scheduler *scheduler)
{
    struct sweep *sweep = &scheduler->sweep;
    if (sweep->has_begun || !scheduler->serving.has_timers) return;
    bridge_read_now(scheduler->bridge);
    sweep->next_at = scheduler->bridge->now + LOOK_MS;
    sweep->is_asked = true;
}

void sweep_resume(struct scheduler *scheduler, uint32_t command)
{
    struct waiter *waiter = HEAP_NEW(&scheduler->bridge->heap, struct waiter);
    waiter->command = command;
    list_append(&scheduler->sweep.waiters, &waiter->node);
    task_wake(scheduler->bridge, &scheduler->sweep.task);
}

void sweep_note_times(struct scheduler *scheduler)
{
    struct sweep *sweep = &scheduler->sweep;
    uint64_t soon = scheduler->bridge->now + LOOK_MS;
    sweep->has_news = true;
    if (sweep->next_at == 0 || sweep->next_at > soon) sweep->next_at = soon;
    task_wake(scheduler->bridge, &sweep->task);
}

void sweep_note_due(struct scheduler *scheduler)
{
    scheduler->sweep.is_wanted = claims_turns(scheduler);
    task_wake(scheduler->bridge, &scheduler->sweep.task);
}

void sweep_look_now(struct scheduler *scheduler)
{
    scheduler->sweep.workers_at = 0;
    sweep_note_due(scheduler);
}

void sweep_note_room(struct scheduler *scheduler)
{
    if (scheduler->sweep.is_claiming) task_wake(scheduler->bridge, &scheduler->sweep.task);
}

void sweep_note_placed(struct scope_queue *queue)
{
    struct sweep *sweep = &queue->scheduler->sweep;
    bool was_last = queue->take_up.is_found && --sweep->unplaced == 0;
    /* It may have been the one that the next sweep is for, which keeps the process alive. */
    if (sweep->next_due != 0 && !queue->take_up.is_found && !sweep_is_repeating(queue->scheduler))
        sweep_note_times(queue->scheduler);
    sweep->has_waited |= queue->take_up.is_found && queue->take_up.has_slot;
    queue->take_up.is_found = false;
    if (was_last || sweep->waiters.count > 0) task_wake(queue->scheduler->bridge, &sweep->task);
}

void sweep_note_store(struct scheduler *scheduler, const struct fault *fault)
{
    if (fault != NULL && scheduler->sweep.is_running) end(scheduler, fault);
    task_wake(scheduler->bridge, &scheduler->sweep.task);
}
