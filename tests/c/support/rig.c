#include "support/rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "model/provider/model.h"

static const struct part greeting = {{"Hi.", 3}};
static const struct message prompt = {.role = ROLE_USER, .parts = &greeting, .part_count = 1};

static void dispatch(void *context, uint32_t id, const char *request, size_t length,
                     const char *body, size_t body_length)
{
    (void)body;
    (void)body_length;
    struct rig *rig = context;
    if (!slice_contains((struct slice){request, length}, "socket_send")) rig->stream = id;
}

static void cancel(void *context, uint32_t id)
{
    (void)context;
    (void)id;
}

static double stopped_clock(void *context, uint32_t monotonic)
{
    (void)context;
    return monotonic ? 0 : 1e12;
}

static void fixed_seed(void *context, uint8_t *bytes, size_t length)
{
    (void)context;
    for (size_t i = 0; i < length; i++) bytes[i] = (uint8_t)(i * 37);
}

static void escape(struct heap *heap, const char *message)
{
    (void)heap;
    fprintf(stderr, "%s\n", message);
    abort();
}

static bool id_taken(const void *owner, struct slice id)
{
    (void)owner;
    return slice_is(id, "taken");
}

void rig_open(struct rig *rig, const char *provider, bool on_socket)
{
    struct heap *heap = &rig->bridge.heap;
#define INITIAL_LIMIT(name, initial, least) .name = (initial),
    *rig = (struct rig){
        .bridge = {.heap = {.escape = escape},
                   .scratch = {.heap = heap},
                   .host = {rig, dispatch, cancel, stopped_clock, fixed_seed}},
        .arena = {.heap = heap},
        .config = {.provider = provider_find(slice_of(provider)),
                   .endpoint = slice_of("http://mock.invalid/v1"),
                   .model = slice_of("mock"),
                   .known_model = model_find(NO_SLICE),
                   .subscription = on_socket,
                   .limits = {LIMITS(INITIAL_LIMIT)}},
        .request = {&rig->config, provider_find(slice_of(provider)), .messages = &prompt,
                    .message_count = 1, .id_taken = id_taken},
    };
    bridge_read_now(&rig->bridge);
    rig->link = responses_socket_new(&rig->bridge);
    rig->exchange = exchange_start(rig->link, &rig->request);
    struct slice head = slice_of(on_socket ? "{\"status\":101}" : "{\"status\":200}");
    bridge_answer(&rig->bridge, rig->stream,
                  &(struct answer){ANSWER_VALUE, json_parse(&rig->arena, head)});
}

void rig_feed(struct rig *rig, struct slice bytes, size_t size)
{
    for (; bytes.len > 0; bytes = slice_from(bytes, size)) {
        size_t len = MIN_OF(size, bytes.len);
        char *piece = memcpy(heap_resize(&rig->bridge.heap, NULL, len), bytes.ptr, len);
        bridge_answer(&rig->bridge, rig->stream,
                      &(struct answer){ANSWER_BYTES, NULL, {piece, len}});
        heap_free(&rig->bridge.heap, piece);
        arena_reset(&rig->bridge.scratch);
    }
}

const struct reply *rig_end(struct rig *rig)
{
    bridge_answer(&rig->bridge, rig->stream, &(struct answer){ANSWER_VALUE});
    bridge_free(&rig->bridge);
    return exchange_poll(rig->exchange);
}

yyjson_val *rig_next_request(struct rig *rig, const struct reply *reply)
{
    struct message *messages = ARENA_ARRAY(&rig->arena, struct message, reply->call_count + 2);
    struct request request = rig->request;
    request.messages = messages;
    messages[0] = prompt;
    if (reply->stored.len > 0) {
        messages[request.message_count++] = (struct message){ROLE_REPLY, .stored = reply->stored};
    }
    for (size_t i = 0; i < reply->call_count; i++) {
        messages[request.message_count++] = (struct message){
            ROLE_RESULT, &greeting, 1, NO_SLICE, reply->calls[i].id, reply->calls[i].kind, i};
    }
    struct buffer body = buffer_in(&rig->arena);
    rig->config.provider->write_request(&body, &request);
    return json_parse(&rig->arena, buffer_slice(&body));
}

void rig_close(struct rig *rig)
{
    exchange_free(rig->exchange);
    responses_socket_free(rig->link);
    arena_free(&rig->arena);
    bridge_free(&rig->bridge);
    if (rig->bridge.heap.blocks != NULL) heap_panic(&rig->bridge.heap, "the exchange leaked");
}
