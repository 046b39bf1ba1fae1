#include "tools/remote_call.h"

#include "tools/host_call.h"
#include "tools/placement.h"
#include "tools/toolbox.h"
#include "turn/calls.h"

enum { REMEMBERED_STOPS = 64 };

enum remote_call_state {
    UNSENT,
    SENT,
    ASKED,
    MISSING, /* The hand has never seen it. */
    FINISHED,
};

struct remote_call {
    struct remote_call *next;
    struct arena arena;
    struct slice id;
    struct slice hand;
    enum remote_call_state state;
    uint64_t started_at; /* The `tool.started` that the rest is about. */
    uint64_t epoch;
    uint64_t batch;
    bool answered;
    struct host_call *outcome;
};

static struct remote_call *find(const struct code *code, struct slice id)
{
    struct remote_call *remote = code->remote_calls;
    while (remote != NULL && !slice_equals(remote->id, id)) remote = remote->next;
    return remote;
}

static struct remote_call *get(struct turn_run *run, const struct call *call)
{
    struct driver *driver = run->driver;
    struct remote_call *remote = find(code_of(driver), call->id);
    if (remote == NULL) {
        remote = HEAP_NEW(run->scratch->heap, struct remote_call);
        remote->arena.heap = run->scratch->heap;
        remote->id = arena_keep(&remote->arena, call->id);
        remote->hand = arena_keep(&remote->arena, run->turn->root->placement.hand);
        remote->outcome = host_call_new(driver->bridge, run->limits, call);
        remote->next = code_of(driver)->remote_calls;
        code_of(driver)->remote_calls = remote;
    }
    if (remote->started_at != call->started_at) {
        remote->started_at = call->started_at;
        remote->state = call->started_at > driver->opened_at ? UNSENT : ASKED; /* RC1 */
        remote->epoch = 0;
    }
    return remote;
}

static void remove_remote_call(struct remote_call **link)
{
    struct remote_call *remote = *link;
    *link = remote->next;
    host_call_free(remote->outcome);
    arena_free(&remote->arena);
    heap_free(remote->arena.heap, remote);
}

void remote_call_describe_start(struct turn_run *run, const struct call *call,
                                struct call_started_record *started)
{
    if (!call->for_hand) return;
    const struct peer *peer = code_find_peer(code_of(run->driver), run->turn->root->placement.hand);
    started->runtime = peer->catalog.runtime_id;
    started->deadline = bridge_wall_clock(run->driver->bridge) + run->limits->tool_ms;
}

static void not_dispatched(struct remote_call *remote, struct slice reason)
{
    host_call_abort(
        remote->outcome, "failed",
        JOIN(&remote->outcome->bridge->scratch, "The call was not dispatched: ", reason, "."));
}

static void unknown(struct remote_call *remote, struct slice reason)
{
    host_call_abort(remote->outcome, "unknown",
                    JOIN(&remote->outcome->bridge->scratch,
                         "The outcome of this call is unknown: ", reason,
                         ". It may or may not have taken effect, so check before you repeat it."));
}

static void send_frame(struct turn_run *run, struct remote_call *remote, const struct call *call,
                       struct peer *peer, uint64_t now)
{
    bool sends = remote->state == UNSENT;
    struct buffer frame = buffer_in(run->scratch);
    PUT(&frame, "{\"type\":\"", sends ? "call" : "ask", "\",\"call_id\":", quoted(call->id),
        ",\"start\":", remote->started_at, ",\"max_frame_bytes\":", peer->catalog.frame_limit);
    if (sends) {
        PUT(&frame, ",\"timeout_ms\":", call->deadline - now, ",\"tool\":", quoted(call->tool),
            ",\"session\":\"", run->conversation->id, "\",\"batch\":", call->made_at,
            ",\"input\":", call_final_input(call));
        if (call->approved) PUT(&frame, ",\"approved_by\":", quoted(call->approved_by));
    }
    PUT(&frame, "}");
    remote->state = sends ? SENT : ASKED;
    remote->epoch = peer->epoch;
    remote->batch = peer->batch;
    if (!peer_send(peer, buffer_slice(&frame), sends ? FRAME_BEGINS : FRAME_CONTINUES) && sends) {
        not_dispatched(remote, slice_of("it is larger than max_frame_bytes"));
    }
}

