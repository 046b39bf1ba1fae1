#include "scheduler/resting.h"

#include "scheduler/ownership.h"
#include "scheduler/scheduler.h"
#include "scheduler/slots.h"

/* After so many failures in a row, a process need not stay for the next try. */
enum { PATIENT_FAILURES = 25 };

enum { FAR_MS = 60000 };

/* A sweep finds a far time in the index of work, so the session need not stay in memory. A near one
 * has a timer of its own, which no change of the wall clock can stretch. */
static bool is_left_to_sweep(const struct scope_queue *queue, uint64_t retry_at)
{
    struct scheduler *scheduler = queue->scheduler;
    const struct turn *turn = state_next_later_turn(&queue->scope->state);
    if (turn == NULL || turn->at != retry_at) turn = state_next_turn(&queue->scope->state);
    return turn != NULL && ownership_is_own(&scheduler->serving, turn) &&
           scheduler->sweep.has_begun && !scheduler->serving.on_request &&
           retry_at > bridge_wall_clock(scheduler->bridge) + FAR_MS;
}

static void set_timer(struct scope_queue *queue, uint64_t retry_at)
{
    struct take_up *take_up = &queue->take_up;
    struct bridge *bridge = queue->scheduler->bridge;
    if (retry_at == 0 || !queue->scheduler->serving.has_timers) {
        take_up->wake_at = take_up->wake_for = 0;
    } else if (is_left_to_sweep(queue, retry_at)) {
        take_up->wake_at = take_up->wake_for = 0;
        sweep_note_times(queue->scheduler);
    } else if (retry_at != take_up->wake_for || take_up->wake_at <= bridge->now) {
        take_up->wake_for = retry_at;
        take_up->wake_at = bridge_deadline_at(bridge, retry_at);
    }
}

/* `outcome` is the reply to `resume`, less its time and its closing brace. */
static void rest(struct scope_queue *queue, struct slice outcome, uint64_t retry_at)
{
    struct scheduler *scheduler = queue->scheduler;
    struct bridge *bridge = scheduler->bridge;
    struct take_up *take_up = &queue->take_up;
    struct slice time =
        retry_at != 0 ? JOIN(&bridge->scratch, ",\"retry_at\":", retry_at) : NO_SLICE;
    bool keeps_time = scheduler->is_serving && !scheduler->serving.has_timers;
    if (take_up->has_driven || keeps_time) scope_queue_announce(queue, "resting", time);
    for (size_t at = 0; at < take_up->waiters.len; at += sizeof(uint32_t)) {
        uint32_t command = 0;
        memcpy(&command, take_up->waiters.ptr + at, sizeof command);
        bridge_reply(bridge, command, JOIN(&bridge->scratch, outcome, time, "}"));
    }
    buffer_free(&take_up->waiters);

    take_up->phase = TAKE_UP_RESTING;
    take_up->wakes = 0;
    take_up->takes_over_through = 0;
    take_up->has_driven = take_up->is_prepared = false;
    probe_reset(&take_up->probe, bridge);
    home_forget_answer(queue);
    bridge_cancel(bridge, &take_up->preparing);
    set_timer(queue, scheduler->is_draining ? 0 : retry_at);
    slots_release(queue);
    list_remove(&queue->in_active);
    sweep_note_placed(queue);
    task_wake(bridge, &queue->task);
}

void resting_begin(struct scope_queue *queue, const struct turn *turn, const char *reason,
                   uint64_t retry_at)
{
    const struct turn *later = state_next_later_turn(&queue->scope->state);
    if (later != NULL && queue->scheduler->serving.drives &&
        (retry_at == 0 || later->at < retry_at))
        retry_at = later->at;
    if (later != NULL && turn == NULL) {
        turn = later;
        reason = "time";
    }
    queue->take_up.failures = 0;
    queue->take_up.has_turn = turn != NULL;
    rest(queue,
         turn == NULL
             ? slice_of("{\"idle\":true")
             : JOIN(&queue->scheduler->bridge->scratch, "{\"waiting\":true,\"request_id\":\"",
                    turn->request_id, "\",\"reason\":\"", reason, "\""),
         retry_at);
}

void resting_begin_busy(struct scope_queue *queue, const struct turn *turn)
{
    struct scheduler *scheduler = queue->scheduler;
    /* A takeover stands until the worker lets go, for the turns that are unfinished now. */
    uint64_t through = 0;
    if ((queue->take_up.wakes & WAKE_TAKE_OVER) && !scheduler->serving.on_request) {
        through = queue->take_up.takes_over_through;
        const struct turn *last = turn;
        while (last->next != NULL) last = last->next;
        if (through == 0) through = last->first_seq;
    }
    /* A worker's death changes no log, so someone has to keep asking. */
    bool asks_again = (!sweep_is_repeating(scheduler) || through != 0) && turn->worker.len > 0;
    resting_begin(queue, turn, "busy",
                  asks_again ? bridge_wall_clock(scheduler->bridge) + LOOK_MS : 0);
    queue->take_up.takes_over_through = through;
}

void resting_begin_failed(struct scope_queue *queue, const struct fault *fault, uint64_t retry_at)
{
    rest(queue,
         JOIN(&queue->scheduler->bridge->scratch, "{\"error\":", quoted(fault->message),
              ",\"kind\":\"", fault->kind, "\""),
         retry_at);
}

bool resting_is_over(struct scope_queue *queue)
{
    const struct take_up *take_up = &queue->take_up;
    struct bridge *bridge = queue->scheduler->bridge;
    if (take_up->wake_at == 0 || queue->scheduler->is_draining) return false;
    return take_up->failures < PATIENT_FAILURES ? bridge_due(bridge, take_up->wake_at)
                                                : bridge_due_if_alive(bridge, take_up->wake_at);
}

uint64_t resting_time_reached(const struct scope_queue *queue)
{
    const struct take_up *take_up = &queue->take_up;
    return take_up->wake_at <= queue->scheduler->bridge->now ? take_up->wake_for : 0;
}
