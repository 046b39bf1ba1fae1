#include "tools/peer.h"

static void request(struct peer *peer, struct host_wait *wait, const char *op, struct slice members)
{
    bridge_dispatch(peer->bridge, wait,
                    JOIN(&peer->bridge->scratch, "{\"op\":\"remote_", op,
                         "\",\"connection\":", peer->connection, members, "}"),
                    NO_SLICE);
}

static void go_down(struct peer *peer)
{
    bridge_cancel(peer->bridge, &peer->reading);
    bridge_abandon(peer->bridge, &peer->sending);
    buffer_free(&peer->queued);
    peer->queued_weight = FRAME_TIDIES;
    peer->phase = PEER_DOWN;
}

static void hang_up(struct peer *peer, struct slice reason)
{
    go_down(peer);
    request(peer, &peer->sending, "close",
            JOIN(&peer->bridge->scratch, ",\"reason\":", quoted(reason)));
    bridge_abandon(peer->bridge, &peer->sending);
}

static void answer_attach(struct peer *peer, struct slice error)
{
    if (peer->command == 0) return;
    if (error.len > 0) {
        bridge_refuse(peer->bridge, peer->command, "invalid", error);
    } else {
        bridge_reply(peer->bridge, peer->command, slice_of("null"));
    }
    peer->command = 0;
}

static void greeted(struct peer *peer, const struct answer *answer)
{
    struct arena *scratch = &peer->bridge->scratch;
    struct slice error = JOIN(scratch, "no catalog came: ", answer->bytes);
    if (answer->kind == ANSWER_VALUE) {
        arena_free(&peer->catalog.offer.arena);
        peer->catalog = (struct catalog){.offer.arena.heap = scratch->heap};
        error = catalog_read(&peer->catalog, scratch, json_get_string(answer->value, "frame"),
                             json_get_number(answer->value, "max_frame_bytes"));
        if (error.len > 0) hang_up(peer, error);
    }
    peer->unconfigured = answer->kind == ANSWER_ERROR &&
                         slice_is(json_get_string(answer->value, "kind"), "configuration");
    peer->phase = error.len == 0 ? PEER_UP : PEER_DOWN;
    peer->timeout_ms = json_get_number(answer->value, "timeout_ms");
    peer->epoch = peer->batch = bridge_random(peer->bridge) | 1U; /* PE1 */
    PUT(&peer->failure, error);
    answer_attach(peer, error);
}

static void was_read(struct host_wait *wait, const struct answer *answer)
{
    struct peer *peer = CONTAINER_OF(wait, struct peer, reading);
    if (peer->phase == PEER_GREETING) {
        greeted(peer, answer);
        return;
    }
    JSON_EACH (text, json_get(answer->value, "frames")) {
        yyjson_val *frame = json_parse(&peer->bridge->scratch, json_string(text));
        if (peer->listener->received(peer, frame)) continue;
        hang_up(peer, slice_of("a frame is malformed or of an unknown type"));
        return;
    }
    if (answer->kind != ANSWER_VALUE || json_get(answer->value, "closed") != NULL) go_down(peer);
}

static void was_sent(struct host_wait *wait, const struct answer *answer)
{
    struct peer *peer = CONTAINER_OF(wait, struct peer, sending);
    if (answer->kind != ANSWER_ERROR) return;
    bool unsent = json_get_true(answer->value, "unsent");
    if (unsent) peer->listener->refused(peer, peer->sent_batch, answer->bytes);
    if (unsent && peer->sent_weight != FRAME_CONTINUES) return;
    /* A hand redials once its link is closed. The standing executor is simply greeted again. */
    if (peer->hand.len > 0) hang_up(peer, answer->bytes);
    go_down(peer);
}

struct peer *peer_new(struct bridge *bridge, struct slice hand, struct slice connection)
{
    struct peer *peer = HEAP_NEW(&bridge->heap, struct peer);
    peer->bridge = bridge;
    peer->arena.heap = peer->catalog.offer.arena.heap = &bridge->heap;
    peer->hand = arena_keep(&peer->arena, hand);
    peer->connection = arena_keep(&peer->arena, connection);
    peer->failure = peer->queued = buffer_on_heap(&bridge->heap);
    peer->reading = (struct host_wait){.answered = was_read, .idle = true};
    peer->sending.answered = was_sent;
    return peer;
}

void peer_free(struct peer *peer)
{
    answer_attach(peer, NO_SLICE);
    go_down(peer);
    buffer_free(&peer->failure);
    arena_free(&peer->catalog.offer.arena);
    arena_free(&peer->arena);
    heap_free(&peer->bridge->heap, peer);
}

void peer_greet(struct peer *peer)
{
    peer->phase = PEER_GREETING;
    peer->failure.len = 0;
    request(peer, &peer->reading, "catalog", NO_SLICE);
}

bool peer_send(struct peer *peer, struct slice frame, enum frame_weight weight)
{
    if (frame.len > peer->catalog.frame_limit) return false;
    buffer_comma(&peer->queued);
    PUT(&peer->queued, quoted(frame));
    peer->queued_weight = MAX_OF(peer->queued_weight, weight);
    return true;
}

void peer_flush(struct peer *peer)
{
    if (peer->phase != PEER_UP) return;
    if (peer->reading.id == 0) request(peer, &peer->reading, "poll", NO_SLICE);
    if (peer->sending.id != 0 || peer->queued.len == 0) return; /* PE2 */

    bool dispatches = peer->queued_weight != FRAME_TIDIES;
    request(peer, &peer->sending, "send",
            JOIN(&peer->bridge->scratch, ",\"durable\":true,\"dispatches\":", dispatches,
                 ",\"frames\":[", buffer_slice(&peer->queued), "]"));
    peer->sent_batch = peer->batch++;
    peer->sent_weight = peer->queued_weight;
    peer->queued_weight = FRAME_TIDIES;
    buffer_clear(&peer->queued);
}
