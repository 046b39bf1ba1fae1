#include "model/provider/responses_socket.h"

#include "model/provider/responses/responses.h"

enum {
    MOST_FAILURES = 3,
    LONGEST_LIFE_MS = 55 * 60 * 1000, /* The server allows 60 minutes. */
};

static void pass_on(struct responses_socket *link, const struct answer *answer)
{
    if (link->listener != NULL) {
        link->listener->answered(link->listener, answer);
    } else if (!responses_socket_is_open(link) || answer->kind == ANSWER_ERROR) {
        responses_socket_close(link);
    }
}

static void socket_answered(struct host_wait *wait, const struct answer *answer)
{
    pass_on(CONTAINER_OF(wait, struct responses_socket, socket), answer);
}

static void send_answered(struct host_wait *wait, const struct answer *answer)
{
    struct responses_socket *link = CONTAINER_OF(wait, struct responses_socket, sending);
    if (answer->kind != ANSWER_ERROR) return;
    /* The host may have declined the frame, and HTTP must not become a way around that. */
    link->failures = 0;
    pass_on(link, answer);
}

struct responses_socket *responses_socket_new(struct bridge *bridge)
{
    struct responses_socket *link = HEAP_NEW(&bridge->heap, struct responses_socket);
    *link = (struct responses_socket){
        .bridge = bridge,
        .socket = {.answered = socket_answered, .stream = true},
        .sending = {.answered = send_answered},
        .head = buffer_on_heap(&bridge->heap),
        .settings = buffer_on_heap(&bridge->heap),
        .response_id = buffer_on_heap(&bridge->heap),
    };
    return link;
}

void responses_socket_forget(struct responses_socket *link)
{
    link->response_id.len = 0;
}

void responses_socket_close(struct responses_socket *link)
{
    bridge_abandon(link->bridge, &link->sending);
    bridge_cancel(link->bridge, &link->socket);
    responses_socket_forget(link);
}

void responses_socket_poll(struct responses_socket *link)
{
    bool idle = responses_socket_is_open(link) && link->listener == NULL;
    if (idle && link->bridge->now - link->opened_at > LONGEST_LIFE_MS) responses_socket_close(link);
}

void responses_socket_free(struct responses_socket *link)
{
    if (link == NULL) return;
    responses_socket_close(link);
    buffer_free(&link->head);
    buffer_free(&link->settings);
    buffer_free(&link->response_id);
    heap_free(&link->bridge->heap, link);
}

bool responses_socket_is_usable(const struct responses_socket *link)
{
    return !link->refused && link->failures < MOST_FAILURES;
}

void responses_socket_open(struct responses_socket *link, const struct request *request)
{
    struct arena *scratch = &link->bridge->scratch;
    struct slice url = provider_url(scratch, request);
    if (slice_starts_with(url, "http")) url = JOIN(scratch, "ws", slice_from(url, 4));
    responses_socket_close(link);
    link->opened_at = link->bridge->now;
    bridge_dispatch(
        link->bridge, &link->socket,
        JOIN(scratch, "{\"op\":\"socket_open\",\"endpoint\":", quoted(url), ",\"headers\":[]}"),
        NO_SLICE);
}

/* RS1 */
static bool continues(const struct responses_socket *link, const struct request *request,
                      struct slice settings)
{
    return link->response_id.len > 0 && request->message_count >= link->known_messages &&
           slice_equals(settings, buffer_slice(&link->settings)) &&
           slice_hash(request->messages[link->known_messages - 1].stored) == link->reply_hash;
}

void responses_socket_send(struct responses_socket *link, const struct request *request)
{
    struct bridge *bridge = link->bridge;
    struct buffer frame = buffer_on_heap(&bridge->heap);
    PUT(&frame, "{\"type\":\"response.create\"");
    responses_put_settings(&frame, request);

    size_t first = 0;
    if (continues(link, request, buffer_slice(&frame))) {
        first = link->known_messages;
        PUT(&frame, ",\"previous_response_id\":\"", buffer_slice(&link->response_id), "\"");
    } else {
        link->settings.len = 0;
        PUT(&link->settings, buffer_slice(&frame));
    }
    responses_socket_forget(link);
    responses_put_input(&frame, request, first);
    PUT(&frame, "}");

    bridge_abandon(bridge, &link->sending);
    bridge_dispatch(
        bridge, &link->sending,
        JOIN(&bridge->scratch, "{\"op\":\"socket_send\",\"socket\":", link->socket.id, "}"),
        buffer_slice(&frame));
    buffer_free(&frame);
}

void responses_socket_remember(struct responses_socket *link, const struct request *request,
                               struct slice response_id, struct slice stored)
{
    responses_socket_forget(link);
    if (stored.len == 0) return; /* No message stands for it, so the next would pass for it. */
    PUT(&link->response_id, response_id);
    link->known_messages = request->message_count + 1;
    link->reply_hash = slice_hash(stored);
}