static void pursue(struct turn_run *run, struct remote_call *remote, const struct call *call)
{
    struct bridge *bridge = run->driver->bridge;
    bool never_ran = remote->state == UNSENT || remote->state == MISSING;
    uint64_t now = bridge_wall_clock(bridge);
    if (now >= call->deadline) {
        (never_ran ? not_dispatched
                   : unknown)(remote, slice_of("its machine did not answer within limits.tool_ms"));
        return;
    }
    bridge_due(bridge, bridge->now + (call->deadline - now));
    if (remote->state == MISSING || (never_ran && run->driver->orders.closing)) {
        calls_stage_held(run, call); /* RC2 */
        return;
    }
    struct peer *peer = placement_await(run, remote->hand, call->deadline);
    if (peer == NULL || run->driver->orders.closing) return;

    if (slice_equals(peer->catalog.runtime_id, call->runtime_id)) {
        if (remote->epoch != peer->epoch) send_frame(run, remote, call, peer, now);
        driver_note_busy(run->driver);
    } else if (never_ran || call->replay_safe) {
        calls_stage_held(run, call);
    } else {
        unknown(remote, slice_of("its machine restarted while it was running"));
    }
}

bool remote_call_step(struct turn_run *run, const struct call *call)
{
    struct remote_call *remote = get(run, call);
    struct host_call *outcome = remote->outcome;
    if (outcome->status == NULL) pursue(run, remote, call);
    if (outcome->status == NULL) return true;
    calls_stage_result(run, call, outcome->status, outcome->output);
    return false;
}

struct host_call *remote_call_outcome(struct turn_run *run, const struct call *call)
{
    return get(run, call)->outcome;
}

void remote_call_finish(struct turn_run *run, const struct call *call)
{
    if (!call->for_hand || call->started_at == 0) return;
    struct remote_call *remote = get(run, call);
    remote->state = FINISHED;
    remote->epoch = 0;
    arena_free(&remote->outcome->arena);
    remote->outcome->output = NO_SLICE;
}

void remote_calls_release(struct code *code)
{
    size_t remembered = 0;
    for (struct remote_call **link = &code->remote_calls; *link != NULL;) {
        struct remote_call *remote = *link;
        struct peer *peer = remote->state == FINISHED ? code_find_peer(code, remote->hand) : NULL;
        if (peer != NULL && remote->epoch != peer->epoch) {
            remote->epoch = peer->epoch;
            peer_send(peer,
                      JOIN(&peer->bridge->scratch,
                           "{\"type\":\"release\",\"call_id\":", quoted(remote->id), "}"),
                      FRAME_TIDIES);
        }
        /* One that was given up may still be running, so each new link is told again. */
        if (peer != NULL && (remote->answered || ++remembered > REMEMBERED_STOPS)) {
            remove_remote_call(link);
        } else {
            link = &remote->next;
        }
    }
}

void remote_calls_free(struct code *code)
{
    while (code->remote_calls != NULL) remove_remote_call(&code->remote_calls);
}

bool remote_calls_receive(struct peer *peer, yyjson_val *frame)
{
    struct slice outcome = json_get_string(frame, "outcome");
    yyjson_val *value = json_get(frame, "value");
    struct remote_call *remote = find(peer->code, json_get_string(frame, "call_id"));
    if (remote == NULL || remote->epoch != peer->epoch || remote->state == FINISHED ||
        remote->outcome->status != NULL) {
        return outcome.len > 0;
    }
    if (slice_is(outcome, "completed")) {
        host_call_finish(remote->outcome, &(struct answer){.kind = ANSWER_VALUE, .value = value});
    } else if (slice_is(outcome, "failed")) {
        host_call_finish(remote->outcome,
                         &(struct answer){ANSWER_ERROR, .bytes = json_string(value)});
    } else if (slice_is(outcome, "refused")) {
        not_dispatched(remote, json_string(value));
    } else if (slice_is(outcome, "unknown")) {
        unknown(remote, json_string(value));
    } else if (slice_is(outcome, "missing") && remote->state == ASKED) {
        remote->state = MISSING;
    } else {
        return false;
    }
    remote->answered = remote->state != MISSING;
    return true;
}

void remote_calls_refuse(struct peer *peer, uint64_t batch, struct slice reason)
{
    for (struct remote_call *remote = peer->code->remote_calls; remote != NULL;
         remote = remote->next) {
        if (remote->state == SENT && remote->epoch == peer->epoch && remote->batch == batch) {
            not_dispatched(remote, reason);
        }
    }
}
