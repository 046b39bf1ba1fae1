#include "engine.h"

#include <stdlib.h>
#include <sys/time.h>

#include "heap.h"
#include "internals.h"
#include "meter.h"

enum {
    /* What a stopped engine gets to unwind in before E5 applies. */
    GRACE_INTERRUPTS = 5 * ENGINE_INTERRUPTS_PER_MS,
    /* Cycles are first collected at this size, so a short script never pays for it. */
    FIRST_COLLECTION_BYTES = 4 * 1024 * 1024,
    MIN_COLLECTION_GAP_BYTES = 64 * 1024,
    /* Stands for making and freeing the value too, which take few turns of any loop. */
    STEPS_PER_ALLOCATION = 16,
};

/* Rejected promises, oldest first. Some have been given a handler since. */
struct rejections {
    JSValue *promises;
    uint32_t first, end, capacity;
};

struct engine {
    struct heap heap;
    JSRuntime *rt;
    JSContext *ctx;
    void *owner;
    void (*watch)(struct engine *);
    double clock_ms;
    uint32_t interrupts;
    uint32_t grace_end; /* once stopped */
    double began_ms, elapsed_ms, limit_ms;
    enum engine_stop stop;
    struct rejections rejections;
    bool guards_integers;
    JSValue rounded;
};

/* The meter and the clock are reached from code that passes no context along. */
static struct engine *running;

/* Memory */

/* QuickJS collects cycles when its heap has grown by half, which may be past the limit. */
static void note_heap_size(struct engine *engine, JSMallocState *state)
{
    size_t held = engine->heap.held;
    state->malloc_size = held;
    if (engine->rt == NULL || held > engine->heap.limit) return;
    size_t gap = (engine->heap.limit - held) / 2;
    qjs_collect_by(engine->rt,
                   held + (gap > MIN_COLLECTION_GAP_BYTES ? gap : MIN_COLLECTION_GAP_BYTES));
}

static void *checked(JSMallocState *state, void *block)
{
    struct engine *engine = state->opaque;
    if (block == NULL) engine_stop(engine, ENGINE_OUT_OF_MEMORY);
    if (engine->heap.held != state->malloc_size) note_heap_size(engine, state);
    return block;
}

static void *guest_malloc(JSMallocState *state, size_t size)
{
    struct engine *engine = state->opaque;
    meter_fuel -= STEPS_PER_ALLOCATION;
    void *block = heap_alloc_quickly(&engine->heap, size);
    return block != NULL ? block : checked(state, heap_alloc(&engine->heap, size));
}

static void guest_free(JSMallocState *state, void *block)
{
    if (heap_free_quickly(block)) return;
    struct engine *engine = state->opaque;
    heap_free(&engine->heap, block);
    state->malloc_size = engine->heap.held;
}

static void *guest_realloc(JSMallocState *state, void *block, size_t size)
{
    struct engine *engine = state->opaque;
    meter_fuel -= STEPS_PER_ALLOCATION;
    if (size > 0) return checked(state, heap_resize(&engine->heap, block, size));
    guest_free(state, block);
    return NULL;
}

/* Time */

static void read_clock(struct engine *engine)
{
    double interrupts = engine->interrupts + 1 - ((double)meter_fuel / ENGINE_STEPS_PER_INTERRUPT);
    double elapsed_ms = host_now() - engine->began_ms;
    engine->elapsed_ms = elapsed_ms > 0 ? elapsed_ms : interrupts / ENGINE_INTERRUPTS_PER_MS;
}

void meter_interrupt(void)
{
    uint32_t used = 1 + ((uint32_t)-meter_fuel / ENGINE_STEPS_PER_INTERRUPT);
    meter_fuel = ENGINE_STEPS_PER_INTERRUPT;
    struct engine *engine = running;
    if (engine == NULL) return;
    engine->interrupts += used;
    if (engine->stop != ENGINE_LIVE) {
        if (engine->interrupts >= engine->grace_end) __builtin_trap(); /* E5 */
        return;
    }
    read_clock(engine);
    if (engine->elapsed_ms > engine->limit_ms)
        engine_stop(engine, ENGINE_OUT_OF_BUDGET);
    else if (engine->watch != NULL)
        engine->watch(engine);
}

