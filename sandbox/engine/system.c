/* What libc expects of a system, supplied here so that the module imports none of it. */
#include <stdint.h>
#include <unistd.h>

#include "engine.h"

enum { PAGE_BYTES = 65536, WASI_BAD_DESCRIPTOR = 8 };

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker and libc choose these names. */
extern uint8_t __heap_base;
extern uint8_t __global_base;

/* printf is linked but has nowhere to write. */
#define REFUSE(name, ...)                                          \
    int32_t __imported_wasi_snapshot_preview1_##name(__VA_ARGS__); \
    int32_t __imported_wasi_snapshot_preview1_##name(__VA_ARGS__)  \
    {                                                              \
        return WASI_BAD_DESCRIPTOR;                                \
    }
#define IGNORED __attribute__((unused))

REFUSE(fd_write, IGNORED int32_t fd, IGNORED int32_t parts, IGNORED int32_t count,
       IGNORED int32_t written)
REFUSE(fd_seek, IGNORED int32_t fd, IGNORED int64_t offset, IGNORED int32_t whence,
       IGNORED int32_t position)
REFUSE(fd_close, IGNORED int32_t fd)
REFUSE(fd_fdstat_get, IGNORED int32_t fd, IGNORED int32_t status)
/* NOLINTEND(bugprone-reserved-identifier) */

/* libc's sbrk takes the size of the memory for the end of the heap, which no saved state restores.
 */
static uint8_t *heap_end = &__heap_base;

uint8_t *sandbox_state_start(void)
{
    return &__global_base;
}

uint8_t *sandbox_state_end(void)
{
    return heap_end;
}

void *sbrk(intptr_t increment)
{
    uint64_t end = (uint64_t)(uintptr_t)heap_end + (uint64_t)increment;
    uint64_t pages = (end + PAGE_BYTES - 1) / PAGE_BYTES;
    size_t present = __builtin_wasm_memory_size(0);
    /* Each growth is costly to a JavaScript host, so grow by a quarter at least if that can be had.
     */
    if (increment < 0 || end > INT32_MAX ||
        (pages > present &&
         __builtin_wasm_memory_grow(0, (size_t)(pages - present) + (present / 4)) == SIZE_MAX &&
         __builtin_wasm_memory_grow(0, (size_t)(pages - present)) == SIZE_MAX)) {
        return (void *)-1; /* NOLINT(performance-no-int-to-ptr): sbrk's way to fail */
    }
    uint8_t *start = heap_end;
    heap_end += increment;
    return start;
}
