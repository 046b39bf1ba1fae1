#include "instance.h"

#include <stdlib.h>

#include "base/json_scan.h"
#include "base/shared.h"
#include "commands/order.h"

enum { DEFAULT_PROMPT_BYTES = 32 << 20, DEFAULT_QUEUED_TURNS = 1000, DEFAULT_PAGE_BYTES = 1 << 20 };

static void escape(struct heap *heap, const char *message)
{
    cairn *instance = CONTAINER_OF(heap, cairn, bridge.heap);
    instance->dead = true;
    instance->bridge.host.panicked(instance->bridge.host.context, message, strlen(message));
#ifndef __wasm__
    longjmp(instance->escape, 1);
#endif
}

static void store_prepared(struct store *store, const struct fault *fault)
{
    scheduler_note_store(&CONTAINER_OF(store, cairn, store)->scheduler, fault);
}

cairn *cairn_new(const cairn_host *host)
{
    cairn *instance = host->reallocate != NULL
                          ? host->reallocate(host->context, NULL, sizeof(cairn))
                          : malloc(sizeof(cairn));
    if (instance == NULL) return NULL;
    *instance = (cairn){
        .bridge = {.heap = {host->context, host->reallocate, escape, NULL},
                   .scratch.heap = &instance->bridge.heap,
                   .host = *host,
                   .store = &instance->store},
        .store = {.bridge = &instance->bridge,
                  .value_limit = UINT64_MAX,
                  .shared = true,
                  .has_overview = true,
                  .dialect = &sqlite_dialect,
                  .postgres.arena.heap = &instance->bridge.heap,
                  .batches.bridge = &instance->bridge,
                  .purge.bridge = &instance->bridge,
                  .prepared = store_prepared},
        .limits = {DEFAULT_PROMPT_BYTES, DEFAULT_QUEUED_TURNS, DEFAULT_PAGE_BYTES},
    };
    scheduler_init(&instance->scheduler, &instance->store);
    return instance;
}

static void ignore_cancel(void *context, uint32_t id)
{
    (void)context;
    (void)id;
}

static void ignore_reply(void *context, uint32_t id, const char *json, size_t length)
{
    (void)context, (void)id, (void)json, (void)length;
}

void cairn_free(cairn *instance)
{
    if (instance == NULL) return;
    cairn_host *host = &instance->bridge.host;
    if (instance->dead) {
        heap_free_all(&instance->bridge.heap); /* H2 */
    } else {
        /* Piece by piece, so that a leak in a long-lived instance shows in every test. */
        host->cancel = ignore_cancel;
        host->reply = ignore_reply;
        order_free(instance);
        scheduler_free(&instance->scheduler);
        store_free(&instance->store);
        bridge_free(&instance->bridge);
    }
    if (host->reallocate != NULL) {
        host->reallocate(host->context, instance, 0);
    } else {
        free(instance);
    }
}

#define OK_START "{\"ok\":"

/* Its depth is 0 unless `json` is an answer that need not be parsed. */
static struct answer read_data(struct slice json)
{
    struct slice value = slice_from(slice_without(json, "}"), strlen(OK_START));
    bool is_data = slice_starts_with(json, OK_START) && slice_ends_with(json, "}") &&
                   !(slice_starts_with(value, "{") && slice_contains(value, "\"content\":["));
    return (struct answer){
        .kind = ANSWER_DATA, .bytes = value, .depth = is_data ? json_scan(value) : 0};
}

static struct answer read_answer(struct bridge *bridge, uint32_t id, struct slice json)
{
    if (json.len >= SHARED_BYTES && bridge_takes_data(bridge, id)) {
        struct answer data = read_data(json);
        if (data.depth > 0) return data;
    }
    yyjson_val *root = json_parse(&bridge->scratch, json);
    yyjson_val *ok = json_get(root, "ok");
    if (ok != NULL) return (struct answer){.kind = ANSWER_VALUE, .value = ok};

    yyjson_val *error = json_get(root, "error");
    struct slice detail = json_get_string(error, "detail");
    if (detail.len == 0) {
        detail =
            slice_of(error != NULL ? "no reason was given" : "the host's answer was malformed");
    }
    return (struct answer){.kind = ANSWER_ERROR, .value = error, .bytes = detail};
}

enum entry_kind { ENTRY_COMMAND, ENTRY_COMPLETE, ENTRY_BYTES, ENTRY_POLL };

static void run_entry(cairn *instance, enum entry_kind entry, uint32_t id, struct slice bytes)
{
    struct bridge *bridge = &instance->bridge;
    struct answer answer = {.kind = ANSWER_BYTES, .bytes = bytes};
    if (entry == ENTRY_COMMAND) {
        bridge->needs_poll = true;
        command_accept(instance, id, bytes);
    } else if (entry == ENTRY_POLL) {
        do {
            bridge_run_tasks(bridge);
        } while (order_poll(instance));
        batches_poll(&instance->store.batches);
        bridge_set_timer(bridge);
    } else {
        if (entry == ENTRY_COMPLETE) answer = read_answer(bridge, id, bytes);
        bridge_answer(bridge, id, &answer);
    }
    arena_reset(&bridge->scratch);
}

static void enter(cairn *instance, enum entry_kind entry, uint32_t id, const char *bytes,
                  size_t length)
{
    if (instance->dead) return;
#ifndef __wasm__
    if (setjmp(instance->escape) != 0) return;
#endif
    run_entry(instance, entry, id, (struct slice){bytes, length});
}

void cairn_command(cairn *instance, uint32_t id, const char *json, size_t length)
{
    enter(instance, ENTRY_COMMAND, id, json, length);
}

void cairn_complete(cairn *instance, uint32_t id, const char *json, size_t length)
{
    enter(instance, ENTRY_COMPLETE, id, json, length);
}

void cairn_complete_bytes(cairn *instance, uint32_t id, const char *bytes, size_t length)
{
    enter(instance, ENTRY_BYTES, id, bytes, length);
}

void cairn_poll(cairn *instance)
{
    if (instance->bridge.needs_poll) enter(instance, ENTRY_POLL, 0, NULL, 0);
}
