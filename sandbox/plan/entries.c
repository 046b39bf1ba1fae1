/* Follows each entry (P3) to its end. */
#include "../engine/internals.h"
#include "state.h"

enum { BODY = 0, MAX_REPORTED_REJECTIONS = 10 };

enum entry_state { ENTRY_WAITING, ENTRY_FULFILLED, ENTRY_REJECTED, ENTRY_UNREACHABLE };

/* The promise's handlers alone hold the entry's token. If the token is collected first, so was
 * everything that could have settled the promise. */
struct entry {
    struct entry *next;
    uint32_t id;
    bool is_handler;
    enum entry_state state;
    JSValue outcome;
};

static JSClassID token_class;

static void token_finalize(JSRuntime *rt, JSValue token)
{
    (void)rt;
    struct entry *entry = JS_GetOpaque(token, token_class);
    if (entry != NULL) entry->state = ENTRY_UNREACHABLE;
}

bool plan_prepare_entries(struct plan *plan)
{
    static const JSClassDef definition = {.class_name = "Entry", .finalizer = token_finalize};
    return JS_NewClass(JS_GetRuntime(plan->ctx), JS_NewClassID(&token_class), &definition) == 0;
}

static JSValue on_settled(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv,
                          int state, JSValue *token)
{
    (void)self, (void)argc;
    struct entry *entry = JS_GetOpaque(*token, token_class);
    JS_SetOpaque(*token, NULL);
    entry->state = (enum entry_state)state;
    entry->outcome = JS_DupValue(ctx, argv[0]);
    return JS_UNDEFINED;
}

/* Takes `description`, which is an exception only if the engine has stopped. */
static void send_failure(struct plan *plan, uint32_t id, JSValue description)
{
    static const struct value_rules rules = {.name = "error"};
    if (!JS_IsException(description)) plan_send(plan, PLAN_THREW, id, &description, 1, &rules);
    JS_FreeValue(plan->ctx, description);
}

/* Takes `thrown`. */
static JSValue describe(struct plan *plan, JSValue thrown)
{
    JSValue description = engine_describe(plan->engine, thrown, PLAN_FILENAME);
    JS_FreeValue(plan->ctx, thrown);
    return description;
}

static bool keep_function(JSContext *ctx, JSValueConst function, uint32_t *id)
{
    struct plan *plan = plan_of(ctx);
    return handles_add(ctx, &plan->functions, JS_DupValue(ctx, function), id) &&
           value_put_bytes(ctx, &plan->just_kept, id, sizeof *id);
}

/* The host never learns the ids in a value that failed to cross, so it cannot release them. */
static void release_just_kept(struct plan *plan)
{
    for (size_t at = 0; at < plan->just_kept.size; at += sizeof(uint32_t)) {
        uint32_t id = 0;
        memcpy(&id, plan->just_kept.bytes + at, sizeof id);
        JS_FreeValue(plan->ctx, handles_take(&plan->functions, id));
    }
}

static bool send_value(struct plan *plan, uint32_t id, bool is_handler, JSValueConst value)
{
    static const struct value_rules data = {.name = "result"};
    static const struct value_rules ui = {
        .name = "result", .keep_function = keep_function, .open_template = plan_open_template};
    const struct value_rules *rules = plan->has_ui && !is_handler ? &ui : &data;
    plan->just_kept.size = 0;
    if (plan_send(plan, PLAN_RETURNED, id, &value, 1, rules)) return true;
    release_just_kept(plan);
    if (!is_handler) return false;
    /* `() => (selected = row)` returns its row only by accident. */
    JS_FreeValue(plan->ctx, JS_GetException(plan->ctx));
    return plan_send(plan, PLAN_RETURNED, id, &(JSValue){JS_UNDEFINED}, 1, rules);
}

/* Takes `value`, which may be an exception. */
static void send_outcome(struct plan *plan, uint32_t id, bool is_handler, JSValue value)
{
    if (JS_IsException(value) || !send_value(plan, id, is_handler, value))
        send_failure(plan, id, describe(plan, JS_GetException(plan->ctx)));
    JS_FreeValue(plan->ctx, value);
}

