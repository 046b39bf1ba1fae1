/* `tools.name(input)`: a frame goes out, and an input settles the promise. */
#include "../globals/globals.h"
#include "cell.h"

struct open_call {
    bool open;
    JSValue settlers[2]; /* Resolve and reject. */
    JSValue error;       /* Made at the call, so that it carries the call's line. */
    JSValue tool;
};

static bool send_call(struct cell *cell, JSValueConst tool, JSValueConst input)
{
    JSContext *ctx = cell->ctx;
    JSValue json = JS_IsUndefined(input) ? JS_NewString(ctx, "{}") : json_exact(ctx, input);
    bool sent = false;
    if (JS_IsUndefined(json)) {
        JS_ThrowTypeError(ctx, "a tool's input must be an object");
    } else if (cell->call_count >= cell->limits.calls) {
        JS_ThrowRangeError(ctx, "a cell may make %u calls (limits.cell_calls)", cell->limits.calls);
    } else if (!JS_IsException(json)) {
        DynBuf *out = cell_begin_frame(cell->run, "call");
        sent = cell_put_string(ctx, out, ",\"tool\":", tool, true) &&
               cell_put_string(ctx, out, ",\"input\":", json, false) && dbuf_putc(out, '}') == 0 &&
               cell_send(cell, out, "the call");
    }
    JS_FreeValue(ctx, json);
    return sent;
}

/* Takes `value`, and the functions. */
static void settle(JSContext *ctx, JSValue settlers[2], bool rejects, JSValue value)
{
    JS_FreeValue(ctx, JS_Call(ctx, settlers[rejects], JS_UNDEFINED, 1, &value));
    JS_FreeValue(ctx, value);
    JS_FreeValue(ctx, settlers[0]);
    JS_FreeValue(ctx, settlers[1]);
}

static JSValue call_tool(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv, int magic,
                         JSValue *name)
{
    (void)self, (void)magic;
    if (!globals_check_tool_arguments(ctx, argc, argv)) return JS_EXCEPTION;
    struct cell *cell = cell_of(ctx);
    struct open_call call = {.open = true};
    JSValue promise = JS_NewPromiseCapability(ctx, call.settlers);
    if (JS_IsException(promise)) return promise;
    if (!send_call(cell, *name, argv[0])) {
        settle(ctx, call.settlers, true, JS_GetException(ctx));
        return promise;
    }

    uint32_t count = cell->call_count;
    if ((count & (count - 1)) == 0) { /* Full, at each power of two. */
        struct open_call *grown = js_realloc(ctx, cell->calls, ((2 * count) + 1) * sizeof call);
        if (grown == NULL) return JS_EXCEPTION;
        cell->calls = grown;
    }
    JS_ThrowInternalError(ctx, "the call failed");
    call.error = JS_GetException(ctx);
    call.tool = JS_DupValue(ctx, *name);
    cell->calls[cell->call_count++] = call;
    cell->open_calls++;
    return promise;
}

static JSValue new_tool(JSContext *ctx, JSValue name)
{
    JSValue function = JS_NewCFunctionData(ctx, call_tool, 1, 0, 1, &name);
    JS_FreeValue(ctx, name);
    return function;
}

/* Any other name can be called too. The core then says that there is no such tool, which helps more
 * than "not a function", and a cell replays alike after a tool it used has been removed. Like
 * `document.all`, such a function is falsy and its type is "undefined". */
static JSValue get_unlisted(JSContext *ctx, JSValueConst object, JSAtom atom, JSValueConst receiver)
{
    (void)object, (void)receiver;
    JSValue name = JS_AtomToValue(ctx, atom);
    const char *text = JS_IsString(name) ? JS_ToCString(ctx, name) : NULL;
    bool is_protocol = text == NULL || strcmp(text, "then") == 0 || strcmp(text, "toJSON") == 0;
    JS_FreeCString(ctx, text);
    if (is_protocol) {
        JS_FreeValue(ctx, name);
        return JS_UNDEFINED;
    }
    JSValue tool = new_tool(ctx, name);
    if (cell_of(ctx)->language == CELL_LANGUAGE_1) return tool;
    JS_SetIsHTMLDDA(ctx, tool);
    JSValue plain = JS_NewObject(ctx);
    JSValue inherited = JS_GetProperty(ctx, plain, atom); /* Such as hasOwnProperty. */
    JS_FreeValue(ctx, plain);
    if (JS_IsUndefined(inherited)) return tool;
    JS_FreeValue(ctx, tool);
    return inherited;
}

void calls_install(struct cell *cell, JSValueConst global, struct span names)
{
    static JSClassExoticMethods methods = {.get_property = get_unlisted};
    static JSClassID class_id;
    JSContext *ctx = cell->ctx;
    JS_NewClass(JS_GetRuntime(ctx), JS_NewClassID(&class_id),
                &(JSClassDef){.class_name = "Tools", .exotic = &methods});
    JSValue tools = JS_NewObjectProto(ctx, JS_NewObjectClass(ctx, (int)class_id));
    JSValue list = cell_parse(cell, names);
    for (uint32_t i = 0; JS_IsObject(list); i++) {
        JSValue name = JS_GetPropertyUint32(ctx, list, i);
        if (!JS_IsString(name)) break;
        JSAtom key = JS_ValueToAtom(ctx, name);
        JS_DefinePropertyValue(ctx, tools, key, new_tool(ctx, name), JS_PROP_C_W_E);
    }
    JS_SetPropertyStr(ctx, global, "tools", tools);
}

void calls_settle(struct cell *cell, const struct frame *input)
{
    JSContext *ctx = cell->ctx;
    uint64_t number = frame_number(input, "call");
    if (number == 0) return;
    if (number > cell->call_count || !cell->calls[number - 1].open) {
        cell_end(cell, "diverged", "");
        return;
    }
    struct open_call call = cell->calls[number - 1];
    cell->calls[number - 1].open = false;
    cell->open_calls--;

    bool rejects = !frame_is(input, "status", "completed");
    JSValue value = cell_parse(cell, frame_get(input, "value"));
    if (JS_IsException(value)) {
        settle(ctx, call.settlers, true, JS_GetException(ctx));
    } else if (rejects) {
        JSValue status = cell_parse(cell, frame_get(input, "status"));
        JSValue message = JS_IsString(value)
                              ? JS_DupValue(ctx, value)
                              : JS_JSONStringify(ctx, value, JS_UNDEFINED, JS_UNDEFINED);
        JS_FreeValue(ctx, value);
        JS_SetPropertyStr(ctx, call.error, "name", JS_NewString(ctx, "ToolError"));
        JS_SetPropertyStr(ctx, call.error, "tool", JS_DupValue(ctx, call.tool));
        JS_SetPropertyStr(ctx, call.error, "status", JS_IsException(status) ? JS_NULL : status);
        JS_DefinePropertyValueStr(ctx, call.error, "message",
                                  JS_IsException(message) ? JS_NULL : message, JS_PROP_C_W_E);
        settle(ctx, call.settlers, true, JS_DupValue(ctx, call.error));
    } else {
        settle(ctx, call.settlers, false, value);
    }
    JS_FreeValue(ctx, call.error);
    JS_FreeValue(ctx, call.tool);
}
