/* responses_socket.h: a conversation's Responses WebSocket, and what the server remembers on it.
 *
 * RS1. A frame leaves out only what the server is known to have: the last request on this socket
 *     and its reply, under the same settings. The stored history is always whole. */
#ifndef CAIRN_MODEL_PROVIDER_RESPONSES_SOCKET_H
#define CAIRN_MODEL_PROVIDER_RESPONSES_SOCKET_H

#include "model/provider/exchange.h"

struct responses_socket {
    struct bridge *bridge;
    struct host_wait receiving; /* For all that the socket says. */
    struct host_wait sending;
    struct host_wait *listener; /* Gets the socket's answers, and a failure to send, as its own. */
    uint64_t opened_at;
    unsigned failures; /* Requests in a row that the socket did not carry to their end. */
    bool refused;      /* The server has no socket. */

    struct buffer account;     /* As responses_socket_bind last gave it. */
    struct buffer head;        /* Of the latest response or upgrade, as JSON. */
    struct buffer settings;    /* Of the last frame. */
    struct buffer response_id; /* Escaped. Empty if there is nothing to continue. */
    size_t known_messages;     /* The last of them is the reply. */
    uint64_t reply_hash;
};

/* False once requests have fallen back to HTTP. */
bool responses_socket_is_usable(const struct responses_socket *socket);

static inline bool responses_socket_is_open(const struct responses_socket *socket)
{
    return socket->receiving.id != 0;
}

void responses_socket_open(struct responses_socket *socket, const struct request *request);
void responses_socket_send(struct responses_socket *socket, const struct request *request);

/* The server holds `request`, and after it `stored`, under `response_id`. */
void responses_socket_remember(struct responses_socket *socket, const struct request *request,
                               struct slice response_id, struct slice stored);

void responses_socket_close(struct responses_socket *socket);

#endif
