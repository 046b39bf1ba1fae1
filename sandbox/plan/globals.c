#include "../globals/globals.h"
#include "state.h"

bool plan_set_global(JSContext *ctx, const char *name, JSValue value)
{
    if (JS_IsException(value)) return false;
    JSValue global = JS_GetGlobalObject(ctx);
    int outcome = JS_DefinePropertyValueStr(ctx, global, name, value, JS_PROP_C_W_E);
    JS_FreeValue(ctx, global);
    return outcome >= 0;
}

/* console */

static JSValue console_log(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv,
                           int level)
{
    (void)self;
    plan_log(plan_of(ctx), (uint32_t)level, argv, argc);
    return JS_UNDEFINED;
}

bool plan_add_console(struct plan *plan)
{
    static const char *const levels[] = {"debug", "log", "info", "warn", "error"};
    JSContext *ctx = plan->ctx;
    JSValue console = globals_new_console(ctx);
    for (int level = 0; level <= PLAN_LEVEL_ERROR; level++) {
        const char *name = levels[level];
        JS_SetPropertyStr(
            ctx, console, name,
            JS_NewCFunctionMagic(ctx, console_log, name, 0, JS_CFUNC_generic_magic, level));
    }
    return plan_set_global(ctx, "console", console);
}

/* Host functions, such as an event's preventDefault */

static JSValue notify_host(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv,
                           int magic, JSValue *id)
{
    (void)self, (void)argc, (void)argv, (void)magic;
    bool sent =
        plan_send(plan_of(ctx), PLAN_NOTIFY, (uint32_t)JS_VALUE_GET_INT(*id), NULL, 0, NULL);
    return sent ? JS_UNDEFINED : JS_EXCEPTION;
}

JSValue plan_host_function(JSContext *ctx, uint32_t id)
{
    JSValue data = JS_NewInt32(ctx, (int32_t)id);
    return JS_NewCFunctionData(ctx, notify_host, 0, 0, 1, &data);
}
