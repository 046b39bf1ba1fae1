/* reactor.h: the event loop and the memory that the native code shares. One thread uses it. */
#ifndef CAIRN_HOST_REACTOR_H
#define CAIRN_HOST_REACTOR_H

#include <uv.h>

#include "base/json.h"
#include "host/system.h"

/* Something that may outlive whoever started it, such as a socket that is saying goodbye. */
struct resource {
    /* Frees it at once, and calls reactor_forget. */
    void (*release)(struct resource *resource);
    struct resource *next;
    struct resource **link;
};

struct reactor {
    uv_loop_t loop;
    struct heap heap;
    struct resource *resources;
    struct network *network; /* Made when it is first needed. */
    struct reserve *reserve; /* These two: see exhaustion.h. */
    const char *failure;
    bool stops_at_shortage; /* A transfer that lacks descriptors or memory sets `failure`. */
};

/* Returns why it cannot, or NULL. Then there is nothing to close. */
const char *reactor_open(struct reactor *reactor);

/* The same for the program, which it ends instead. */
void reactor_init(struct reactor *reactor);

/* Waits until something happens, and runs its callbacks. */
void reactor_step(struct reactor *reactor);

/* Releases every resource that is left, and then the heap. Close other handles first. */
void reactor_close(struct reactor *reactor);

void reactor_keep(struct reactor *reactor, struct resource *resource);
void reactor_forget(struct resource *resource);

/* These handles own their memory, so `data` can be freed right after reactor_discard. */
uv_timer_t *reactor_timer(struct reactor *reactor, void *data);
uv_poll_t *reactor_poll(struct reactor *reactor, int fd, void *data);
uv_signal_t *reactor_signal(struct reactor *reactor, void *data);
uv_async_t *reactor_async(struct reactor *reactor, uv_async_cb woken, void *data);

/* Stops and frees one of those handles, or any other from the reactor's heap. Takes NULL. */
void reactor_discard(void *handle);

/* Fires once, `milliseconds` from now, however long the current callback has taken. */
void timer_start(uv_timer_t *timer, uv_timer_cb fired, uint64_t milliseconds);

#endif
