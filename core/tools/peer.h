/* peer.h: the link to one executor or hand, as the four `remote_*` requests.
 *
 *   DOWN --remote_catalog--> GREETING --> UP --closed, or a send fails--> DOWN
 *
 * PE1. Each time a peer comes UP it has a new epoch. Nothing sent in one is assumed in another.
 * PE2. One send is out at a time. Frames queued meanwhile form the next batch.
 * PE3. Only the standing executor comes UP again. A hand does so as a new peer, through `attach`.
 */
#ifndef CAIRN_TOOLS_PEER_H
#define CAIRN_TOOLS_PEER_H

#include "bridge/bridge.h"
#include "tools/catalog.h"

enum peer_phase { PEER_DOWN, PEER_GREETING, PEER_UP };

/* What it means for a frame if the host refuses its batch. */
enum frame_weight {
    FRAME_TIDIES,    /* Nothing. */
    FRAME_BEGINS,    /* Its work was not dispatched. */
    FRAME_CONTINUES, /* Its work can go on only in a new epoch. */
};

struct peer;

struct peer_listener {
    /* False if the frame is none that a peer may send. */
    bool (*received)(struct peer *peer, yyjson_val *frame);
    void (*refused)(struct peer *peer, uint64_t batch, struct slice reason);
};

struct peer {
    struct peer *next;
    struct bridge *bridge;
    struct code *code;
    const struct peer_listener *listener;
    struct arena arena;
    struct slice hand;       /* Empty for the standing executor. */
    struct slice connection; /* JSON. */
    uint32_t command;        /* The `attach` that waits for its catalog, or 0. */

    enum peer_phase phase;
    uint64_t epoch;
    struct catalog catalog;
    uint64_t timeout_ms;
    struct buffer failure; /* Why the last greeting failed, or empty. */
    bool unconfigured;     /* The host has no such remote, and never will. */

    struct host_wait reading; /* For the catalog, and then for frames. */
    struct host_wait sending;
    struct buffer queued; /* The frames of `batch`, as JSON strings. */
    uint64_t batch;
    uint64_t sent_batch;
    enum frame_weight queued_weight;
    enum frame_weight sent_weight;
};

/* Fills in what a DOWN peer needs beyond its `code` and `listener`. `connection` is JSON. */
struct peer *peer_new(struct bridge *bridge, struct slice hand, struct slice connection);
void peer_free(struct peer *peer);

/* Asks a DOWN peer for its catalog. */
void peer_greet(struct peer *peer);

/* Queues a frame for an UP peer. False if it is too large. */
bool peer_send(struct peer *peer, struct slice frame, enum frame_weight weight);

/* Sends what is queued and listens for more. Call it after each step. */
void peer_flush(struct peer *peer);

#endif
