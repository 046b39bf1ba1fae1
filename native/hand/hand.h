/* hand.h: the far end of the frames in C: cells on the worker, and tools in a workspace.
 * It knows no socket. A call goes on when its link closes. */
#ifndef CAIRN_HAND_HAND_H
#define CAIRN_HAND_HAND_H

#include "mcp/catalog.h"
#include "sandbox/worker.h"
#include "tools/workspace.h"

enum { HAND_FRAME_BYTES = 64 << 20 };

/* The way back to one runtime. It belongs to the caller, who sets the two functions. */
struct hand_link {
    void (*send)(struct hand_link *link, struct slice frame);
    /* The runtime broke the protocol. This must lead to hand_unlink. */
    void (*reject)(struct hand_link *link, struct slice reason);
    uint32_t id;
    struct hand_link *next;
};

struct hand {
    const struct mcp_catalog *servers; /* Optional, and set by the owner after hand_open. */

    struct reactor *reactor;
    struct workspace *workspace;
    struct arena arena;
    struct slice catalog;
    yyjson_val *tools;
    uv_async_t *wake;
    struct worker_pool *pool;
    struct worker *worker;
    struct worker_listener listener;
    struct hand_link *links;
    uint32_t last_link;
    struct hand_call *calls;
};

/* `name` may be empty. `tools` is a JSON array of those that it offers from `workspace`, which may
 * be NULL if there are none. */
void hand_open(struct hand *hand, struct reactor *reactor, struct slice name,
               struct workspace *workspace, struct slice tools);

/* Aborts its calls. */
void hand_close(struct hand *hand);

/* The catalog is the first frame that the link is sent. Its `instructions` may be empty. */
void hand_link(struct hand *hand, struct hand_link *link, struct slice instructions);
void hand_unlink(struct hand *hand, struct hand_link *link);
void hand_receive(struct hand *hand, struct hand_link *link, struct slice frame);

#endif
