#include "scheduler/take_up.h"

#include "scheduler/ownership.h"
#include "scheduler/resting.h"
#include "scheduler/scheduler.h"
#include "scheduler/slots.h"
#include "state/later_turns.h"
#include "tools/tools.h"

static struct scope_queue *queue_of(struct take_up *take_up)
{
    return CONTAINER_OF(take_up, struct scope_queue, take_up);
}

static bool is_asked(const struct take_up *take_up)
{
    return take_up->wakes > WAKE_DUE;
}

static void activate(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    task_wake(scheduler->bridge, &queue->task);
    if (queue->take_up.phase != TAKE_UP_RESTING) return;
    if (scheduler->serving.on_request && queue->take_up.waiters.len == 0) {
        queue->take_up.wakes = 0;
        scope_queue_announce(queue, "due", NO_SLICE);
        return;
    }
    queue->take_up.phase = TAKE_UP_DECIDING;
    queue->take_up.activation = ++scheduler->activations;
    queue->take_up.has_given_up = false;
    list_append(&scheduler->active, &queue->in_active);
}

void take_up_wake(struct scope_queue *queue, unsigned wakes)
{
    struct take_up *take_up = &queue->take_up;
    if (!queue->scheduler->serving.drives && !ownership_adopts(queue, wakes)) return;
    /* A sweep finds a session again and again for as long as it is under way, or fails. */
    bool is_seen_to = take_up->phase != TAKE_UP_RESTING || take_up->has_given_up ||
                      (take_up->failures > 0 && take_up->wake_at != 0);
    if (wakes == WAKE_DUE && is_seen_to) return;
    take_up->wakes |= wakes;
    take_up->is_fresh = wakes == WAKE_COMMANDED;
    activate(queue);
}

void take_up_resume(struct scope_queue *queue, unsigned wakes, uint32_t command)
{
    buffer_put_bytes(&queue->take_up.waiters, (const char *)&command, sizeof command);
    take_up_wake(queue, wakes);
    activate(queue);
}

bool take_up_would_open(struct scope_queue *queue)
{
    const struct scheduler *scheduler = queue->scheduler;
    return scheduler->serving.drives && !scheduler->serving.on_request && !scheduler->is_draining &&
           queue->take_up.phase == TAKE_UP_RESTING && queue->scope->state.turns == NULL &&
           (queue->driver == NULL || !driver_is_current(queue->driver));
}

void take_up_note_change(struct scope_queue *queue)
{
    if (queue->home.stamp != 0 && queue->take_up.phase != TAKE_UP_DRIVING) {
        take_up_wake(queue, WAKE_ASKED); /* HM2 */
    } else if (queue->take_up.has_turn) {
        take_up_wake(queue, WAKE_DUE);
    }
}

static void drive_ended(struct driver *driver, const struct record *result)
{
    struct scope_queue *queue = driver->orders.context;
    struct take_up *take_up = &queue->take_up;
    take_up->phase = TAKE_UP_DECIDING;
    take_up->is_prepared = false;
    if (take_up->manual_end != NULL) {
        take_up->manual_end(queue, result);
        resting_begin(queue, NULL, NULL, 0);
    } else if (driver->phase != DRIVER_STOPPED) {
        take_up->is_fresh = true;
        if (result != NULL) take_up->failures = 0;
        if (queue->scheduler->line.count > 0) slots_release(queue); /* SL1 */
    } else if (slice_is_among(slice_of(driver->stop_kind),
                              queue->scheduler->serving.on_request ? "closed" : "fenced closed")) {
        resting_begin(queue, driver->turn, "busy", 0);
    } else {
        take_up_fail(queue, &(struct fault){driver->stop_kind, buffer_slice(&driver->stop_error)});
    }
}

void take_up_give_orders(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    struct driver *driver = queue->driver;
    if (driver == NULL) return;
    driver->orders = (struct driver_orders){
        .ended = drive_ended,
        .context = queue,
        .worker = worker_id(scheduler),
        .pace = &scheduler->pace,
        .host_keeps_results = scheduler->serving.host_keeps_results,
        .closing = scheduler->is_draining,
        .drain_until = scheduler->drain_until,
        .hands_over = scheduler->is_serving,
        .reached = driver->orders.reached,
    };
    bool is_out_of_time =
        scheduler->is_draining && scheduler->drain_until <= scheduler->bridge->now;
    driver->user.persists = scheduler->is_serving && !is_out_of_time;
}

