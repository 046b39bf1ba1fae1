#include "cells.h"

#include <math.h>
#include <stdlib.h>

#include "../globals/globals.h"
#include "cell.h"

enum {
    MAX_CELLS = 64,
    STACK_BYTES = 512 * 1024,
    LARGEST_LIMIT = 1 << 30,
    /* A step that once kept its limit must replay, even on a slower or busier machine. */
    REPLAY_TIME_FACTOR = 10,
    /* A step that is slow is run twice, so a slice is at most this part of its limit. */
    SLICES_PER_LIMIT = 20,
    /* With fewer interrupts it may be the machine that is slow, so a step gets several slices. */
    SLOW_INTERRUPTS = 20,
    SLICES_IN_DOUBT = 4,
};

static struct cell *cells; /* The one that ran last is first. */
static struct cell *prepared;
static bool lacked_rule;
static double slice_ms = INFINITY;

static void drop(struct cell **link)
{
    struct cell *cell = *link;
    *link = cell->next;
    engine_free(cell->engine);
    store_free(cell);
    dbuf_free(&cell->printed.head);
    dbuf_free(&cell->printed.tail);
    dbuf_free(&cell->error);
    dbuf_free(&cell->held);
    free(cell);
}

static void send_bare_end(uint64_t run, const char *end, const char *error)
{
    DynBuf *out = cell_begin_frame(run, "step");
    put_quoted(out, ",\"end\":", span_of(end));
    put_quoted(out, ",\"error\":", span_of(error));
    dbuf_putc(out, '}');
    mailbox_end(SIZE_MAX);
}

/* C2, for the first of `cells`. */
static void send_step(void)
{
    struct cell *cell = cells;
    if (cell->end != NULL) cell_send_held(cell);
    uint64_t wake_at = cell->held_until != 0 ? cell->held_until : timers_next(cell);
    DynBuf *out = cell_begin_frame(cell->run, cell->is_slow ? "slow" : "step");
    if (cell->is_slow) put_quoted(out, ",\"cell\":", span_of(cell->id));
    output_put(cell, out);
    if (cell->end != NULL) {
        put_quoted(out, ",\"end\":", span_of(cell->end));
        put_quoted(out, ",\"error\":", span_in(&cell->error));
        store_put_changes(cell, out);
    } else if (wake_at != 0) {
        put_number(out, ",\"wake_at\":", wake_at);
    }
    dbuf_putstr(out, cell->yields ? ",\"yield\":true}" : "}");
    cell->yields = false;
    bool sent = mailbox_end(cell->limits.frame_bytes);
    if (!sent)
        send_bare_end(cell->run, "failed", "its error and stored values pass max_frame_bytes");
    if (!sent || cell->end != NULL) drop(&cells);
}

static void end_if_stopped(struct cell *cell)
{
    enum engine_stop stop = engine_stopped(cell->engine);
    if (stop == ENGINE_LIVE || cell->end != NULL) return;
    if (globals_refusal(cell->ctx) != NULL) {
        cell_end(cell, "failed", globals_refusal(cell->ctx));
        return;
    }
    cell_end(cell, stop == ENGINE_HALTED ? "completed" : "failed", "");
    if (stop == ENGINE_OUT_OF_MEMORY) {
        dbuf_putstr(&cell->error, "the cell ran out of memory (limits.cell_memory_bytes)");
    } else if (stop == ENGINE_OUT_OF_BUDGET) {
        const struct cell_limits *limits = &cell->limits;
        bool spent = cell->spent_ms + limits->run_ms >= limits->total_ms;
        put_number(&cell->error, "the cell computed for ",
                   spent ? limits->total_ms : limits->run_ms);
        dbuf_putstr(&cell->error, spent ? " ms in all (limits.cell_ms)"
                                        : " ms without waiting (limits.cell_run_ms)");
    }
}

