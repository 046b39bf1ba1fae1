/* The module's imports and exports: the C interface for one instance (docs/bridge.md). */
#include "base/shared.h"
#include "instance.h"
#include "wasm/pool.h"

#define IMPORT(name) __attribute__((import_module("host"), import_name(name)))
#define EXPORT(name) __attribute__((export_name(name)))

IMPORT("dispatch") void host_dispatch(uint32_t id, const char *request, size_t length);
IMPORT("dispatch_body")
void host_dispatch_body(uint32_t id, const char *request, size_t length, const char *body,
                        size_t body_length);
IMPORT("cancel") void host_cancel(uint32_t id);
IMPORT("clock") double host_clock(uint32_t monotonic);
IMPORT("random") void host_random(uint8_t *bytes, size_t length);
IMPORT("reply") void host_reply(uint32_t id, const char *json, size_t length);
IMPORT("panicked") void host_panicked(const char *message, size_t length);

EXPORT("allocate") void *module_allocate(size_t length);
EXPORT("command") void module_command(uint32_t id, char *json, size_t length);
EXPORT("complete") void module_complete(uint32_t id, char *json, size_t length);
EXPORT("complete_bytes") void module_complete_bytes(uint32_t id, char *bytes, size_t length);
EXPORT("poll") void module_poll(void);

/* Unless the module calls this itself, the linker wraps every export in it and in C's exit code. */
void __wasm_call_ctors(void);

static void on_dispatch(void *context, uint32_t id, const char *request, size_t length,
                        const char *body, size_t body_length)
{
    (void)context;
    if (body == NULL) {
        host_dispatch(id, request, length);
    } else {
        host_dispatch_body(id, request, length, body, body_length);
    }
}

static void on_cancel(void *context, uint32_t id)
{
    (void)context;
    host_cancel(id);
}

static double on_clock(void *context, uint32_t monotonic)
{
    (void)context;
    return host_clock(monotonic);
}

static void on_random(void *context, uint8_t *bytes, size_t length)
{
    (void)context;
    host_random(bytes, length);
}

static void on_reply(void *context, uint32_t id, const char *json, size_t length)
{
    (void)context;
    host_reply(id, json, length);
}

static void on_panicked(void *context, const char *message, size_t length)
{
    (void)context;
    host_panicked(message, length);
}

static void *checked(void *allocation)
{
    static const char message[] = "out of memory";
    if (allocation != NULL) return allocation;
    host_panicked(message, sizeof message - 1);
    __builtin_trap();
}

static cairn *instance(void)
{
    static const cairn_host host = {.dispatch = on_dispatch,
                                    .cancel = on_cancel,
                                    .clock = on_clock,
                                    .random = on_random,
                                    .reply = on_reply,
                                    .panicked = on_panicked,
                                    .reallocate = pool_reallocate};
    static cairn *only;
    if (only != NULL) return only;
    __wasm_call_ctors();
    return only = checked(cairn_new(&host));
}

void *module_allocate(size_t length)
{
    return heap_resize(&instance()->bridge.heap, NULL, length);
}

/* A long input becomes a shared block, so that the core can keep it without a copy. */
static void hand_over(void (*entry)(cairn *, uint32_t, const char *, size_t), uint32_t id,
                      char *bytes, size_t length)
{
    struct arena arena = {.heap = &instance()->bridge.heap};
    bool is_shared = length >= SHARED_BYTES;
    entry(instance(), id, is_shared ? shared_adopt(&arena, bytes, length).ptr : bytes, length);
    if (!is_shared) heap_free(arena.heap, bytes);
    arena_free(&arena);
}

void module_command(uint32_t id, char *json, size_t length)
{
    hand_over(cairn_command, id, json, length);
}

void module_complete(uint32_t id, char *json, size_t length)
{
    hand_over(cairn_complete, id, json, length);
}

void module_complete_bytes(uint32_t id, char *bytes, size_t length)
{
    hand_over(cairn_complete_bytes, id, bytes, length);
}

void module_poll(void)
{
    cairn_poll(instance());
}
