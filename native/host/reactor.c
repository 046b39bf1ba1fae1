#include "host/reactor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/network.h"

enum { LOOP_DESCRIPTORS = 6 };

/* A standard stream that was left closed would become the next file that is opened, and libuv
 * aborts rather than close such a one. Read-only, it still fails to take output. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY);
    }
}

const char *reactor_open(struct reactor *reactor)
{
    *reactor = (struct reactor){.heap = native_heap()};
    fill_closed_streams();
    char byte;
    /* libuv aborts if it runs out of them while it sets its first loop up. */
    int status = check_descriptors(LOOP_DESCRIPTORS);
    if (status == 0) status = uv_random(NULL, NULL, &byte, 1, 0, NULL);
    if (status == 0) status = uv_loop_init(&reactor->loop);
    return status == 0 ? NULL : uv_strerror(status);
}

void reactor_init(struct reactor *reactor)
{
    const char *error = reactor_open(reactor);
    if (error != NULL) heap_panic(&reactor->heap, error);
}

static void require_uv(struct reactor *reactor, int status)
{
    if (status < 0) heap_panic(&reactor->heap, uv_strerror(status));
}

void reactor_step(struct reactor *reactor)
{
    uv_run(&reactor->loop, UV_RUN_ONCE);
}

void reactor_close(struct reactor *reactor)
{
    while (reactor->resources != NULL) reactor->resources->release(reactor->resources);
    network_close(reactor);
    uv_run(&reactor->loop, UV_RUN_NOWAIT);
    uv_loop_close(&reactor->loop);
    heap_free_all(&reactor->heap);
    free(reactor->reserve);
}

void reactor_keep(struct reactor *reactor, struct resource *resource)
{
    resource->next = reactor->resources;
    resource->link = &reactor->resources;
    if (resource->next != NULL) resource->next->link = &resource->next;
    reactor->resources = resource;
}

void reactor_forget(struct resource *resource)
{
    *resource->link = resource->next;
    if (resource->next != NULL) resource->next->link = resource->link;
}

uv_timer_t *reactor_timer(struct reactor *reactor, void *data)
{
    uv_timer_t *timer = HEAP_NEW(&reactor->heap, uv_timer_t);
    require_uv(reactor, uv_timer_init(&reactor->loop, timer));
    timer->data = data;
    return timer;
}

uv_poll_t *reactor_poll(struct reactor *reactor, int fd, void *data)
{
    uv_poll_t *poll = HEAP_NEW(&reactor->heap, uv_poll_t);
    require_uv(reactor, uv_poll_init(&reactor->loop, poll, fd));
    poll->data = data;
    return poll;
}

uv_signal_t *reactor_signal(struct reactor *reactor, void *data)
{
    uv_signal_t *signal = HEAP_NEW(&reactor->heap, uv_signal_t);
    require_uv(reactor, uv_signal_init(&reactor->loop, signal));
    signal->data = data;
    return signal;
}

uv_async_t *reactor_async(struct reactor *reactor, uv_async_cb woken, void *data)
{
    uv_async_t *async = HEAP_NEW(&reactor->heap, uv_async_t);
    require_uv(reactor, uv_async_init(&reactor->loop, async, woken));
    async->data = data;
    return async;
}

static void free_handle(uv_handle_t *handle)
{
    heap_free(&CONTAINER_OF(handle->loop, struct reactor, loop)->heap, handle);
}

void reactor_discard(void *handle)
{
    if (handle != NULL) uv_close(handle, free_handle);
}

void timer_start(uv_timer_t *timer, uv_timer_cb fired, uint64_t milliseconds)
{
    uv_update_time(timer->loop);
    uv_timer_start(timer, fired, milliseconds, 0);
}
