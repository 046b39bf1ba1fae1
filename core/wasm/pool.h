/* pool.h: the module's allocator: malloc, behind lists of freed blocks of a few sizes.
 *
 * A step frees what the next one allocates, so it rarely reaches malloc. That is faster, and spares
 * each process the optimising compile of malloc, which costs as much as a dozen turns. */
#ifndef CAIRN_WASM_POOL_H
#define CAIRN_WASM_POOL_H

#include <stddef.h>

/* As `reallocate` of cairn_host. */
void *pool_reallocate(void *context, void *pointer, size_t size);

#endif
