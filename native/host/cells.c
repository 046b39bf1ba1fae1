#include "host/cells.h"

#include "host/exhaustion.h"
#include "sandbox/local_executor.h"

struct cells {
    struct resource resource;
    struct host *host;
    struct local_executor *executor;
    uv_async_t *wake;
};

struct cells_job {
    struct job job;
    struct cells *cells;
};

static void abort_job(struct job *job)
{
    struct cells_job *held = CONTAINER_OF(job, struct cells_job, job);
    local_executor_cancel(held->cells->executor, job->id);
    heap_free(&job->host->reactor->heap, held);
}

static void answer(void *context, uint32_t id, struct slice json)
{
    struct host *host = ((struct cells *)context)->host;
    struct job *job = host_find_job(host, id);
    host_release(job);
    heap_free(&host->reactor->heap, CONTAINER_OF(job, struct cells_job, job));
    host_complete(host, id, json);
}

static void start(void *context, struct host *host, uint32_t id, yyjson_val *request)
{
    struct cells *cells = context;
    if (id != 0) {
        struct cells_job *held = HEAP_NEW(&host->reactor->heap, struct cells_job);
        *held = (struct cells_job){{abort_job}, cells};
        host_hold(host, &held->job, id);
    }
    local_executor_request(cells->executor, id, request);
}

static void release_session(void *context, struct host *host, uint32_t id, yyjson_val *request)
{
    (void)host;
    (void)id;
    local_executor_release(((struct cells *)context)->executor, json_get_string(request, "scope"));
}

static void wake(void *context)
{
    uv_async_send(((struct cells *)context)->wake);
}

static void deliver(void *context)
{
    local_executor_deliver(((struct cells *)context)->executor);
}

static void woken(uv_async_t *handle)
{
    struct cells *cells = handle->data;
    struct reactor *reactor = cells->host->reactor;
    if (reactor->failure == NULL) reactor_try(reactor, deliver, cells);
}

static void close_cells(struct resource *resource)
{
    struct cells *cells = CONTAINER_OF(resource, struct cells, resource);
    reactor_forget(resource);
    local_executor_close(cells->executor);
    reactor_discard(cells->wake);
}

void cells_serve(struct host *host)
{
    struct reactor *reactor = host->reactor;
    struct cells *cells = HEAP_NEW(&reactor->heap, struct cells);
    *cells = (struct cells){{close_cells}, host, .wake = reactor_async(reactor, woken, cells)};
    reactor_keep(reactor, &cells->resource);
    cells->executor =
        local_executor_open(&reactor->heap, (struct local_executor_hooks){wake, answer, cells});
    host->remote = (struct handler){start, cells};
    host->released = (struct handler){release_session, cells};
}