static int should_unwind(JSRuntime *rt, void *opaque)
{
    (void)rt;
    struct engine *engine = opaque;
    if (engine->stop == ENGINE_LIVE) return 0;
    /* An async function turns even this error into a rejection, so its caller must be told too. */
    qjs_poll_soon(engine->ctx);
    return 1;
}

/* Replaces libc's, which Date reads. */
int gettimeofday(struct timeval *restrict time, void *restrict zone)
{
    (void)zone;
    int64_t ms = running != NULL ? (int64_t)running->clock_ms : 0;
    *time = (struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
    return 0;
}

/* Rejections */

static void forget_handled(JSContext *ctx, struct rejections *list)
{
    uint32_t kept = 0;
    for (uint32_t i = list->first; i < list->end; i++) {
        if (qjs_promise_is_handled(list->promises[i]))
            JS_FreeValue(ctx, list->promises[i]);
        else
            list->promises[kept++] = list->promises[i];
    }
    list->first = 0;
    list->end = kept;
}

static void track_rejection(JSContext *ctx, JSValueConst promise, JSValueConst reason,
                            JS_BOOL is_handled, void *opaque)
{
    (void)reason;
    if (is_handled) return;
    struct rejections *list = opaque;
    if (list->end == list->capacity) {
        forget_handled(ctx, list);
        uint32_t capacity = (2 * list->end) + 4;
        JSValue *promises =
            js_realloc_rt(JS_GetRuntime(ctx), list->promises, capacity * sizeof(JSValue));
        if (promises == NULL) return;
        list->promises = promises;
        list->capacity = capacity;
    }
    list->promises[list->end++] = JS_DupValue(ctx, promise);
}

bool engine_take_rejection(struct engine *engine, JSValue *reason)
{
    struct rejections *list = &engine->rejections;
    while (list->first < list->end) {
        JSValue promise = list->promises[list->first++];
        bool is_unhandled = !qjs_promise_is_handled(promise);
        if (is_unhandled) *reason = JS_PromiseResult(engine->ctx, promise);
        JS_FreeValue(engine->ctx, promise);
        if (is_unhandled) return true;
    }
    return false;
}

/* Life cycle */

static JSModuleDef *refuse_import(JSContext *ctx, const char *name, void *opaque)
{
    (void)opaque;
    JS_ThrowTypeError(ctx, "A script cannot import \"%.64s\": use `tools` and the built-in globals",
                      name);
    return NULL;
}

struct engine *engine_new(struct engine_limits limits, void *owner)
{
    static const JSMallocFunctions allocator = {guest_malloc, guest_free, guest_realloc,
                                                heap_usable_size};
    struct engine *engine = calloc(1, sizeof *engine);
    if (engine == NULL) return NULL;
    engine->owner = owner;
    /* QuickJS does not check every allocation of its set-up, so the limit applies afterwards. */
    engine->heap.limit = SIZE_MAX;
    engine->rt = JS_NewRuntime2(&allocator, engine);
    if (engine->rt != NULL) {
        JS_SetGCThreshold(engine->rt, FIRST_COLLECTION_BYTES);
        engine->ctx = JS_NewContext(engine->rt);
    }
    if (engine->ctx == NULL || engine->stop != ENGINE_LIVE ||
        engine->heap.held > limits.memory_bytes) {
        engine_free(engine);
        return NULL;
    }
    qjs_keep_iterator_shapes(engine->ctx);
    JS_SetContextOpaque(engine->ctx, engine);
    JS_SetModuleLoaderFunc(engine->rt, NULL, refuse_import, NULL);
    JS_SetInterruptHandler(engine->rt, should_unwind, engine);
    JS_SetHostPromiseRejectionTracker(engine->rt, track_rejection, &engine->rejections);
    engine_set_limits(engine, limits);
    engine_seed(engine, 0);
    return engine;
}

void engine_free(struct engine *engine)
{
    if (engine == NULL) return;
    heap_release(&engine->heap);
    free(engine);
}

JSContext *engine_context(const struct engine *engine)
{
    return engine->ctx;
}

struct engine *engine_of(JSContext *ctx)
{
    return JS_GetContextOpaque(ctx);
}

void *engine_owner(const struct engine *engine)
{
    return engine->owner;
}

void engine_set_limits(struct engine *engine, struct engine_limits limits)
{
    engine->heap.limit = limits.memory_bytes;
    /* To QuickJS, 0 means no check at all. */
    bool fits = limits.stack_bytes > 0 && limits.stack_bytes <= ENGINE_MAX_STACK_BYTES;
    JS_SetMaxStackSize(engine->rt, fits ? limits.stack_bytes : ENGINE_MAX_STACK_BYTES);
}

void engine_seed(struct engine *engine, uint64_t seed)
{
    /* One round of SplitMix64, since xorshift starts badly from small seeds. */
    uint64_t state = seed + 0x9E3779B97F4A7C15U;
    state = (state ^ (state >> 30U)) * 0xBF58476D1CE4E5B9U;
    state = (state ^ (state >> 27U)) * 0x94D049BB133111EBU;
    state ^= state >> 31U;
    qjs_set_random_state(engine->ctx, state != 0 ? state : 1);
}

void engine_guard_integers(struct engine *engine)
{
    engine->guards_integers = true;
    engine->rounded = JS_UNDEFINED;
}

JSValue *engine_rounded(struct engine *engine)
{
    return engine->guards_integers ? &engine->rounded : NULL;
}

void engine_set_clock(struct engine *engine, double epoch_ms)
{
    engine->clock_ms = epoch_ms;
}

void engine_watch(struct engine *engine, void (*watch)(struct engine *))
{
    engine->watch = watch;
}

/* Runs */

void engine_enter(struct engine *engine, double limit_ms)
{
    if (running != NULL) __builtin_trap(); /* E6 */
    running = engine;
    meter_fuel = ENGINE_STEPS_PER_INTERRUPT;
    engine->interrupts = 0;
    engine->grace_end = GRACE_INTERRUPTS;
    engine->began_ms = host_now();
    engine->elapsed_ms = 0;
    engine->limit_ms = limit_ms;
    JS_UpdateStackTop(engine->rt);
}

enum engine_stop engine_leave(struct engine *engine)
{
    read_clock(engine);
    running = NULL;
    return engine->stop;
}

uint32_t engine_interrupts(const struct engine *engine)
{
    return engine->interrupts;
}

double engine_elapsed_ms(const struct engine *engine)
{
    return engine->elapsed_ms;
}

void engine_drain(struct engine *engine)
{
    JSContext *ctx = NULL;
    while (engine->stop == ENGINE_LIVE) {
        int outcome = JS_ExecutePendingJob(engine->rt, &ctx);
        if (outcome == 0) return;
        /* A job has no caller to throw to. */
        if (outcome < 0) JS_FreeValue(ctx, JS_GetException(ctx));
    }
}

void engine_stop(struct engine *engine, enum engine_stop reason)
{
    if (engine->stop != ENGINE_LIVE) return;
    engine->stop = reason;
    engine->grace_end = engine->interrupts + GRACE_INTERRUPTS;
    if (engine->ctx != NULL) qjs_poll_soon(engine->ctx);
}

JSValue engine_throw_stop(struct engine *engine)
{
    JSValue error = JS_NewError(engine->ctx);
    if (JS_IsException(error)) return error;
    JS_SetUncatchableError(engine->ctx, error, true);
    return JS_Throw(engine->ctx, error);
}

enum engine_stop engine_stopped(const struct engine *engine)
{
    return engine->stop;
}

struct engine *engine_abandoned(void)
{
    struct engine *engine = running;
    running = NULL;
    return engine;
}
