/* When a cell has ended. A script that returns is not done while anything that it started is. */
#include "cell.h"

static bool is_live(const struct cell *cell)
{
    return cell->end == NULL && engine_stopped(cell->engine) == ENGINE_LIVE;
}

/* Changes whenever the cell calls, shows, prints or sets a timer. */
static uint64_t activity(const struct cell *cell)
{
    const struct printed *printed = &cell->printed;
    return cell->sent_bytes + printed->head.size + printed->omitted + printed->tail.size +
           cell->last_timer;
}

/* A timer that is left may hold work, or be the timeout of a race that is over. Nothing else can
 * happen before it, so it is fired now, and only one that does something is waited for. */
static void fire_early(struct cell *cell)
{
    uint64_t before = activity(cell);
    while (cell->timers != NULL && is_live(cell) && activity(cell) == before) {
        cell->now = cell->held_until = timers_next(cell);
        engine_set_clock(cell->engine, (double)cell->now);
        timers_fire(cell);
    }
    if (activity(cell) == before) cell->held_until = 0;
}

void ending_check(struct cell *cell)
{
    JSContext *ctx = cell->ctx;
    if (!is_live(cell)) return;
    JSPromiseStateEnum state = JS_PromiseState(ctx, cell->script);
    if (state == JS_PROMISE_FULFILLED && cell->open_calls == 0 && cell->held_until == 0)
        fire_early(cell);
    bool waits = cell->open_calls > 0 || cell->timers != NULL || cell->held_until != 0;
    if (!is_live(cell) || (waits && state != JS_PROMISE_REJECTED)) return;

    JSValue value = JS_PromiseResult(ctx, cell->script);
    bool has_value = state == JS_PROMISE_FULFILLED && !JS_IsUndefined(value);
    if (has_value && JS_IsFunction(ctx, value)) {
        cell_end(cell, "failed", "the script returned a function: call it");
    } else if (has_value && !output_print(cell, 1, &value)) {
        cell_fail(cell);
    } else if (state == JS_PROMISE_REJECTED || engine_take_rejection(cell->engine, &value)) {
        /* A rejection counts as unhandled only now, since the script may await it late. */
        JS_Throw(ctx, value);
        cell_fail(cell);
    } else if (state == JS_PROMISE_PENDING) {
        cell_end(cell, "failed", "the cell awaits a promise that nothing will settle");
    } else {
        cell_end(cell, "completed", "");
    }
}
