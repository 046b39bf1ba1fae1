/* websocket.h: text messages over a WebSocket, as its client or its server.
 *
 * S1. Events come from the loop, never from inside one of these calls, and may make any of them.
 * S2. The owner lets go of a socket once: by websocket_close, or by receiving `closed` or
 *     `refused`. No event follows, and the pointer is no longer valid. */
#ifndef CAIRN_HOST_WEBSOCKET_H
#define CAIRN_HOST_WEBSOCKET_H

#include "host/reactor.h"

struct websocket;
struct websocket_server;

enum { WEBSOCKET_NORMAL = 1000, WEBSOCKET_GOING_AWAY = 1001, WEBSOCKET_PROTOCOL_ERROR = 1002 };

/* `head` is the peer's side of the handshake, to be read with host/head.h. */
struct websocket_events {
    void (*opened)(void *context, struct slice head);
    /* For a client: the server answered with a status other than 101. */
    void (*refused)(void *context, struct slice head, struct slice body);
    void (*message)(void *context, struct slice text);
    /* `code` is the peer's, or 0 if the link broke or never opened. */
    void (*closed)(void *context, unsigned code, struct slice reason);
};

struct websocket_options {
    const struct websocket_events *events;
    void *context;
    size_t max_message_bytes;
    /* If not 0, a peer that is silent this long is pinged, and after as long again dropped. */
    uint64_t ping_ms;
    const char *protocol; /* For a server: the subprotocol that it chooses, if any. */
};

/* `url` begins with ws, wss, http or https. `headers` is whole lines, each ending in CRLF. */
struct websocket *websocket_dial(struct reactor *reactor, const char *url, struct slice headers,
                                 struct websocket_options options);

/* Copies and queues `text`. False if the socket is not open. */
bool websocket_send(struct websocket *socket, struct slice text);

/* Sends what is queued and then the code, for as long as the reactor runs, up to a second. */
void websocket_close(struct websocket *socket, unsigned code, struct slice reason);

/* Decides on a well-formed upgrade request. To accept it, fills `options` and returns 101; then
 * `opened` follows. Any other status refuses it. */
typedef unsigned websocket_admit(void *context, struct websocket *socket, struct slice head,
                                 struct websocket_options *options);

/* Serves plain ws on a numeric `address`, and stores the port it got in `*port`, which may be 0.
 * Returns NULL and sets errno on failure. The server lasts as long as the reactor. */
struct websocket_server *websocket_listen(struct reactor *reactor, const char *address,
                                          unsigned *port, websocket_admit *admit, void *context);

#endif