void take_up_drive(struct scope_queue *queue, struct slice next)
{
    activate(queue);
    queue->take_up.phase = TAKE_UP_DRIVING;
    take_up_give_orders(queue);
    driver_drive(queue->driver, next);
}

static void prepared(struct host_wait *wait, const struct answer *answer)
{
    struct take_up *take_up = CONTAINER_OF(wait, struct take_up, preparing);
    take_up->is_prepared = answer->kind != ANSWER_ERROR;
    if (answer->kind == ANSWER_VALUE && yyjson_is_true(answer->value))
        tools_drop_executor(queue_of(take_up)->driver);
    if (take_up->is_prepared) return;
    struct slice kind = json_get_string(answer->value, "kind");
    take_up_fail(queue_of(take_up),
                 &(struct fault){slice_is(kind, "configuration") ? "configuration" : "remote",
                                 answer->bytes});
}

/* Whether the host has a place for the session's cells. */
static bool prepare(struct scope_queue *queue, bool only_checks)
{
    struct take_up *take_up = &queue->take_up;
    const struct config *config = &queue->scheduler->config;
    if (take_up->is_prepared || !(config->local_engine || config->remote)) return true;
    take_up->has_executor = true;
    take_up->preparing.answered = prepared;
    bridge_dispatch(
        queue->scheduler->bridge, &take_up->preparing,
        slice_of(only_checks ? "{\"op\":\"prepare\",\"check\":true}" : "{\"op\":\"prepare\"}"),
        NO_SLICE);
    return false;
}

static bool is_held(const struct turn *turn)
{
    return turn->running_at != 0 && turn->parked.reason == WAIT_NONE; /* TU1 */
}

/* Whether nobody else drives the turn. If someone may, the session rests or waits to hear. */
static bool is_free(struct scope_queue *queue, const struct turn *turn)
{
    struct take_up *take_up = &queue->take_up;
    if (!is_held(turn)) return true;
    /* A driver that gave no name may be a bare runtime, which wins until we are told otherwise. */
    enum life life = turn->worker.len > 0
                         ? probe_worker(&take_up->probe, queue->scheduler, turn->worker)
                     : is_asked(take_up) || take_up->failures > 0 ? LIFE_ENDED
                                                                  : LIFE_GOES_ON;
    if (life == LIFE_ENDED && worker_may_yet_renew(queue->scheduler, turn->worker))
        life = LIFE_GOES_ON;
    if (life == LIFE_GOES_ON) resting_begin_busy(queue, turn);
    return life == LIFE_ENDED;
}

static bool must_wait(struct scope_queue *queue, const struct turn *turn)
{
    const struct take_up *take_up = &queue->take_up;
    struct turn_wait wait = turn->parked;
    if (wait.reason == WAIT_NONE || wait.reason == WAIT_HANDOVER || turn->woken) return false;
    bool is_retry = take_up->failures > 0 && !take_up->has_driven;
    if (wait.reason == WAIT_HAND && (is_asked(take_up) || is_retry))
        return false; /* The driver can tell. */
    if (wait.until == 0) return true;
    /* A host's own timer may be a little early. The driver waits for the rest. */
    uint64_t slack = is_asked(take_up) && wait.reason != WAIT_RESULT
                         ? queue->scheduler->config.limits.wait_ms
                         : 0;
    return wait.until > bridge_wall_clock(queue->scheduler->bridge) + slack &&
           wait.until != resting_time_reached(queue);
}

