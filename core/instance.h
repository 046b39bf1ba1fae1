/* instance.h: one core, and the loop that runs it.
 *
 *   commands/ > scheduler/ > tools/ > turn/ > model/ > state/ > journal/ > store/ > bridge/ > base/
 *
 * A folder includes only those to its right. docs/architecture.md says what each is for. */
#ifndef CAIRN_INSTANCE_H
#define CAIRN_INSTANCE_H

#ifndef __wasm__
#include <setjmp.h>
#endif

#include "scheduler/scheduler.h"

/* Bounds on the commands that need no open session. */
struct log_limits {
    uint64_t prompt_bytes;
    uint64_t queued_turns;
    uint64_t page_bytes;
};

struct cairn {
    struct bridge bridge;
    struct store store;
    struct log_limits limits;
    struct scheduler scheduler;

    /* Commands, from their check to the poll after their reply. */
    struct list backlog;
    struct list under_way;
    struct list detached;
    struct list retired;

    bool has_begun;             /* A command has come, so it is too late to configure. */
    bool is_configured;         /* From the moment that `open` or `serve` is accepted. */
    struct scope_queue *opened; /* By `open`, once that has succeeded. */
    uint32_t closer;            /* The `close` that is under way, or 0. */
    bool is_closed;             /* It takes no more commands. */

    bool dead; /* B4 */
#ifndef __wasm__
    jmp_buf escape;
#endif
};

#endif