static void watch_slice(struct engine *engine)
{
    struct cell *cell = engine_owner(engine);
    if (isinf(slice_ms)) return;
    double allowed_ms = fmin(slice_ms, (double)cell->limits.run_ms / SLICES_PER_LIMIT);
    if (engine_interrupts(engine) < SLOW_INTERRUPTS) allowed_ms *= SLICES_IN_DOUBT;
    if (engine_elapsed_ms(engine) <= allowed_ms) return;
    cell->is_slow = true;
    engine_stop(engine, ENGINE_HALTED);
}

static double time_left_ms(const struct cell *cell)
{
    double factor = cell->call_count < cell->past_calls ? REPLAY_TIME_FACTOR : 1;
    double step_ms = cell->limits.run_ms * factor;
    double total_ms = (cell->limits.total_ms * factor) - cell->spent_ms;
    return total_ms < step_ms ? total_ms : step_ms;
}

static void evaluate(struct cell *cell, const struct frame *start)
{
    JSContext *ctx = cell->ctx;
    JSValue global = JS_GetGlobalObject(ctx);
    calls_install(cell, global, frame_get(start, "tools"));
    store_install(cell, global, frame_get(start, "store"));
    timers_install(cell, global);
    output_install(cell, global);

    bool had_rule = !JS_IsUndefined(cell->read_body);
    JSValue function = source_compile(cell, frame_get(start, "code"));
    if (!had_rule && !JS_IsUndefined(cell->read_body)) lacked_rule = true;
    cell->script = JS_IsException(function) ? function : JS_EvalFunction(ctx, function);
    if (!JS_IsException(cell->script) && (int)JS_PromiseState(ctx, cell->script) < 0) {
        cell->script = JS_ThrowSyntaxError(ctx, "a brace is closed that was not opened");
    }
    if (JS_IsException(cell->script)) cell_fail(cell);
}

static void step(const struct frame *frame, bool starts)
{
    struct cell *cell = cells;
    uint64_t now = frame_number(frame, "now");
    if (now > cell->now) cell->now = now;
    engine_set_clock(cell->engine, (double)cell->now);
    if (now >= cell->held_until) cell_send_held(cell);

    double left_ms = time_left_ms(cell);
    engine_enter(cell->engine, left_ms);
    if (left_ms <= 0) {
        engine_stop(cell->engine, ENGINE_OUT_OF_BUDGET);
    } else if (starts) {
        evaluate(cell, frame);
    } else {
        timers_fire(cell);
        calls_settle(cell, frame);
    }
    if (cell->end == NULL) engine_drain(cell->engine);
    ending_check(cell);
    engine_leave(cell->engine);
    end_if_stopped(cell);
    cell->spent_ms += engine_elapsed_ms(cell->engine);
    send_step();
}

static uint32_t read_limit(const struct frame *start, const char *key)
{
    uint64_t limit = frame_number(start, key);
    return limit < LARGEST_LIMIT ? (uint32_t)limit : LARGEST_LIMIT;
}

static struct cell *new_cell(enum cell_language language)
{
    struct cell *cell = calloc(1, sizeof *cell);
    if (cell == NULL) return NULL;
    cell->language = language;
    cell->read_body = JS_UNDEFINED;
    cell->engine = engine_new((struct engine_limits){.memory_bytes = SIZE_MAX}, cell);
    if (cell->engine != NULL) {
        cell->ctx = engine_context(cell->engine);
        if (language != CELL_LANGUAGE_1) engine_guard_integers(cell->engine);
        engine_enter(cell->engine, INFINITY);
        bool is_ready = language == CELL_LANGUAGE_1 || globals_install(cell->ctx);
        if (engine_leave(cell->engine) == ENGINE_LIVE && is_ready) return cell;
    }
    engine_free(cell->engine);
    free(cell);
    return NULL;
}

void cells_prepare(bool with_rule)
{
    if (prepared == NULL) prepared = new_cell(CELL_LANGUAGE_LATEST);
    if (prepared == NULL || !with_rule) return;
    engine_enter(prepared->engine, INFINITY);
    source_prepare(prepared);
    engine_leave(prepared->engine);
}

bool cells_lacked_rule(void)
{
    return lacked_rule;
}

void cells_set_slice(double ms)
{
    slice_ms = ms;
}

