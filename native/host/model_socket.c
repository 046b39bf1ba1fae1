#include "host/model.h"
#include "host/websocket/websocket.h"

enum { FRAME_BYTES = 64 << 20 };

struct model_socket {
    struct job job;
    const struct service *service;
    struct websocket *link;
};

static void finish(struct model_socket *socket, struct slice error)
{
    model_answer_end(&socket->job, error);
    heap_free(&socket->job.host->reactor->heap, socket);
}

static void opened(void *context, struct slice head)
{
    struct model_socket *socket = context;
    model_answer_head(&socket->job, socket->service, head);
}

static void received(void *socket, struct slice frame)
{
    struct job *job = &((struct model_socket *)socket)->job;
    host_answer_bytes(job->host, job->id, frame);
}

static void refused(void *socket, struct slice head, struct slice body)
{
    opened(socket, head);
    if (body.len > 0) received(socket, body);
    finish(socket, NO_SLICE);
}

static void closed(void *socket, unsigned code, struct slice reason)
{
    finish(socket, code == 0 ? reason : NO_SLICE);
}

static void abort_socket(struct job *job)
{
    struct model_socket *socket = CONTAINER_OF(job, struct model_socket, job);
    websocket_close(socket->link, WEBSOCKET_NORMAL, NO_SLICE);
    heap_free(&job->host->reactor->heap, socket);
}

void model_socket_open(struct host *host, uint32_t id, yyjson_val *request)
{
    static const struct websocket_events events = {opened, refused, received, closed};
    struct model_socket *socket = HEAP_NEW(&host->reactor->heap, struct model_socket);
    socket->job.abort = abort_socket;
    socket->service = host_service(host, request);
    socket->link =
        websocket_dial(host->reactor, service_url(socket->service, &host->scratch, request),
                       service_headers(socket->service, &host->scratch, request),
                       (struct websocket_options){&events, socket, FRAME_BYTES});
    host_hold(host, &socket->job, id);
}

void model_socket_send(struct host *host, uint32_t id, struct job *job, struct slice frame)
{
    if (job != NULL && websocket_send(CONTAINER_OF(job, struct model_socket, job)->link, frame)) {
        host_answer(host, id, slice_of("null"));
    } else {
        host_refuse(host, id, slice_of("the socket is closed"));
    }
}