void plan_begin_entry(struct plan *plan, uint32_t id, bool is_handler, JSValue returned)
{
    JSContext *ctx = plan->ctx;
    if (!qjs_is_promise(returned)) {
        send_outcome(plan, id, is_handler, returned);
        return;
    }
    struct entry *entry = js_malloc(ctx, sizeof *entry);
    JSValue token = JS_NewObjectClass(ctx, (int)token_class);
    JSValue handlers[] = {JS_NewCFunctionData(ctx, on_settled, 1, ENTRY_FULFILLED, 1, &token),
                          JS_NewCFunctionData(ctx, on_settled, 1, ENTRY_REJECTED, 1, &token)};
    if (entry == NULL || engine_stopped(plan->engine) != ENGINE_LIVE) return;
    *entry = (struct entry){
        .next = plan->entries, .id = id, .is_handler = is_handler, .outcome = JS_UNDEFINED};
    plan->entries = entry;
    JS_SetOpaque(token, entry);
    if (qjs_promise_then(ctx, returned, handlers))
        plan_send(plan, PLAN_DEFERRED, id, NULL, 0, NULL);
    JS_FreeValue(ctx, handlers[0]);
    JS_FreeValue(ctx, handlers[1]);
    JS_FreeValue(ctx, token);
    JS_FreeValue(ctx, returned);
}

/* A rejection that nothing handled is often why a promise was never settled. */
static JSValue describe_stall(struct plan *plan)
{
    JSContext *ctx = plan->ctx;
    JSValue text = JS_NewString(ctx, "The plan awaits a promise that nothing can settle");
    JSValue reason = JS_UNDEFINED;
    if (!engine_take_rejection(plan->engine, &reason)) return text;
    text = qjs_concat(ctx, text, JS_NewString(ctx, ", after an unhandled "));
    return qjs_concat(ctx, text, describe(plan, reason));
}

static void log_unhandled_rejections(struct plan *plan)
{
    JSContext *ctx = plan->ctx;
    JSValue reason = JS_UNDEFINED;
    for (int count = 0; engine_take_rejection(plan->engine, &reason); count++) {
        if (count >= MAX_REPORTED_REJECTIONS) {
            JS_FreeValue(ctx, reason);
            continue;
        }
        JSValue text =
            qjs_concat(ctx, JS_NewString(ctx, "Unhandled rejection: "), describe(plan, reason));
        if (JS_IsException(text)) return;
        plan_log(plan, PLAN_LEVEL_ERROR, &text, 1);
        JS_FreeValue(ctx, text);
    }
}

static void end_entry(struct plan *plan, const struct entry *entry)
{
    JSValue reason = JS_UNDEFINED;
    bool has_returned = entry->state == ENTRY_FULFILLED;
    if (has_returned && entry->id == BODY && engine_take_rejection(plan->engine, &reason)) {
        send_failure(plan, BODY, describe(plan, reason));
    } else if (has_returned) {
        log_unhandled_rejections(plan);
        send_outcome(plan, entry->id, entry->is_handler, entry->outcome);
    } else if (entry->state == ENTRY_REJECTED) {
        send_failure(plan, entry->id, describe(plan, entry->outcome));
    } else {
        send_failure(plan, entry->id, describe_stall(plan));
    }
}

/* With no tool call open, only a later entry can wake a waiting one. The body has none after it,
 * but a click may well settle what an earlier handler awaits. */
static void find_stalls(struct plan *plan)
{
    bool handler_waits = false;
    for (struct entry *entry = plan->entries; entry != NULL; entry = entry->next) {
        if (entry->state != ENTRY_WAITING) continue;
        if (entry->id == BODY)
            entry->state = ENTRY_UNREACHABLE;
        else
            handler_waits = true;
    }
    if (handler_waits) JS_RunGC(JS_GetRuntime(plan->ctx));
}

void plan_settle_entries(struct plan *plan)
{
    if (plan->calls.count == 0) find_stalls(plan);
    struct entry **link = &plan->entries;
    while (*link != NULL && engine_stopped(plan->engine) == ENGINE_LIVE) {
        struct entry *entry = *link;
        bool has_work =
            entry->id == BODY && entry->state == ENTRY_FULFILLED && plan->calls.count > 0;
        if (entry->state == ENTRY_WAITING || has_work) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        end_entry(plan, entry);
        /* The token of a stalled body still points here. */
        if (entry->id != BODY) js_free(plan->ctx, entry);
    }
    if (plan->entries == NULL && plan->calls.count == 0) log_unhandled_rejections(plan);
}
