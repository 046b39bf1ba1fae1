#include "bridge/bridge.h"

/* JavaScript's timers fire at once past 2^31 ms. A longer wait takes several. */
enum { LONGEST_TIMER_MS = 1 << 30 };

/* So many tasks take a few milliseconds. The host's event loop then gets a turn. */
enum { RUNS_PER_YIELD = 256 };

void bridge_expect(struct bridge *bridge, struct host_wait *wait)
{
    if (wait->id != 0) heap_panic(&bridge->heap, "a wait was started twice");
    /* Ids stay positive as WebAssembly's signed integers. */
    bridge->last_id = bridge->last_id % INT32_MAX + 1;
    wait->id = bridge->last_id;
    wait->has_head = false;
    wait->task = wait->has_no_task ? NULL : bridge->tasks.current;
    hash_table_add(&bridge->waits, &bridge->heap, &wait->by_id, wait->id);
    bridge->busy_waits += !wait->idle;
}

void bridge_dispatch(struct bridge *bridge, struct host_wait *wait, struct slice request,
                     struct slice body)
{
    bridge_expect(bridge, wait);
    if (wait->task != NULL && wait->task->label.len > 0) {
        request.len--;
        request = JOIN(&bridge->scratch, request, wait->task->label, "}");
    }
    bridge->host.dispatch(bridge->host.context, wait->id, request.ptr, request.len, body.ptr,
                          body.len);
}

void bridge_notify(struct bridge *bridge, struct slice request, struct slice body)
{
    bridge->host.dispatch(bridge->host.context, 0, request.ptr, request.len, body.ptr, body.len);
}

static struct host_wait *find_wait(const struct bridge *bridge, uint32_t id)
{
    struct hash_node *node = hash_table_chain(&bridge->waits, id);
    while (node != NULL && node->hash != id) node = node->next;
    return node != NULL ? CONTAINER_OF(node, struct host_wait, by_id) : NULL;
}

void bridge_abandon(struct bridge *bridge, struct host_wait *wait)
{
    if (wait->id == 0) return;
    hash_table_remove(&bridge->waits, &wait->by_id);
    bridge->busy_waits -= !wait->idle;
    wait->id = 0;
}

void bridge_cancel(struct bridge *bridge, struct host_wait *wait)
{
    uint32_t id = wait->id;
    bridge_abandon(bridge, wait);
    if (id != 0) bridge->host.cancel(bridge->host.context, id);
}

bool bridge_takes_data(const struct bridge *bridge, uint32_t id)
{
    const struct host_wait *wait = find_wait(bridge, id);
    return wait != NULL && wait->takes_data;
}

void bridge_answer(struct bridge *bridge, uint32_t id, const struct answer *answer)
{
    struct host_wait *wait = find_wait(bridge, id);
    if (wait == NULL) return; /* W2 */

    bool is_head = answer->kind == ANSWER_VALUE && !wait->has_head;
    if (wait->stream && is_head) {
        wait->has_head = true;
    } else if (!wait->stream || answer->kind != ANSWER_BYTES) {
        bridge_abandon(bridge, wait);
    }
    struct task *task = bridge->tasks.current = wait->task;
    bridge->is_quiet = false;
    wait->answered(wait, answer);
    bridge->tasks.current = NULL;
    if (bridge->is_quiet) return;
    bridge->needs_poll = true;
    if (task != NULL) task_wake(bridge, task);
}

void bridge_reply(struct bridge *bridge, uint32_t command, struct slice json)
{
    struct slice reply = JOIN(&bridge->scratch, "{\"ok\":", json, "}");
    bridge->host.reply(bridge->host.context, command, reply.ptr, reply.len);
}

void bridge_refuse(struct bridge *bridge, uint32_t command, const char *kind, struct slice error)
{
    struct slice reply =
        JOIN(&bridge->scratch, "{\"error\":", quoted(error), ",\"kind\":\"", kind, "\"}");
    bridge->host.reply(bridge->host.context, command, reply.ptr, reply.len);
}

static uint64_t read_clock(struct bridge *bridge, bool monotonic)
{
    double milliseconds = bridge->host.clock(bridge->host.context, monotonic);
    return milliseconds > 0 && milliseconds < 1e15 ? (uint64_t)milliseconds : 0;
}

static uint64_t read_monotonic(struct bridge *bridge)
{
    return read_clock(bridge, true) + 1;
}

static void yielded(struct host_wait *wait, const struct answer *answer)
{
    (void)answer;
    struct bridge *bridge = CONTAINER_OF(wait, struct bridge, yield);
    bridge->yields++;
    bridge->runs = 0;
}

bool bridge_yield(struct bridge *bridge)
{
    if (bridge->takes_yields && bridge->yield.id == 0) {
        bridge->yield = (struct host_wait){.answered = yielded, .has_no_task = true};
        bridge_dispatch(bridge, &bridge->yield, slice_of("{\"op\":\"yield\"}"), NO_SLICE);
    }
    return bridge->takes_yields;
}