static void open_or_drive(struct scope_queue *queue, const struct turn *turn,
                          const struct tables *lookups)
{
    struct take_up *take_up = &queue->take_up;
    struct driver *driver = scope_queue_driver(queue);
    if (driver->phase != DRIVER_CLOSED && !driver_is_current(driver))
        scope_queue_close_driver(queue);
    if (!prepare(queue, false)) return;

    if (driver->phase == DRIVER_READY) {
        if (!take_up->has_driven) scope_queue_announce(queue, "driving", NO_SLICE);
        take_up->has_driven = true;
        take_up->wakes = 0;
        home_forget_answer(queue);
        driver->orders.reached = resting_time_reached(queue);
        take_up_drive(queue, turn->request_id);
    } else if (lookups->count == 0) {
        scope_refresh(queue->scope, &take_up->user);
    } else if (opening_stage(&take_up->opening, driver, queue->scope, lookups,
                             worker_id(queue->scheduler))) {
        scope_commit(queue->scope, &take_up->user);
    } else {
        take_up_fail(queue, &damaged_journal);
    }
}

/* `lookups` are those for opening, if the log has only just been read with them. */
static void decide(struct scope_queue *queue, const struct tables *lookups)
{
    struct take_up *take_up = &queue->take_up;
    const struct turn *turn = state_next_turn(&queue->scope->state);
    bool drives = queue->scheduler->serving.drives && !queue->scheduler->is_draining;
    if (drives && later_turns_stage_due(queue->scope, resting_time_reached(queue))) {
        scope_commit(queue->scope, &take_up->user);
        return;
    }
    if (turn != NULL && ownership_adopts(queue, take_up->wakes) && !is_held(turn)) {
        ownership_stage_claims(queue, turn, OWNED_ONCE_CLAIMED);
        scope_commit(queue->scope, &take_up->user);
        return;
    }
    if (turn == NULL || !drives) {
        resting_begin(queue, turn, queue->scheduler->is_draining ? "closed" : "owner", 0);
        return;
    }
    if (state_first_in_queue(&queue->scope->state)->first_seq > take_up->through) {
        if (is_free(queue, turn)) resting_begin(queue, turn, "later", 0);
        return;
    }
    if (turn->first_seq <= take_up->takes_over_through)
        take_up->wakes |= WAKE_ASKED | WAKE_TAKE_OVER;
    enum ownership ownership = ownership_of(queue, turn);
    if (ownership == OWNED_BY_ANOTHER) {
        resting_begin(queue, turn, "owner", 0);
    } else if (!is_free(queue, turn)) {
        return;
    } else if (!home_allows(queue)) {
        if (queue->home.answer == HOME_ELSEWHERE) resting_begin(queue, turn, "busy", 0);
    } else if (ownership_stage_claims(queue, turn, ownership)) {
        scope_commit(queue->scope, &take_up->user);
    } else if (must_wait(queue, turn)) {
        /* An executor that has failed is replaced sooner than one that is away is asked again. */
        bool has_lost_executor =
            take_up->has_driven && turn->parked.reason == WAIT_HAND && turn->parked.until != 0;
        if (has_lost_executor && !prepare(queue, true)) return;
        resting_begin(queue, turn, wait_reason_name(turn->parked.reason), turn->parked.until);
    } else if (slots_take(queue, turn)) {
        take_up->wakes &= ~(unsigned)WAKE_TAKE_OVER;
        take_up->takes_over_through = 0;
        open_or_drive(queue, turn, lookups);
    } else {
        /* By the time it has a slot, a worker that had stalled may have renewed its lease. */
        probe_reset(&take_up->probe, queue->scheduler->bridge);
    }
}

static void put_lookups(struct scope_user *user, struct buffer *out)
{
    struct scope_queue *queue = CONTAINER_OF(user, struct scope_queue, take_up.user);
    if (queue->driver != NULL && driver_is_current(queue->driver)) return;
    opening_put_lookups(out, &queue->scheduler->config, queue->scope);
}

static void scope_done(struct scope_user *user, const struct scope_report *report)
{
    struct scope_queue *queue = CONTAINER_OF(user, struct scope_queue, take_up.user);
    struct take_up *take_up = &queue->take_up;
    opening_end(&take_up->opening, queue->driver, queue->scope, report->outcome == SCOPE_COMMITTED);
    take_up->is_fresh = true;
    /* The writer that got in first may be the worker that was taken for dead. */
    if (report->outcome == SCOPE_STALE) probe_reset(&take_up->probe, queue->scheduler->bridge);
    if (report->outcome == SCOPE_FAILED) {
        take_up_fail(queue, report->fault);
    } else if (report->outcome == SCOPE_FRESH && take_up->phase == TAKE_UP_DECIDING) {
        decide(queue, &report->lookups);
    }
}

