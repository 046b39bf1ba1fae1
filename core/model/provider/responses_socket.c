#include "model/provider/responses_socket.h"

#include "model/provider/responses/responses.h"

enum {
    MOST_FAILURES = 3,
    LONGEST_LIFE_MS = 55 * 60 * 1000, /* The server allows 60 minutes. */
};

static void pass_on(struct responses_socket *socket, const struct answer *answer)
{
    if (socket->listener != NULL) {
        socket->listener->answered(socket->listener, answer);
    } else if (!responses_socket_is_open(socket) || answer->kind == ANSWER_ERROR) {
        responses_socket_close(socket);
    }
}

static void socket_answered(struct host_wait *wait, const struct answer *answer)
{
    pass_on(CONTAINER_OF(wait, struct responses_socket, receiving), answer);
}

static void send_answered(struct host_wait *wait, const struct answer *answer)
{
    struct responses_socket *socket = CONTAINER_OF(wait, struct responses_socket, sending);
    if (answer->kind != ANSWER_ERROR) return;
    /* The host may have declined the frame, and HTTP must not become a way around that. */
    socket->failures = 0;
    pass_on(socket, answer);
}

struct responses_socket *responses_socket_new(struct bridge *bridge)
{
    struct responses_socket *socket = HEAP_NEW(&bridge->heap, struct responses_socket);
    *socket = (struct responses_socket){
        .bridge = bridge,
        .receiving = {.answered = socket_answered, .stream = true},
        .sending = {.answered = send_answered},
        .head = buffer_on_heap(&bridge->heap),
        .account = buffer_on_heap(&bridge->heap),
        .settings = buffer_on_heap(&bridge->heap),
        .response_id = buffer_on_heap(&bridge->heap),
    };
    return socket;
}

void responses_socket_forget(struct responses_socket *socket)
{
    socket->response_id.len = 0;
}

void responses_socket_close(struct responses_socket *socket)
{
    bridge_abandon(socket->bridge, &socket->sending);
    bridge_cancel(socket->bridge, &socket->receiving);
    responses_socket_forget(socket);
}

void responses_socket_bind(struct responses_socket *socket, struct slice account)
{
    if (slice_equals(account, buffer_slice(&socket->account))) return;
    responses_socket_close(socket);
    socket->account.len = 0;
    PUT(&socket->account, account);
}

void responses_socket_poll(struct responses_socket *socket)
{
    bool idle = responses_socket_is_open(socket) && socket->listener == NULL;
    if (idle && socket->bridge->now - socket->opened_at > LONGEST_LIFE_MS)
        responses_socket_close(socket);
}

void responses_socket_free(struct responses_socket *socket)
{
    if (socket == NULL) return;
    responses_socket_close(socket);
    buffer_free(&socket->head);
    buffer_free(&socket->settings);
    buffer_free(&socket->account);
    buffer_free(&socket->response_id);
    heap_free(&socket->bridge->heap, socket);
}

bool responses_socket_is_usable(const struct responses_socket *socket)
{
    return !socket->refused && socket->failures < MOST_FAILURES;
}

void responses_socket_open(struct responses_socket *socket, const struct request *request)
{
    struct arena *scratch = &socket->bridge->scratch;
    struct slice url = provider_url(scratch, request);
    if (slice_starts_with(url, "http")) url = JOIN(scratch, "ws", slice_from(url, 4));
    responses_socket_close(socket);
    socket->opened_at = socket->bridge->now;
    bridge_dispatch(socket->bridge, &socket->receiving,
                    JOIN(scratch, "{\"op\":\"socket_open\",\"endpoint\":", quoted(url),
                         ",\"headers\":[]", request->turn, "}"),
                    NO_SLICE);
}

/* RS1 */
static bool continues(const struct responses_socket *socket, const struct request *request,
                      struct slice settings)
{
    return socket->response_id.len > 0 && request->message_count >= socket->known_messages &&
           slice_equals(settings, buffer_slice(&socket->settings)) &&
           slice_hash(request->messages[socket->known_messages - 1].stored) == socket->reply_hash;
}

void responses_socket_send(struct responses_socket *socket, const struct request *request)
{
    struct bridge *bridge = socket->bridge;
    struct buffer frame = buffer_on_heap(&bridge->heap);
    PUT(&frame, "{\"type\":\"response.create\"");
    responses_put_settings(&frame, request);

    size_t first = 0;
    if (continues(socket, request, buffer_slice(&frame))) {
        first = socket->known_messages;
        PUT(&frame, ",\"previous_response_id\":\"", buffer_slice(&socket->response_id), "\"");
    } else {
        socket->settings.len = 0;
        PUT(&socket->settings, buffer_slice(&frame));
    }
    responses_socket_forget(socket);
    responses_put_input(&frame, request, first);
    PUT(&frame, "}");

    bridge_abandon(bridge, &socket->sending);
    bridge_dispatch(
        bridge, &socket->sending,
        JOIN(&bridge->scratch, "{\"op\":\"socket_send\",\"socket\":", socket->receiving.id, "}"),
        buffer_slice(&frame));
    buffer_free(&frame);
}

void responses_socket_remember(struct responses_socket *socket, const struct request *request,
                               struct slice response_id, struct slice stored)
{
    responses_socket_forget(socket);
    if (stored.len == 0) return; /* No message stands for it, so the next would pass for it. */
    PUT(&socket->response_id, response_id);
    socket->known_messages = request->message_count + 1;
    socket->reply_hash = slice_hash(stored);
}
