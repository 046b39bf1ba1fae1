/* `setTimeout` on the cell's own clock, which moves only with an input. */
#include "cell.h"

enum { MAX_TIMERS = 4096 };

struct timer {
    struct timer *next; /* Soonest first, and oldest first among equals. */
    uint32_t id;
    uint64_t at;
    JSValue callback;
    int argc;
    JSValue argv[];
};

static JSValue set_timeout(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self;
    struct cell *cell = cell_of(ctx);
    int32_t delay = 0;
    if (!JS_IsFunction(ctx, argv[0])) return JS_ThrowTypeError(ctx, "setTimeout needs a function");
    if (JS_ToInt32(ctx, &delay, argv[1]) != 0) return JS_EXCEPTION;
    if (cell->timer_count == MAX_TIMERS) {
        return JS_ThrowRangeError(ctx, "a cell may have %d timers at once", MAX_TIMERS);
    }
    int extra = max_int(argc - 2, 0);
    struct timer *timer = js_malloc(ctx, sizeof *timer + ((size_t)extra * sizeof(JSValue)));
    if (timer == NULL) return JS_EXCEPTION;
    *timer = (struct timer){
        .id = ++cell->last_timer,
        .at = cell->now + (uint64_t)max_int(delay, 1),
        .callback = JS_DupValue(ctx, argv[0]),
        .argc = extra,
    };
    for (int i = 0; i < extra; i++) timer->argv[i] = JS_DupValue(ctx, argv[i + 2]);

    struct timer **link = &cell->timers;
    while (*link != NULL && (*link)->at <= timer->at) link = &(*link)->next;
    timer->next = *link;
    *link = timer;
    cell->timer_count++;
    return JS_NewUint32(ctx, timer->id);
}

static struct timer *take(struct cell *cell, struct timer **link)
{
    struct timer *timer = *link;
    *link = timer->next;
    cell->timer_count--;
    return timer;
}

static void free_timer(JSContext *ctx, struct timer *timer)
{
    JS_FreeValue(ctx, timer->callback);
    for (int i = 0; i < timer->argc; i++) JS_FreeValue(ctx, timer->argv[i]);
    js_free(ctx, timer);
}

static JSValue clear_timeout(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self, (void)argc;
    struct cell *cell = cell_of(ctx);
    uint32_t id = 0;
    if (JS_ToUint32(ctx, &id, argv[0]) != 0) return JS_EXCEPTION;
    struct timer **link = &cell->timers;
    while (*link != NULL && (*link)->id != id) link = &(*link)->next;
    if (*link != NULL) free_timer(ctx, take(cell, link));
    return JS_UNDEFINED;
}

void timers_install(struct cell *cell, JSValueConst global)
{
    cell_define(cell->ctx, global, "setTimeout", set_timeout);
    cell_define(cell->ctx, global, "clearTimeout", clear_timeout);
}

void timers_fire(struct cell *cell)
{
    JSContext *ctx = cell->ctx;
    while (cell->timers != NULL && cell->timers->at <= cell->now && cell->end == NULL &&
           engine_stopped(cell->engine) == ENGINE_LIVE &&
           JS_PromiseState(ctx, cell->script) != JS_PROMISE_REJECTED) {
        struct timer *timer = take(cell, &cell->timers);
        JSValue result = JS_Call(ctx, timer->callback, JS_UNDEFINED, timer->argc, timer->argv);
        if (JS_IsException(result)) cell_fail(cell);
        JS_FreeValue(ctx, result);
        free_timer(ctx, timer);
        engine_drain(cell->engine);
    }
}

uint64_t timers_next(const struct cell *cell)
{
    return cell->timers != NULL ? cell->timers->at : 0;
}