/* A takeover may get in between the decision to drive a turn and its `running` (OW1). */
static void stop_if_claimed(struct scope_queue *queue)
{
    const struct turn *turn = state_next_turn(&queue->scope->state);
    if (turn == NULL || !turn->claimed || queue->take_up.manual_end != NULL) return;
    if (is_held(turn) || ownership_of(queue, turn) == OWNED) return;
    driver_stop(queue->driver,
                &(struct fault){"fenced", slice_of("another agent has taken the turn over")});
}

void take_up_step(struct scope_queue *queue)
{
    struct take_up *take_up = &queue->take_up;
    struct scheduler *scheduler = queue->scheduler;
    if (take_up->phase == TAKE_UP_RESTING && resting_is_over(queue)) {
        take_up->wakes |= WAKE_DUE;
        take_up->is_fresh = false;
        if (scheduler->serving.on_request) take_up->wake_at = 0; /* The host is told once. */
        activate(queue);
    }
    if (take_up->phase == TAKE_UP_DRIVING) stop_if_claimed(queue);
    if (take_up->phase == TAKE_UP_DRIVING && !worker_has_lapsed(scheduler)) {
        slots_note_progress(queue);
        driver_step(queue->driver);
    }
    if (take_up->phase != TAKE_UP_DECIDING || !scope_is_idle(queue->scope)) return;

    bool waits = take_up->preparing.id != 0 || take_up->probe.wait.id != 0 ||
                 queue->home.asking.id != 0 || queue->in_line.list != NULL;
    if (scheduler->is_draining || (take_up->is_fresh && !waits)) {
        decide(queue, &(struct tables){0});
    } else if (!waits) {
        scope_refresh(queue->scope, &take_up->user);
    }
}

void take_up_fail(struct scope_queue *queue, const struct fault *fault)
{
    enum { FIRST_BACKOFF_MS = 100, STORAGE_DOUBLINGS = 5, MOST_FAILURES = 10 };
    struct scheduler *scheduler = queue->scheduler;
    struct take_up *take_up = &queue->take_up;
    /* A database that is away will be back, and then its turns must go on. */
    bool is_storage = strcmp(fault->kind, "storage") == 0;
    unsigned failures = is_storage == take_up->failed_in_storage ? take_up->failures : 0;
    take_up->failed_in_storage = is_storage;
    bool is_final =
        !is_storage && (strcmp(fault->kind, "remote") != 0 || failures + 1 >= MOST_FAILURES);
    if (failures < MOST_FAILURES)
        scheduler_report(scheduler, scope_queue_name(queue), fault, is_final);

    unsigned most_doublings = is_storage ? STORAGE_DOUBLINGS : MOST_FAILURES;
    uint64_t delay = (uint64_t)FIRST_BACKOFF_MS << MIN_OF(failures, most_doublings);
    uint64_t retry_at = is_final ? 0 : bridge_wall_clock(scheduler->bridge) + delay;
    resting_begin_failed(queue, fault, retry_at);
    take_up->failures = is_final ? 0 : failures + 1;
    take_up->has_given_up = is_final;
}

void take_up_init(struct scope_queue *queue)
{
    struct take_up *take_up = &queue->take_up;
    struct heap *heap = &queue->scheduler->bridge->heap;
    take_up->waiters = buffer_on_heap(heap);
    take_up->through = UINT64_MAX;
    take_up->opening.arena.heap = heap;
    take_up->user =
        (struct scope_user){.operation = "open", .put_lookups = put_lookups, .done = scope_done};
}

void take_up_free(struct scope_queue *queue)
{
    struct take_up *take_up = &queue->take_up;
    struct bridge *bridge = queue->scheduler->bridge;
    bridge_cancel(bridge, &take_up->preparing);
    probe_reset(&take_up->probe, bridge);
    arena_free(&take_up->opening.arena);
    buffer_free(&take_up->waiters);
    list_remove(&queue->in_active);
    list_remove(&queue->in_line);
}
