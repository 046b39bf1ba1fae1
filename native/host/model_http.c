#include "host/head.h"
#include "host/model.h"
#include "host/network.h"
#include "host/system.h"

/* The core lets go of a response on seeing its last event. Closing that one at once would lose a
 * connection that the next request can use. */
enum { LINGER_MS = 100 };

struct response {
    struct job job;
    struct resource resource;
    struct transfer transfer;
    const struct service *service;
    struct curl_slist *headers;
    struct buffer head;
    unsigned status;    /* 0 until the head is whole. */
    uv_timer_t *linger; /* Set once the core has let go. */
};

void model_answer_head(struct job *job, const struct service *service, struct slice head)
{
    struct buffer json = buffer_in(&job->host->scratch);
    PUT(&json, "{");
    head_put_json(&json, head);
    PUT(&json, ",\"secrets\":");
    service_put_secrets(&json, service);
    PUT(&json, "}");
    host_answer(job->host, job->id, buffer_slice(&json));
}

void model_answer_end(struct job *job, struct slice error)
{
    struct host *host = job->host;
    const char *kind = network_is_shortage(error) ? ",\"kind\":\"shortage\"" : "";
    host_release(job);
    host_complete(host, job->id,
                  error.len == 0
                      ? slice_of("{\"ok\":null}")
                      : JOIN(&host->scratch, "{\"error\":{\"detail\":", quoted(error), kind, "}}"));
}

static void release(struct resource *resource)
{
    struct response *response = CONTAINER_OF(resource, struct response, resource);
    reactor_forget(resource);
    reactor_discard(response->linger);
    transfer_close(&response->transfer);
    curl_slist_free_all(response->headers);
    buffer_free(&response->head);
    heap_free(&response->transfer.reactor->heap, response);
}

static void lingered(uv_timer_t *timer)
{
    release(timer->data);
}

static void abort_response(struct job *job)
{
    struct response *response = CONTAINER_OF(job, struct response, job);
    if (response->status == 0) {
        release(&response->resource);
        return;
    }
    response->linger = reactor_timer(response->transfer.reactor, &response->resource);
    timer_start(response->linger, lingered, LINGER_MS);
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    struct response *response = context;
    struct slice line = {bytes, size * count};
    if (response->status != 0) return line.len; /* A trailer. */
    PUT(&response->head, line);
    if (trim_space(line).len > 0) return line.len;

    unsigned status = head_status(buffer_slice(&response->head));
    if (status >= 200) {
        response->status = status;
        model_answer_head(&response->job, response->service, buffer_slice(&response->head));
    }
    buffer_clear(&response->head);
    return line.len;
}

static size_t take_chunk(char *bytes, size_t size, size_t count, void *context)
{
    struct response *response = context;
    struct slice chunk = {bytes, size * count};
    if (response->linger != NULL) return CURL_WRITEFUNC_ERROR;
    host_answer_bytes(response->job.host, response->job.id, chunk);
    return chunk.len;
}

static void ended(struct transfer *transfer, const char *error)
{
    struct response *response = CONTAINER_OF(transfer, struct response, transfer);
    if (response->linger == NULL)
        model_answer_end(&response->job, error != NULL ? slice_of(error) : NO_SLICE);
    release(&response->resource);
}

struct curl_slist *model_prepare(struct transfer *transfer, struct host *host, yyjson_val *request)
{
    const struct service *service = host_service(host, request);
    transfer_init(transfer, host->reactor, service_url(service, &host->scratch, request));
    struct slice lines = service_headers(service, &host->scratch, request);
    /* libcurl would otherwise ask before it sends a large body, and wait for the answer. */
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");
    while (list != NULL && lines.len > 0) {
        struct slice line = trim_space(slice_split(&lines, '\n'));
        if (curl_slist_append(list, c_string(&host->scratch, line)) == NULL)
            transfer_require(transfer, CURLE_OUT_OF_MEMORY);
    }
    if (list == NULL) transfer_require(transfer, CURLE_OUT_OF_MEMORY);
    curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, list);
    return list;
}

void model_request(struct host *host, uint32_t id, yyjson_val *request, struct slice body)
{
    struct reactor *reactor = host->reactor;
    struct response *response = HEAP_NEW(&reactor->heap, struct response);
    response->job.abort = abort_response;
    response->resource.release = release;
    response->transfer.done = ended;
    response->service = host_service(host, request);
    response->head = buffer_on_heap(&reactor->heap);
    response->headers = model_prepare(&response->transfer, host, request);

    CURL *easy = response->transfer.easy;
    if (body.len > 0) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.len);
        transfer_require(&response->transfer,
                         curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, body.ptr));
    }
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, response);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_chunk);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, response);
    reactor_keep(reactor, &response->resource);
    host_hold(host, &response->job, id);
    transfer_start(&response->transfer);
}
