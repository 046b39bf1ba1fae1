#include "../engine/internals.h"
#include "state.h"

/* Logs wait in the outbox until the guest does, and must not be what fills its memory. */
enum { MAX_LOG_BYTES_PER_STEP = 1024 * 1024 };

bool plan_send(struct plan *plan, enum plan_message kind, uint32_t id, const JSValueConst *values,
               int count, const struct value_rules *rules)
{
    struct value_buffer *outbox = &plan->outbox;
    if (outbox->size != plan->outbox_whole) {
        JS_ThrowTypeError(plan->ctx,
                          "A getter cannot call a tool while its object is being copied");
        return false;
    }
    bool ok = value_put_count(plan->ctx, outbox, kind, id);
    for (int i = 0; ok && i < count; i++) ok = value_write(plan->ctx, outbox, values[i], rules);
    if (ok)
        plan->outbox_whole = outbox->size;
    else
        outbox->size = plan->outbox_whole;
    return ok;
}

static void send_log(struct plan *plan, uint32_t level, JSValueConst *arguments, int count)
{
    static const struct value_rules rules = {.lenient = true};
    JSValue *elements = NULL;
    JSValue list = qjs_new_array(plan->ctx, (uint32_t)count, &elements);
    if (!JS_IsException(list)) {
        for (int i = 0; i < count; i++) elements[i] = JS_DupValue(plan->ctx, arguments[i]);
    }
    /* Logging never throws, even if a getter does. */
    if (JS_IsException(list) || !plan_send(plan, PLAN_LOG, level, &list, 1, &rules)) {
        JS_FreeValue(plan->ctx, JS_GetException(plan->ctx));
    }
    JS_FreeValue(plan->ctx, list);
}

void plan_log(struct plan *plan, uint32_t level, JSValueConst *arguments, int count)
{
    if (plan->logged_bytes == SIZE_MAX) return;
    if (plan->logged_bytes < MAX_LOG_BYTES_PER_STEP) {
        size_t before = plan->outbox_whole;
        send_log(plan, level, arguments, count);
        plan->logged_bytes += plan->outbox_whole - before;
        return;
    }
    plan->logged_bytes = SIZE_MAX;
    JSValue notice =
        JS_NewString(plan->ctx, "Console output passed 1 MiB; the rest is dropped until "
                                "the plan next waits.");
    if (!JS_IsException(notice)) send_log(plan, PLAN_LEVEL_WARN, &notice, 1);
    JS_FreeValue(plan->ctx, notice);
}
