#include "scheduler/fleet.h"

#include "scheduler/scheduler.h"

enum {
    RESERVATIONS_PER_LEASE = 5,
    LOOKS_PER_LEASE = 2,
    /* A worker that hears no notices looks less often once it has been idle for this long. */
    QUIET_MS = 10000,
    QUIET_LOOK_MS = 1000,
};

size_t fleet_room(const struct scheduler *scheduler)
{
    const struct serving *serving = &scheduler->serving;
    uint64_t taken = scheduler->slots_taken + scheduler->line.count + scheduler->fleet.promised;
    if (scheduler->active_bytes >= serving->active_bytes) return 0;
    return as_size(serving->concurrency - MIN_OF(taken, serving->concurrency));
}

uint64_t fleet_reserve_ms(const struct scheduler *scheduler)
{
    return scheduler->serving.lease_ms / RESERVATIONS_PER_LEASE;
}

uint64_t fleet_attend(struct scope_attendant *attendant)
{
    struct scope_queue *queue = CONTAINER_OF(attendant, struct scope_queue, attendant);
    struct scheduler *scheduler = queue->scheduler;
    const struct serving *serving = &scheduler->serving;
    if (!serving->drives || serving->on_request || scheduler->is_draining) return 0;
    /* Any of them may be the one that becomes due. */
    for (const struct turn *turn = queue->scope->state.turns; turn != NULL; turn = turn->next) {
        if (turn->agent == NULL && !slice_equals(turn->owner, serving->owner)) return 0;
    }
    if (scheduler->config.hands && queue->home.stamp == 0) return 0;
    bool has_place = queue->take_up.has_slot ? scheduler->line.count == 0 /* SL1 */
                                             : queue->is_promised || fleet_room(scheduler) > 0;
    if (!has_place) return 0;
    if (!queue->take_up.has_slot) fleet_promise(queue);
    return fleet_reserve_ms(scheduler);
}

void fleet_promise(struct scope_queue *queue)
{
    queue->scheduler->fleet.promised += !queue->is_promised;
    queue->is_promised = true;
}

void fleet_review(struct scope_queue *queue)
{
    struct scheduler *scheduler = queue->scheduler;
    if (queue->is_busy) scheduler->fleet.busy_at = scheduler->bridge->now;
    bool has_asked = queue->take_up.has_slot || queue->in_line.list != NULL;
    if (!queue->is_promised || (queue->is_busy && !has_asked)) return;
    queue->is_promised = false;
    scheduler->fleet.promised--;
    sweep_note_room(scheduler);
}

uint64_t fleet_changes_ms(const struct scheduler *scheduler)
{
    return scheduler->fleet.is_listening ? scheduler->serving.lease_ms / LOOKS_PER_LEASE : LOOK_MS;
}

uint64_t fleet_sweep_ms(const struct scheduler *scheduler)
{
    uint64_t now = scheduler->bridge->now;
    uint64_t longest = scheduler->serving.lease_ms / LOOKS_PER_LEASE;
    /* What was spared in an outage is taken up soon after. */
    bool is_sparing = now < scheduler->worker.spares_until + fleet_reserve_ms(scheduler);
    if (is_sparing && scheduler->worker.spares_until != 0) return MIN_OF(longest, LOOK_MS);
    if (scheduler->fleet.is_listening) return longest;
    return MIN_OF(longest, now < scheduler->fleet.busy_at + QUIET_MS ? LOOK_MS : QUIET_LOOK_MS);
}

static void note_written(struct scheduler *scheduler, uint32_t hash)
{
    struct hash_node *node = hash_table_chain(&scheduler->by_name, hash);
    for (; node != NULL; node = node->next) {
        struct scope_queue *queue = CONTAINER_OF(node, struct scope_queue, by_name);
        /* A busy one may be about to be watched, after a read that came too soon for this. */
        if (node->hash == hash && (queue->in_watched.list != NULL || queue->is_busy))
            scope_queue_note_behind(queue);
    }
}

void fleet_hear(struct scheduler *scheduler, struct slice notice)
{
    if (slice_equals(slice_split(&notice, ' '), scheduler->store->postgres.sender)) {
        /* It knows what it wrote, but not who will take a turn that it offered. */
        if (slice_contains(notice, NOTICE_DUE)) sweep_note_due(scheduler);
        return;
    }
    while (notice.len > 0) {
        struct slice word = slice_split(&notice, ' ');
        uint64_t hash = 0;
        if (slice_to_number(word, &hash)) note_written(scheduler, (uint32_t)hash);
        if (slice_is(word, NOTICE_DUE)) sweep_note_due(scheduler);
        if (slice_is(word, NOTICE_ANY_SCOPE)) changes_look_at_all(scheduler);
    }
}

void fleet_note_listening(struct scheduler *scheduler, bool is_listening)
{
    scheduler->fleet.is_listening = is_listening;
    changes_look_at_all(scheduler); /* FL3 */
    sweep_look_now(scheduler);
}
