#include <math.h>

#include "../engine/internals.h"
#include "../globals/globals.h"
#include "state.h"

enum { MAX_IDLE_OUTBOX_BYTES = 16 * 1024 };

static struct plan plan; /* P1 */

static struct {
    uint8_t *bytes;
    uint32_t size;
} inbox;

/* P4 */
static struct {
    double limit_ms;
    double spent_ms; /* by the entry's earlier steps */
    double step_epoch_ms;
} budget;

static void move_clock(struct engine *engine)
{
    engine_set_clock(engine, budget.step_epoch_ms + engine_elapsed_ms(engine));
}

bool plan_prepare(void)
{
    plan.engine = engine_new((struct engine_limits){.memory_bytes = SIZE_MAX}, &plan);
    if (plan.engine == NULL) return false;
    plan.ctx = engine_context(plan.engine);
    plan.tool_names = JS_UNDEFINED;
    engine_guard_integers(plan.engine);
    engine_enter(plan.engine, INFINITY);
    bool ok = globals_install(plan.ctx) && plan_add_console(&plan) && plan_add_tools(&plan) &&
              plan_prepare_entries(&plan);
    engine_watch(plan.engine, move_clock);
    return engine_leave(plan.engine) == ENGINE_LIVE && ok;
}

void plan_configure(uint32_t memory_bytes, uint32_t stack_bytes, double timeout_ms,
                    uint32_t seed_high, uint32_t seed_low)
{
    engine_set_limits(plan.engine, (struct engine_limits){memory_bytes, stack_bytes});
    /* A block that grows may need its old and new places at once. */
    sandbox_cap_heap(2 * (uint64_t)memory_bytes);
    engine_seed(plan.engine, (uint64_t)seed_high << 32U | seed_low);
    budget.limit_ms = timeout_ms;
}

void plan_seed_crypto(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    const uint32_t entropy[] = {a, b, c, d};
    globals_seed(plan.ctx, entropy, sizeof entropy);
}

const char *plan_refusal(void)
{
    return globals_refusal(plan.ctx);
}

uint8_t *plan_inbox(uint32_t size)
{
    JSRuntime *rt = JS_GetRuntime(plan.ctx);
    if (plan.outbox.capacity > MAX_IDLE_OUTBOX_BYTES) {
        js_free_rt(rt, plan.outbox.bytes);
        plan.outbox = (struct value_buffer){0};
    }
    plan.outbox.size = plan.outbox_whole = plan.logged_bytes = 0;
    inbox.size = size;
    inbox.bytes = js_malloc_rt(rt, size);
    return inbox.bytes;
}

/* The wrapper adds no line before the source, so errors name the plan's own lines. */
static JSValue compile_body(JSContext *ctx, JSValue source)
{
    JSValue wrapped = qjs_concat(ctx, JS_NewString(ctx, "(async function () {"), source);
    wrapped = qjs_concat(ctx, wrapped, JS_NewString(ctx, "\n})"));
    size_t length = 0;
    const char *text = JS_IsException(wrapped) ? NULL : JS_ToCStringLen(ctx, &length, wrapped);
    JS_FreeValue(ctx, wrapped);
    if (text == NULL) return JS_EXCEPTION;
    JSValue body = JS_Eval(ctx, text, length, PLAN_FILENAME, JS_EVAL_TYPE_GLOBAL);
    JS_FreeCString(ctx, text);
    return body;
}

static JSValue start(JSContext *ctx, JSValueConst arguments)
{
    plan.tool_names = JS_GetPropertyUint32(ctx, arguments, 2);
    plan.has_ui = JS_ToBool(ctx, JS_GetPropertyUint32(ctx, arguments, 3)) > 0;
    if (!plan_set_global(ctx, "input", JS_GetPropertyUint32(ctx, arguments, 1)) ||
        (plan.has_ui && !plan_add_html(&plan))) {
        return JS_EXCEPTION;
    }
    JSValue body = compile_body(ctx, JS_GetPropertyUint32(ctx, arguments, 0));
    if (JS_IsException(body)) return body;
    JSValue promise = JS_Call(ctx, body, JS_UNDEFINED, 0, NULL);
    JS_FreeValue(ctx, body);
    return promise;
}

static uint32_t id_in(JSValueConst value)
{
    return JS_VALUE_GET_TAG(value) == JS_TAG_INT ? (uint32_t)JS_VALUE_GET_INT(value) : UINT32_MAX;
}

static JSValue invoke(JSContext *ctx, JSValueConst arguments)
{
    uint32_t count = 0;
    JSValue *items = qjs_array_elements(ctx, arguments, &count);
    if (count == 0) return JS_ThrowTypeError(ctx, "the host named no function");
    JSValueConst function = handles_get(&plan.functions, id_in(items[0]));
    return JS_Call(ctx, function, JS_UNDEFINED, (int)count - 1, items + 1);
}

static void release(JSContext *ctx, JSValueConst ids)
{
    uint32_t count = 0;
    const JSValue *items = qjs_array_elements(ctx, ids, &count);
    for (uint32_t i = 0; i < count; i++) {
        JS_FreeValue(ctx, handles_take(&plan.functions, id_in(items[i])));
    }
}

/* Takes `value`, which may be an exception. */
static void carry_out(JSContext *ctx, enum plan_command command, uint32_t id, JSValue value)
{
    bool is_unreadable = JS_IsException(value);
    switch (command) {
    case PLAN_START:
        plan_begin_entry(&plan, id, false, is_unreadable ? value : start(ctx, value));
        break;
    case PLAN_RENDER:
    case PLAN_HANDLE:
        plan_begin_entry(&plan, id, command == PLAN_HANDLE,
                         is_unreadable ? value : invoke(ctx, value));
        break;
    case PLAN_RESOLVE:
    case PLAN_REJECT:
        plan_answer_call(&plan, id, is_unreadable || command == PLAN_REJECT,
                         is_unreadable ? JS_GetException(ctx) : value);
        return;
    case PLAN_RELEASE:
        release(ctx, value);
        break;
    }
    JS_FreeValue(ctx, value);
}

enum engine_stop plan_step(enum plan_command command, uint32_t id, double epoch_ms)
{
    if (command != PLAN_RESOLVE && command != PLAN_REJECT) budget.spent_ms = 0;
    budget.step_epoch_ms = epoch_ms;
    engine_set_clock(plan.engine, epoch_ms);
    engine_enter(plan.engine, budget.limit_ms - budget.spent_ms);

    JSValue value = value_read(plan.ctx, inbox.bytes, inbox.size, plan_host_function);
    js_free(plan.ctx, inbox.bytes);
    inbox.bytes = NULL;
    inbox.size = 0;
    carry_out(plan.ctx, command, id, value);
    engine_drain(plan.engine);
    if (engine_stopped(plan.engine) == ENGINE_LIVE) plan_settle_entries(&plan);
    engine_leave(plan.engine);

    /* Steps too short to be interrupted add up as well. */
    budget.spent_ms += engine_elapsed_ms(plan.engine);
    if (budget.spent_ms > budget.limit_ms) engine_stop(plan.engine, ENGINE_OUT_OF_BUDGET);
    return engine_stopped(plan.engine);
}

const uint8_t *plan_outbox(void)
{
    return plan.outbox.bytes;
}

uint32_t plan_outbox_size(void)
{
    return plan.outbox_whole;
}

enum engine_stop plan_stopped(void)
{
    return engine_stopped(plan.engine);
}
