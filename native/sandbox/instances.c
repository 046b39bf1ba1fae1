#include "sandbox/instances.h"

#include <stdlib.h>
#include <uv.h>
#include <wasm-rt-exceptions.h>
#include <wasm-rt-impl.h>

/* Without C11 the runtime's trap state would be global, and two threads could not use it. */
#ifndef WASM_RT_C11_AVAILABLE
#error "wasm-rt must be thread-local"
#endif

struct parcels parcel_wrap(uint32_t kind, uint32_t target, struct slice bytes)
{
    struct parcel *parcel = malloc(sizeof *parcel + bytes.len);
    if (parcel == NULL) return (struct parcels){0};
    *parcel = (struct parcel){NULL, kind, target, bytes.len};
    if (bytes.len > 0) memcpy(parcel->bytes, bytes.ptr, bytes.len);
    return (struct parcels){parcel, parcel};
}

void parcels_append(struct parcels *list, struct parcels more)
{
    if (more.first == NULL) return;
    *(list->first != NULL ? &list->last->next : &list->first) = more.first;
    list->last = more.last;
}

struct parcel *parcels_take(struct parcels *list)
{
    struct parcel *parcel = list->first;
    if (parcel != NULL) list->first = parcel->next;
    return parcel;
}

void parcels_free(struct parcels *list)
{
    while (list->first != NULL) free(parcels_take(list));
}

/* Times the steps of cells. A cell that computes asks many times in a millisecond. */
f64 w2c_host_now(struct w2c_host *host)
{
    if (host != NULL && atomic_load(&host->is_stopped)) wasm_rt_trap(WASM_RT_TRAP_UNREACHABLE);
    return (double)uv_hrtime() / 1e6;
}

static void say(struct instances *instances, uint32_t kind, uint32_t target, struct slice bytes)
{
    struct parcels message = parcel_wrap(kind, target, bytes);
    instances->is_out_of_memory |= message.first == NULL;
    parcels_append(&instances->made, message);
}

/* The addresses come from the instance, so they are checked like a guest's own. */
static char *bytes_at(w2c_sandbox *instance, uint32_t address, size_t length)
{
    wasm_rt_memory_t *memory = w2c_sandbox_memory(instance);
    if (address == 0 || (uint64_t)address + length > memory->size) wasm_rt_trap(WASM_RT_TRAP_OOB);
    return (char *)memory->data + address;
}

static void fill_inbox(w2c_sandbox *instance, const struct parcel *task)
{
    uint32_t inbox = w2c_sandbox_mailbox_inbox(instance, (uint32_t)task->length);
    memcpy(bytes_at(instance, inbox, task->length), task->bytes, task->length);
}

/* From the cells' instance, only what may go to `link` is taken. */
static void empty_outbox(struct instances *instances, w2c_sandbox *instance, uint32_t link)
{
    struct slice rest = {.len = w2c_sandbox_mailbox_outbox_size(instance)};
    if (rest.len > 0) rest.ptr = bytes_at(instance, w2c_sandbox_mailbox_outbox(instance), rest.len);
    for (struct hand_message head; rest.len >= sizeof head;) {
        memcpy(&head, rest.ptr, sizeof head);
        struct slice bytes = {rest.ptr + sizeof head, MIN_OF(head.length, rest.len - sizeof head)};
        rest = slice_from(rest, sizeof head + bytes.len);
        if (instance == &instances->calls) {
            say(instances, head.kind, head.target, bytes);
        } else if (head.kind == HAND_REJECT || slice_starts_with(bytes, CELL_FRAME_PREFIX)) {
            say(instances, head.kind == HAND_REJECT ? HAND_REJECT : HAND_SEND, link, bytes);
        }
    }
}

static void drop_cells(struct instances *instances)
{
    if (instances->has_cells) wasm2c_sandbox_free(&instances->cells);
    instances->has_cells = false;
}

static void recover_cells(struct instances *instances, uint32_t link, wasm_rt_trap_t trap)
{
    if (wasm_rt_impl_try() != WASM_RT_TRAP_NONE) {
        drop_cells(instances);
        say(instances, HAND_REJECT, link, slice_of("the sandbox crashed"));
        return;
    }
    bool is_sound = w2c_sandbox_cells_recover(&instances->cells, trap == WASM_RT_TRAP_EXHAUSTION);
    empty_outbox(instances, &instances->cells, link);
    if (!is_sound || w2c_sandbox_cells_idle(&instances->cells)) drop_cells(instances);
}

static void step_cell(struct instances *instances, const struct parcel *task)
{
    w2c_sandbox *cells = &instances->cells;
    if (!instances->has_cells) wasm2c_sandbox_instantiate(cells, &instances->host);
    instances->has_cells = true;
    const uint32_t stack_top = *w2c_sandbox_0x5F_stack_pointer(cells);
    wasm_rt_trap_t trap = wasm_rt_impl_try();
    cells->call_depth = 0;
    if (trap != WASM_RT_TRAP_NONE) {
        *w2c_sandbox_0x5F_stack_pointer(cells) = stack_top;
        if (!atomic_load(&instances->host.is_stopped)) recover_cells(instances, task->target, trap);
        return;
    }
    fill_inbox(cells, task);
    w2c_sandbox_cells_receive(cells);
    empty_outbox(instances, cells, task->target);
    /* WebAssembly memory never shrinks, and a thousand sessions may each have a worker. */
    if (w2c_sandbox_cells_idle(cells)) drop_cells(instances);
}

static void step_calls(struct instances *instances, const struct parcel *task)
{
    w2c_sandbox *calls = &instances->calls;
    if (!instances->has_calls) wasm2c_sandbox_instantiate(calls, NULL);
    instances->has_calls = true;
    if (wasm_rt_impl_try() != WASM_RT_TRAP_NONE) {
        instances->is_out_of_memory = true;
        return;
    }
    fill_inbox(calls, task);
    if (task->kind == TASK_GREET) {
        w2c_sandbox_hand_greet(calls, task->target);
    } else if (task->kind == TASK_RECEIVE) {
        w2c_sandbox_hand_receive(calls, task->target, (double)uv_hrtime() / 1e6);
    } else {
        w2c_sandbox_hand_finish(calls, task->target,
                                task->kind == TASK_SUCCEED ? HAND_COMPLETED
                                : task->kind == TASK_FAIL  ? HAND_FAILED
                                                           : HAND_UNKNOWN);
    }
    empty_outbox(instances, calls, 0);
}

void instances_step(struct instances *instances, const struct parcel *task)
{
    struct slice bytes = {task->bytes, task->length};
    if (task->kind == TASK_DROP_CELLS) {
        drop_cells(instances);
    } else if (task->kind == TASK_RECEIVE && slice_starts_with(bytes, CELL_FRAME_PREFIX)) {
        step_cell(instances, task);
    } else {
        step_calls(instances, task);
    }
}

void instances_free(struct instances *instances)
{
    drop_cells(instances);
    if (instances->has_calls) wasm2c_sandbox_free(&instances->calls);
    parcels_free(&instances->made);
}
