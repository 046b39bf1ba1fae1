#include "tools/progress.h"

#include "tools/call_run.h"

static struct call_run *find(const struct driver *driver, struct slice call_id)
{
    const struct turn *turn = state_find_caller(&driver->scope->state, call_id);
    const struct call *call = turn != NULL ? turn_find_call(turn, call_id) : NULL;
    return call != NULL && call->state == CALL_STARTED ? call_run_find(driver, call) : NULL;
}

bool progress_take(struct driver *driver, struct slice call_id, struct slice data)
{
    struct call_run *call_run = driver->phase == DRIVER_DRIVING ? find(driver, call_id) : NULL;
    if (call_run == NULL) return false;
    buffer_free(&call_run->progress.data);
    call_run->progress.data = buffer_on_heap(&driver->bridge->heap);
    PUT(&call_run->progress.data, data);
    return true;
}

void progress_step(struct turn_run *run, const struct call *call, bool is_last)
{
    const struct call_progress *progress = &call_run_get(run->driver, call)->progress;
    if (progress->data.len == 0 || !(is_last || bridge_due(run->driver->bridge, progress->next_at)))
        return;
    struct call_progress_record news = {call->id, call->tool, call->parent,
                                        buffer_slice(&progress->data)};
    run_stage(run, record_write_call_progress(run->scratch, &news));
}

void progress_observe(struct driver *driver, const struct record *record)
{
    struct call_progress_record news = record_read_call_progress(&driver->bridge->scratch, record);
    struct call_run *call_run = find(driver, news.call_id);
    if (call_run == NULL) return;
    struct call_progress *progress = &call_run->progress;
    if (slice_equals(buffer_slice(&progress->data), news.data)) progress->data.len = 0; /* D2 */
    progress->next_at = driver->bridge->now + driver->config->event_coalesce_ms;
}
