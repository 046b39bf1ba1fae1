#include "code/errand.h"

#include "code/placement.h"
#include "turn/calls.h"
#include "turn/work.h"

enum { REMEMBERED_STOPS = 64 };

enum errand_state {
    UNSENT,
    SENT,
    ASKED,
    MISSING, /* The hand has never seen it. */
    FINISHED,
};

struct errand {
    struct errand *next;
    struct arena arena;
    struct slice id;
    struct slice hand;
    enum errand_state state;
    uint64_t started_at; /* The `tool.started` that the rest is about. */
    struct slice runtime_id;
    uint64_t deadline; /* Wall clock. */
    uint64_t epoch;
    uint64_t batch;
    bool answered;
    struct work *work; /* For its outcome. */
};

static struct errand *find(const struct code *code, struct slice id)
{
    struct errand *errand = code->errands;
    while (errand != NULL && !slice_equals(errand->id, id)) errand = errand->next;
    return errand;
}

static struct errand *get(struct run *run, const struct call *call)
{
    struct driver *driver = run->driver;
    struct errand *errand = find(&driver->code, call->id);
    if (errand == NULL) {
        errand = HEAP_NEW(run->scratch->heap, struct errand);
        errand->arena.heap = run->scratch->heap;
        errand->id = arena_keep(&errand->arena, call->id);
        errand->hand = arena_keep(&errand->arena, run->turn->root->hand);
        errand->work = work_new(driver->bridge, run->limits, call);
        errand->next = driver->code.errands;
        driver->code.errands = errand;
    }
    if (errand->started_at != call->started_at) {
        yyjson_val *notes = json_parse(run->scratch, call->started_notes);
        errand->started_at = call->started_at;
        errand->runtime_id = arena_keep(&errand->arena, json_get_string(notes, "runtime"));
        errand->deadline = json_get_number(notes, "deadline");
        errand->state = call->started_at > driver->opened_at ? UNSENT : ASKED; /* R1 */
        errand->epoch = 0;
    }
    return errand;
}

static void remove_errand(struct errand **link)
{
    struct errand *errand = *link;
    *link = errand->next;
    work_free(errand->work);
    arena_free(&errand->arena);
    heap_free(errand->arena.heap, errand);
}

void errand_put_notes(struct buffer *out, struct run *run)
{
    const struct peer *peer = code_find_peer(&run->driver->code, run->turn->root->hand);
    PUT(out, ",\"runtime\":", quoted(peer->catalog.runtime_id),
        ",\"deadline\":", bridge_wall_clock(run->driver->bridge) + run->limits->tool_ms);
}

static void not_dispatched(struct errand *errand, struct slice reason)
{
    work_abort(errand->work, "failed",
               JOIN(&errand->work->bridge->scratch, "The call was not dispatched: ", reason, "."));
}

static void unknown(struct errand *errand, struct slice reason)
{
    work_abort(errand->work, "unknown",
               JOIN(&errand->work->bridge->scratch, "The outcome of this call is unknown: ", reason,
                    ". It may or may not have taken effect, so check before you repeat it."));
}

static void send_frame(struct run *run, struct errand *errand, const struct call *call,
                       struct peer *peer, uint64_t now)
{
    bool sends = errand->state == UNSENT;
    struct buffer frame = buffer_in(run->scratch);
    PUT(&frame, "{\"type\":\"", sends ? "call" : "ask", "\",\"call_id\":", quoted(call->id),
        ",\"start\":", errand->started_at, ",\"max_frame_bytes\":", peer->catalog.frame_limit);
    if (sends) {
        PUT(&frame, ",\"timeout_ms\":", errand->deadline - now, ",\"tool\":", quoted(call->tool),
            ",\"session\":\"", run->session->id, "\",\"batch\":", call->made_at,
            ",\"input\":", call_final_input(call));
    }
    PUT(&frame, "}");
    errand->state = sends ? SENT : ASKED;
    errand->epoch = peer->epoch;
    errand->batch = peer->batch;
    if (!peer_send(peer, buffer_slice(&frame), sends ? FRAME_BEGINS : FRAME_CONTINUES) && sends) {
        not_dispatched(errand, slice_of("it is larger than max_frame_bytes"));
    }
}

