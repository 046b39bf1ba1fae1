/* local_executor.h: Code Mode's standing executor in this process, for any number of sessions.
 *
 * It answers the `remote_*` requests of docs/bridge.md. Each session's cells have an instance of
 * the sandbox to themselves while they run. It needs no event loop, and no call waits for a cell.
 * One thread at a time calls it. After its heap has panicked, it can only be closed. */
#ifndef CAIRN_SANDBOX_LOCAL_EXECUTOR_H
#define CAIRN_SANDBOX_LOCAL_EXECUTOR_H

#include "base/json.h"

/* Neither may call the executor. */
struct local_executor_hooks {
    /* Called on any thread, when local_executor_deliver has work. It must not block. */
    void (*wake)(void *context);
    /* A whole `{"ok": ...}` or `{"error": ...}`, which lasts for the call. */
    void (*answer)(void *context, uint32_t id, struct slice json);
    void *context;
};

struct local_executor *local_executor_open(struct heap *heap, struct local_executor_hooks hooks);

/* The answer comes at once, or from a later call. */
void local_executor_request(struct local_executor *executor, uint32_t id, yyjson_val *request);

/* That request gets no answer. It may be unknown. */
void local_executor_cancel(struct local_executor *executor, uint32_t id);

/* Ends the session's cells, for a `session` request with the state `released`. */
void local_executor_release(struct local_executor *executor, struct slice scope);

void local_executor_deliver(struct local_executor *executor);

/* No hook is called during it or after it. Takes NULL. */
void local_executor_close(struct local_executor *executor);

#endif
