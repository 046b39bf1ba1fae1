/* cairn.h: the core of cairn, a durable agent runtime. It does no I/O.
 *
 * The host sends commands and answers requests; docs/bridge.md lists both.
 *
 *   host --cairn_command--> core --dispatch--> host --cairn_complete--> core --reply--> host
 *
 * B1. Call cairn_poll after each batch of commands and completions.
 * B2. A callback never calls back into the core: it copies what it needs and defers.
 * B3. Every pointer, in either direction, is borrowed for the length of the call.
 * B4. After `panicked`, every call but cairn_free does nothing. The journal is intact: open it
 *     with a new instance.
 * B5. An instance belongs to one thread at a time. Instances share nothing. */
#ifndef CAIRN_H
#define CAIRN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CAIRN_VERSION "0.1.0"

#ifdef __wasm__
#define CAIRN_API
#else
#define CAIRN_API __attribute__((visibility("default")))
#endif

typedef struct cairn cairn;

typedef struct cairn_host {
    /* Passed first to every callback. */
    void *context;
    /* Starts the work that the JSON `request` names. `body` is NULL if it has none. An `id` of 0
     * takes no answer. */
    void (*dispatch)(void *context, uint32_t id, const char *request, size_t length,
                     const char *body, size_t body_length);
    /* Aborts the work behind `id`. A later answer to it is ignored. */
    void (*cancel)(void *context, uint32_t id);
    /* Milliseconds: since the Unix epoch, or on a clock that never goes back if `monotonic`. */
    double (*clock)(void *context, uint32_t monotonic);
    void (*random)(void *context, uint8_t *bytes, size_t length);
    /* Answers command `id`, once, with `{"ok": value}` or `{"error": text, "kind": text}`. */
    void (*reply)(void *context, uint32_t id, const char *json, size_t length);
    /* The instance ran out of memory or met a bug (B4). */
    void (*panicked)(void *context, const char *message, size_t length);
    /* Optional. Like realloc, and frees when `size` is 0. */
    void *(*reallocate)(void *context, void *pointer, size_t size);
} cairn_host;

/* Copies `host`. Returns NULL if there is no memory. */
CAIRN_API cairn *cairn_new(const cairn_host *host);

/* Frees the instance and calls no callback but `reallocate`. The host aborts its own work. */
CAIRN_API void cairn_free(cairn *instance);

CAIRN_API void cairn_command(cairn *instance, uint32_t id, const char *json, size_t length);

/* Answers request `id` with `{"ok": value}` or `{"error": {"detail": text}}`. */
CAIRN_API void cairn_complete(cairn *instance, uint32_t id, const char *json, size_t length);

/* Answers request `id` with rows, a chunk of a response, a frame or a tool's text. */
CAIRN_API void cairn_complete_bytes(cairn *instance, uint32_t id, const char *bytes, size_t length);

/* Runs until everything waits on the host. */
CAIRN_API void cairn_poll(cairn *instance);

#ifdef __cplusplus
}
#endif

#endif