static void pursue(struct run *run, struct errand *errand, const struct call *call)
{
    struct bridge *bridge = run->driver->bridge;
    bool never_ran = errand->state == UNSENT || errand->state == MISSING;
    uint64_t now = bridge_wall_clock(bridge);
    if (now >= errand->deadline) {
        (never_ran ? not_dispatched
                   : unknown)(errand, slice_of("its machine did not answer within limits.tool_ms"));
        return;
    }
    bridge_due(bridge, bridge->now + (errand->deadline - now));
    if (errand->state == MISSING || (never_ran && run->driver->closing)) {
        calls_stage_held(run, call); /* R2 */
        return;
    }
    struct peer *peer = placement_await(run, errand->hand, errand->deadline);
    if (peer == NULL || run->driver->closing) return;

    if (slice_equals(peer->catalog.runtime_id, errand->runtime_id)) {
        if (errand->epoch != peer->epoch) send_frame(run, errand, call, peer, now);
        driver_note_busy(run->driver);
    } else if (never_ran || call->replay_safe) {
        calls_stage_held(run, call);
    } else {
        unknown(errand, slice_of("its machine restarted while it was running"));
    }
}

bool errand_step(struct run *run, const struct call *call)
{
    struct errand *errand = get(run, call);
    struct work *work = errand->work;
    if (work->status == NULL) pursue(run, errand, call);
    if (work->status == NULL) return true;
    calls_stage_result(run, call, work->status, buffer_slice(&work->output));
    return false;
}

struct work *errand_work(struct run *run, const struct call *call)
{
    return call->state == CALL_STARTED ? get(run, call)->work : NULL;
}

void errand_finish(struct run *run, const struct call *call)
{
    if (call->started_notes.len == 0) return;
    struct errand *errand = get(run, call);
    errand->state = FINISHED;
    errand->epoch = 0;
    buffer_free(&errand->work->output);
}

void errands_release(struct code *code)
{
    size_t remembered = 0;
    for (struct errand **link = &code->errands; *link != NULL;) {
        struct errand *errand = *link;
        struct peer *peer = errand->state == FINISHED ? code_find_peer(code, errand->hand) : NULL;
        if (peer != NULL && errand->epoch != peer->epoch) {
            errand->epoch = peer->epoch;
            peer_send(peer,
                      JOIN(&peer->bridge->scratch,
                           "{\"type\":\"release\",\"call_id\":", quoted(errand->id), "}"),
                      FRAME_TIDIES);
        }
        /* One that was given up may still be running, so each new link is told again. */
        if (peer != NULL && (errand->answered || ++remembered > REMEMBERED_STOPS)) {
            remove_errand(link);
        } else {
            link = &errand->next;
        }
    }
}

void errands_free(struct code *code)
{
    while (code->errands != NULL) remove_errand(&code->errands);
}

bool errands_receive(struct peer *peer, yyjson_val *frame)
{
    struct slice outcome = json_get_string(frame, "outcome");
    yyjson_val *value = json_get(frame, "value");
    struct errand *errand = find(peer->code, json_get_string(frame, "call_id"));
    if (errand == NULL || errand->epoch != peer->epoch || errand->state == FINISHED ||
        errand->work->status != NULL) {
        return outcome.len > 0;
    }
    if (slice_is(outcome, "completed")) {
        work_finish(errand->work, &(struct answer){.kind = ANSWER_VALUE, .value = value});
    } else if (slice_is(outcome, "failed")) {
        work_finish(errand->work, &(struct answer){ANSWER_ERROR, .bytes = json_string(value)});
    } else if (slice_is(outcome, "refused")) {
        not_dispatched(errand, json_string(value));
    } else if (slice_is(outcome, "unknown")) {
        unknown(errand, json_string(value));
    } else if (slice_is(outcome, "missing") && errand->state == ASKED) {
        errand->state = MISSING;
    } else {
        return false;
    }
    errand->answered = errand->state != MISSING;
    return true;
}

void errands_refuse(struct peer *peer, uint64_t batch, struct slice reason)
{
    for (struct errand *errand = peer->code->errands; errand != NULL; errand = errand->next) {
        if (errand->state == SENT && errand->epoch == peer->epoch && errand->batch == batch) {
            not_dispatched(errand, reason);
        }
    }
}