void bridge_read_now(struct bridge *bridge)
{
    bridge->now = read_monotonic(bridge);
}

void bridge_run_tasks(struct bridge *bridge)
{
    bridge_read_now(bridge);
    bridge->needs_poll = false;
    tasks_wake_due(bridge);
    while (bridge->tasks.ready.first != NULL) {
        if (bridge->runs >= RUNS_PER_YIELD && bridge_yield(bridge)) return;
        bridge->runs += bridge->is_crowded;
        tasks_run_next(bridge);
    }
}

static void timer_fired(struct host_wait *wait, const struct answer *answer)
{
    /* The poll that follows finds what is due. */
    (void)wait;
    (void)answer;
}

void bridge_set_timer(struct bridge *bridge)
{
    struct host_wait *timer = &bridge->timer;
    uint64_t earliest = tasks_earliest(&bridge->tasks);
    if (earliest != 0) earliest = MAX_OF(earliest, bridge->now + bridge->shortest_timer_ms);
    bool keeps_alive = bridge->tasks.keeping_alive > 0;
    /* While other work is out a spare timer is harmless, and likely to be needed again. */
    bool is_harmless = bridge->busy_waits > 0 && !keeps_alive;
    bool suits = earliest == 0 ? is_harmless
                               : bridge->timer_at <= earliest &&
                                     (is_harmless || bridge->timer_keeps_alive == keeps_alive);
    if (timer->id != 0 && suits) return;
    bridge_cancel(bridge, timer);
    if (earliest == 0) return;

    uint64_t delay = MIN_OF(earliest - bridge->now, LONGEST_TIMER_MS);
    bridge->timer_at = bridge->now + delay;
    bridge->timer_keeps_alive = keeps_alive;
    *timer = (struct host_wait){.answered = timer_fired, .idle = true};
    bridge_dispatch(bridge, timer,
                    JOIN(&bridge->scratch, "{\"op\":\"sleep\",\"milliseconds\":", delay,
                         keeps_alive ? "}" : ",\"idle\":true}"),
                    NO_SLICE);
}

void bridge_free(struct bridge *bridge)
{
    hash_table_free(&bridge->waits, &bridge->heap);
    heap_free(&bridge->heap, (void *)bridge->tasks.by_time);
    arena_free(&bridge->scratch);
}

uint64_t bridge_wall_clock(struct bridge *bridge)
{
    return read_clock(bridge, false);
}

uint64_t bridge_deadline_at(struct bridge *bridge, uint64_t time)
{
    uint64_t now = bridge_wall_clock(bridge);
    uint64_t left = time - MIN_OF(now, time);
    return read_monotonic(bridge) + left + 1; /* The two clocks tick at different times. */
}

static uint64_t rotate_left(uint64_t value, int bits)
{
    return value << bits | value >> (64 - bits);
}

/* xoshiro256**, seeded by the host on first use, so an id costs no host call. */
uint64_t bridge_random(struct bridge *bridge)
{
    uint64_t *state = bridge->random;
    if ((state[0] | state[1] | state[2] | state[3]) == 0) {
        bridge->host.random(bridge->host.context, (uint8_t *)state, sizeof bridge->random);
        state[0] |= 1;
    }
    uint64_t result = rotate_left(state[1] * 5, 7) * 9;
    uint64_t shifted = state[1] << 17;
    state[2] ^= state[0];
    state[3] ^= state[1];
    state[1] ^= state[2];
    state[0] ^= state[3];
    state[2] ^= shifted;
    state[3] = rotate_left(state[3], 45);
    return result;
}

struct slice bridge_random_name(struct bridge *bridge, size_t length)
{
    static const char alphabet[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    char *name = arena_alloc(&bridge->scratch, length);
    for (size_t i = 0; i < length; i++) {
        name[i] = alphabet[bridge_random(bridge) % (sizeof alphabet - 1)];
    }
    return (struct slice){name, length};
}

struct slice bridge_uuid(struct bridge *bridge)
{
    uint64_t halves[2] = {bridge_wall_clock(bridge) << 16 | 0x7000 |
                              (bridge_random(bridge) & 0xFFF),
                          UINT64_C(1) << 63 | bridge_random(bridge) >> 2};
    struct buffer uuid = buffer_in(&bridge->scratch);
    for (unsigned digit = 0; digit < 32; digit++) {
        if (digit >= 8 && digit <= 20 && digit % 4 == 0) PUT(&uuid, "-");
        unsigned value = halves[digit / 16] >> (60 - digit % 16 * 4) & 15;
        buffer_put_bytes(&uuid, &"0123456789abcdef"[value], 1);
    }
    return buffer_slice(&uuid);
}
