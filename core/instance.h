/* instance.h: one core, and the loop that runs it.
 *
 *   cairn_command --> commands/ --> turn/ --> provider/, context/
 *                         |           |
 *                         `--> state/ (the fold, and the only way to append) --> journal/
 *
 * Everything reaches the host through bridge/, and rests on base/. */
#ifndef CAIRN_INSTANCE_H
#define CAIRN_INSTANCE_H

#ifndef __wasm__
#include <setjmp.h>
#endif

#include "turn/driver.h"

/* Bounds on the commands that need no open session. */
struct log_limits {
    uint64_t prompt_bytes;
    uint64_t queued_turns;
    uint64_t page_bytes;
};

struct command_list {
    struct command *first;
    struct command *last;
};

struct cairn {
    struct bridge bridge;
    struct store store;
    struct log_limits limits;
    struct driver driver;

    struct lane *lanes; /* The one used last comes first. */
    size_t lane_count;
    struct command_list backlog; /* V4 */
    bool is_taken;               /* By a command that runs alone (V5). */
    struct lane *driver_lane;    /* From the moment that `open` is accepted. */
    bool has_begun;              /* A command has come, so it is too late to configure. */
    bool closing;
    struct command *closer;

    bool dead; /* B4 */
#ifndef __wasm__
    jmp_buf escape;
#endif
};

#endif
