/* exhaustion.h: how a reactor inside someone else's program outlives a failed allocation.
 *
 * X1. A small allocation that fails is served from a reserve, so that no callback of libuv or
 *     libcurl is left half done. It sets the reactor's `failure`.
 * X2. One that the reserve cannot hold, like any panic, sets `failure` and returns from the
 *     innermost reactor_try. So whatever copies a prompt, a result or a file runs inside one, with
 *     no frame of another library in between.
 * X3. Once `failure` is set no new work starts, and the owner closes everything as usual. */
#ifndef CAIRN_HOST_EXHAUSTION_H
#define CAIRN_HOST_EXHAUSTION_H

#include "host/reactor.h"

#define OUT_OF_MEMORY "out of memory"

/* Call before the reactor's heap is used. Without it a panic ends the process. False if there is
 * no memory. */
bool reactor_add_reserve(struct reactor *reactor);

/* False if `work` panicked. */
bool reactor_try(struct reactor *reactor, void (*work)(void *context), void *context);

/* Sets `failure` to a constant string, or ends the process if there is no reserve. */
void reactor_fail(struct reactor *reactor, const char *cause);

#endif
