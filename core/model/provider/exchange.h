/* exchange.h: one model request, from its first byte out to a struct reply.
 *
 * It picks the transport, enforces `first_byte_ms`, `stall_ms` and `reply_bytes`, and decodes the
 * stream as it arrives. It journals nothing and leaves retries to the turn. */
#ifndef CAIRN_MODEL_PROVIDER_EXCHANGE_H
#define CAIRN_MODEL_PROVIDER_EXCHANGE_H

#include "bridge/bridge.h"
#include "model/provider/provider.h"

/* What outlasts an exchange: a conversation's socket and what the server remembers on it. */
struct responses_socket;

struct responses_socket *responses_socket_new(struct bridge *bridge);

/* The next request does not continue the last one and its reply, so it must be sent whole. */
void responses_socket_forget(struct responses_socket *socket);

/* `account` is all that the host's choice of a key depends on. A socket that was opened for another
 * is closed. */
void responses_socket_bind(struct responses_socket *socket, struct slice account);

/* Retires an idle socket that is near the end of its life. Call on each poll of a driven turn. */
void responses_socket_poll(struct responses_socket *socket);

/* Closes what is open. Free its exchange first. */
void responses_socket_free(struct responses_socket *socket);

struct exchange;

/* Sends `request`. What it points to stays unchanged until the exchange is freed. A socket has one
 * exchange at a time. */
struct exchange *exchange_start(struct responses_socket *socket, const struct request *request);

/* Checks the deadlines. Returns the reply once there is one; it lasts until exchange_free. */
const struct reply *exchange_poll(struct exchange *exchange);

/* A poll is already set for when the text will next be looked at, so chunks that only add to it
 * need none. Holds until exchange_poll. */
void exchange_mute(struct exchange *exchange);

/* All the answer text and readable reasoning so far, escaped. They only grow, by whole characters,
 * and the slices last until the host next calls in. */
struct slice exchange_text(const struct exchange *exchange);
struct slice exchange_reasoning(const struct exchange *exchange);

/* Aborts the request, if it is still going, and returns what is worth keeping of it: signed
 * thinking and the text so far, with no calls. May be called more than once. */
const struct reply *exchange_abort(struct exchange *exchange);

/* Aborts the request if it is still going. Takes NULL. */
void exchange_free(struct exchange *exchange);

#endif
