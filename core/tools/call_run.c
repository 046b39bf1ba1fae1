#include "tools/call_run.h"

#include "tools/check.h"
#include "tools/host_call.h"
#include "tools/toolbox.h"

struct call_run *call_run_find(const struct driver *driver, const struct call *call)
{
    struct pointer_entry *entry = pointer_map_find(&toolbox_of(driver)->call_runs, call);
    return entry != NULL ? CONTAINER_OF(entry, struct call_run, by_call) : NULL;
}

struct call_run *call_run_get(struct driver *driver, const struct call *call)
{
    struct call_run *call_run = call_run_find(driver, call);
    if (call_run != NULL) return call_run;
    struct heap *heap = &driver->bridge->heap;
    call_run = HEAP_NEW(heap, struct call_run);
    pointer_map_add(&toolbox_of(driver)->call_runs, heap, &call_run->by_call, call);
    return call_run;
}

void call_run_drop(struct driver *driver, const struct call *call)
{
    struct call_run *call_run = call_run_find(driver, call);
    if (call_run == NULL) return;
    struct heap *heap = &driver->bridge->heap;
    check_free(call_run->check, driver->bridge);
    host_call_free(call_run->host_call);
    buffer_free(&call_run->progress.data);
    pointer_map_remove(&toolbox_of(driver)->call_runs, heap, &call_run->by_call);
    heap_free(heap, call_run);
}
