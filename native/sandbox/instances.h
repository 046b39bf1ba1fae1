/* instances.h: what a worker does with one task, on the thread that has taken it up. */
#ifndef CAIRN_SANDBOX_INSTANCES_H
#define CAIRN_SANDBOX_INSTANCES_H

#include <sandbox.h>
#include <stdatomic.h>

#include "sandbox/worker.h"

/* A task, or a message. It is from malloc. */
struct parcel {
    struct parcel *next;
    uint32_t kind;
    uint32_t target;
    size_t length;
    char bytes[];
};

struct parcels {
    struct parcel *first;
    struct parcel *last;
};

/* What sandbox.wasm imports from. */
struct w2c_host {
    atomic_bool is_stopped; /* Any thread may set it, to interrupt a cell. */
};

/* Start one as all zero. Each instance is made when it is first needed. */
struct instances {
    struct w2c_host host;
    w2c_sandbox calls;
    w2c_sandbox cells;
    bool has_calls;
    bool has_cells;
    bool is_out_of_memory;
    struct parcels made;
};

/* Its list is empty if memory ran out. */
struct parcels parcel_wrap(uint32_t kind, uint32_t target, struct slice bytes);
void parcels_append(struct parcels *list, struct parcels more);
struct parcel *parcels_take(struct parcels *list);
void parcels_free(struct parcels *list);

/* Adds the task's messages to `made`. The thread needs the stack that mk/wasm2c.mk asks for. */
void instances_step(struct instances *instances, const struct parcel *task);

void instances_free(struct instances *instances);

#endif
