/* worker.h: sandbox.wasm, as wasm2c translated it, on a pool of threads. It needs no event loop.
 *
 * W1. A worker has its own instances, the two that H3 of sandbox/hand/hand.h calls for. It does its
 *     tasks in order, on whichever thread is free. Threads start when there is work for them.
 * W2. One thread at a time calls these functions, and none of them waits for a task.
 * W3. A process may have any number of pools.
 * W4. A cell's time is real time, so usually no more tasks run than there are cores, or four. When
 *     all of those have run for 100 ms, one more may start, up to four times as many. */
#ifndef CAIRN_SANDBOX_WORKER_H
#define CAIRN_SANDBOX_WORKER_H

#include "../../sandbox/hand/messages.h"
#include "base/slice.h"

enum task_kind {
    TASK_GREET,      /* A link, and the members of the catalog. */
    TASK_RECEIVE,    /* A link, and a frame. */
    TASK_SUCCEED,    /* A ticket, and the tool's value. */
    TASK_FAIL,       /* A ticket, and the tool's error as a JSON string. */
    TASK_DOUBT,      /* A ticket, and why the outcome is unknown, likewise. */
    TASK_DROP_CELLS, /* No link is left to want them. */
};

/* Called from worker_pool_deliver. Either may stop the worker. */
struct worker_listener {
    /* `bytes` last for the call. */
    void (*message)(struct worker_listener *listener, enum hand_message_kind kind, uint32_t target,
                    struct slice bytes);
    /* It lacked memory or a thread, has lost a task or a message, and does no more. */
    void (*failed)(struct worker_listener *listener, const char *cause);
};

/* `wake` is called, on any thread, when worker_pool_deliver has work. It must not block or call the
 * pool. NULL if memory ran out. */
struct worker_pool *worker_pool_open(void (*wake)(void *context), void *context);

void worker_pool_deliver(struct worker_pool *pool);

/* Stops the workers that are left. No `wake` follows. Takes NULL. */
void worker_pool_close(struct worker_pool *pool);

/* NULL if memory ran out. */
struct worker *worker_start(struct worker_pool *pool, struct worker_listener *listener);

void worker_post(struct worker *worker, enum task_kind kind, uint32_t target, struct slice bytes);

/* Interrupts a cell that is computing. No message follows. Takes NULL. */
void worker_stop(struct worker *worker);

#endif