static struct cell *take_cell(enum cell_language language)
{
    struct cell *cell = prepared;
    if (cell == NULL || cell->language != language) return new_cell(language);
    prepared = NULL;
    return cell;
}

static void start(const struct frame *frame, const char *id)
{
    uint64_t run = frame_number(frame, "run");
    uint64_t language = frame_number(frame, "language");
    if (language > CELL_LANGUAGE_LATEST) {
        send_bare_end(run, "failed", "its machine does not know the cell's language");
        return;
    }
    struct cell *cell = take_cell(language == 0 ? CELL_LANGUAGE_1 : (enum cell_language)language);
    if (cell == NULL) {
        send_bare_end(run, "failed", "its machine has no memory for the cell");
        return;
    }
    cell->next = cells;
    cell->run = run;
    engine_set_limits(cell->engine,
                      (struct engine_limits){read_limit(frame, "memory_bytes"), STACK_BYTES});
    memcpy(cell->id, id, strlen(id));
    cell->limits = (struct cell_limits){
        .frame_bytes = read_limit(frame, "max_frame_bytes"),
        .output_bytes = read_limit(frame, "output_bytes"),
        .store_bytes = read_limit(frame, "store_bytes"),
        .sent_bytes = read_limit(frame, "sent_bytes"),
        .calls = read_limit(frame, "calls"),
        .run_ms = read_limit(frame, "run_ms"),
        .total_ms = read_limit(frame, "total_ms"),
    };
    dbuf_init(&cell->printed.head);
    dbuf_init(&cell->printed.tail);
    dbuf_init(&cell->error);
    dbuf_init(&cell->held);
    cell->past_calls = frame_number(frame, "past_calls");
    engine_seed(cell->engine, frame_number(frame, "seed"));
    char entropy[FRAME_MAX_ID_BYTES + 1];
    if (frame_id(frame, "entropy", entropy)) globals_seed(cell->ctx, entropy, strlen(entropy));
    engine_watch(cell->engine, watch_slice);
    cells = cell;
    step(frame, true);
}

static void resume(const struct frame *frame)
{
    uint64_t run = frame_number(frame, "run");
    struct cell **link = &cells;
    while (*link != NULL && (*link)->run != run) link = &(*link)->next;
    struct cell *cell = *link;
    if (cell == NULL) {
        send_bare_end(run, "lost", ""); /* C3 */
        return;
    }
    *link = cell->next;
    cell->next = cells;
    cells = cell;
    step(frame, false);
}

/* Also drops the longest idle, if the rest leave no room for one more. */
static void drop_by_id(const char *id)
{
    size_t kept = 0;
    for (struct cell **link = &cells; *link != NULL;) {
        if (strcmp((*link)->id, id) == 0 || ++kept >= MAX_CELLS) {
            drop(link);
        } else {
            link = &(*link)->next;
        }
    }
}

void cells_receive(void)
{
    struct frame frame;
    char id[FRAME_MAX_ID_BYTES + 1];
    bool is_read = frame_read(&frame, mailbox_received());
    bool starts = is_read && frame_is(&frame, "type", "cell.start");
    if (is_read && frame_is(&frame, "type", "cell.input")) {
        resume(&frame);
    } else if (!is_read || !frame_id(&frame, "cell", id)) {
        mailbox_reject(0, "a frame is malformed");
    } else if (starts || frame_is(&frame, "type", "cell.stop")) {
        drop_by_id(id);
        if (starts) start(&frame, id);
    } else {
        mailbox_reject(0, "a frame has an unknown type");
    }
}

bool cells_recover(bool overflowed)
{
    struct engine *engine = engine_abandoned();
    if (engine == NULL) return false;
    /* A stack runs out only as a function is entered, which leaves what cells share intact. */
    bool sound = overflowed || engine_stopped(engine) != ENGINE_LIVE;
    end_if_stopped(cells);
    cell_end(cells, "failed", overflowed ? "InternalError: stack overflow" : "the sandbox crashed");
    send_step();
    return sound;
}

bool cells_idle(void)
{
    return cells == NULL;
}
