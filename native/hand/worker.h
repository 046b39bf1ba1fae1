/* worker.h: sandbox.wasm, as wasm2c translated it, on a thread of its own.
 *
 * That runtime's trap state is global, so a process has at most one worker. It holds the two
 * instances that H3 of sandbox/hand/hand.h calls for. Tasks are done in order. */
#ifndef CAIRN_HAND_WORKER_H
#define CAIRN_HAND_WORKER_H

#include "../../sandbox/hand/messages.h"
#include "host/reactor.h"

enum task_kind {
    TASK_GREET,      /* A link, and the members of the catalog. */
    TASK_RECEIVE,    /* A link, and a frame. */
    TASK_SUCCEED,    /* A ticket, and the tool's value. */
    TASK_FAIL,       /* A ticket, and the tool's error as a JSON string. */
    TASK_DROP_CELLS, /* No link is left to want them. */
};

struct worker_listener {
    /* Called from the reactor. `bytes` last for the call. */
    void (*message)(struct worker_listener *listener, enum hand_message_kind kind, uint32_t target,
                    struct slice bytes);
};

struct worker *worker_start(struct reactor *reactor, struct worker_listener *listener);
void worker_post(struct worker *worker, enum task_kind kind, uint32_t target, struct slice bytes);

/* Returns at once, even if a cell is computing. No message follows. */
void worker_stop(struct worker *worker);

#endif
