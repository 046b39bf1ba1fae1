/* `tools`: every path under it is a function that asks the host to call the tool of that name. The
 * host answers for names that do not exist, so nothing is built for the tools a plan never uses. */
#include "../engine/integers.h"
#include "../engine/internals.h"
#include "../globals/globals.h"
#include "state.h"

/* An object of this class holds its path, as a string that ends in a dot unless it is empty. */
static JSClassID path_class;

static JSValueConst path_of(JSValueConst node)
{
    return JS_MKPTR(JS_TAG_STRING, JS_GetOpaque(node, path_class));
}

/* Takes `path`, a flat string or an exception. */
static JSValue node_new(JSContext *ctx, JSValue path)
{
    if (JS_IsException(path)) return path;
    JSValue node = JS_NewObjectClass(ctx, (int)path_class);
    if (JS_IsException(node))
        JS_FreeValue(ctx, path);
    else
        JS_SetOpaque(node, JS_VALUE_GET_PTR(path));
    return node;
}

static void node_finalize(JSRuntime *rt, JSValue node)
{
    JS_FreeValueRT(rt, path_of(node));
}

static JSValue child_new(JSContext *ctx, JSValueConst node, JSAtom key)
{
    JSValue name = qjs_concat(ctx, JS_DupValue(ctx, path_of(node)), JS_AtomToString(ctx, key));
    return node_new(ctx, qjs_concat(ctx, name, JS_NewString(ctx, ".")));
}

/* An object with a key for each name that comes next under `node`. */
static JSValue children_of(JSContext *ctx, JSValueConst node)
{
    size_t path_length = 0;
    const char *path = JS_ToCStringLen(ctx, &path_length, path_of(node));
    const char *names = JS_ToCString(ctx, plan_of(ctx)->tool_names);
    JSValue children = path && names ? JS_NewObjectProto(ctx, JS_NULL) : JS_EXCEPTION;
    for (const char *name = names; !JS_IsException(children) && *name != '\0';) {
        size_t length = strcspn(name, "\n");
        if (length > path_length && memcmp(name, path, path_length) == 0) {
            const char *rest = name + path_length;
            JSAtom key = JS_NewAtomLen(ctx, rest, strcspn(rest, ".\n"));
            JS_DefinePropertyValue(ctx, children, key, JS_TRUE, JS_PROP_C_W_E);
            JS_FreeAtom(ctx, key);
        }
        name += length + (name[length] == '\n');
    }
    JS_FreeCString(ctx, path);
    JS_FreeCString(ctx, names);
    return children;
}

/* Whether `child` is a tool, or the start of a tool's name. */
static bool is_listed(JSContext *ctx, JSValueConst child)
{
    size_t length = 0;
    const char *path = JS_ToCStringLen(ctx, &length, path_of(child));
    const char *names = JS_ToCString(ctx, plan_of(ctx)->tool_names);
    bool found = false;
    length--; /* Its last dot. */
    for (const char *name = names; path != NULL && name != NULL && !found;) {
        size_t name_length = strcspn(name, "\n");
        found = name_length >= length && memcmp(name, path, length) == 0 &&
                (name_length == length || name[length] == '.');
        name = name[name_length] == '\0' ? NULL : name + name_length + 1;
    }
    JS_FreeCString(ctx, path);
    JS_FreeCString(ctx, names);
    return found;
}

static int node_get_own(JSContext *ctx, JSPropertyDescriptor *descriptor, JSValueConst node,
                        JSAtom key)
{
    JSValue child = child_new(ctx, node, key);
    if (JS_IsException(child)) return -1;
    bool found = is_listed(ctx, child);
    if (found && descriptor != NULL)
        *descriptor = (JSPropertyDescriptor){JS_PROP_ENUMERABLE, child, JS_UNDEFINED, JS_UNDEFINED};
    else
        JS_FreeValue(ctx, child);
    return found;
}

static int node_keys(JSContext *ctx, JSPropertyEnum **keys, uint32_t *count, JSValueConst node)
{
    JSValue children = children_of(ctx, node);
    if (JS_IsException(children)) return -1;
    int outcome = JS_GetOwnPropertyNames(ctx, keys, count, children, JS_GPN_STRING_MASK);
    JS_FreeValue(ctx, children);
    return outcome;
}

static JSValue node_get(JSContext *ctx, JSValueConst node, JSAtom key, JSValueConst receiver)
{
    (void)receiver;
    JSValue name = JS_AtomToValue(ctx, key);
    bool is_symbol = JS_IsSymbol(name);
    JS_FreeValue(ctx, name);
    JSValue child = is_symbol ? JS_UNDEFINED : child_new(ctx, node, key);
    if (JS_IsException(child) || (!is_symbol && is_listed(ctx, child))) return child;
    /* Like `document.all`, a missing tool is falsy and its type is "undefined". */
    JS_SetIsHTMLDDA(ctx, child);
    /* `then`, `bind` and the like mean what they do on a function, unless a tool has the name. */
    JSValue reserved = JS_GetClassProto(ctx, path_class);
    if (is_symbol || JS_HasProperty(ctx, reserved, key) > 0) {
        JS_FreeValue(ctx, child);
        child = JS_GetProperty(ctx, reserved, key);
    }
    JS_FreeValue(ctx, reserved);
    return child;
}

static bool send_call(struct plan *plan, uint32_t id, JSValueConst node, JSValueConst input)
{
    static const struct value_rules rules = {.name = "input"};
    struct qjs_text path = qjs_text_of(path_of(node));
    if (path.length > 0) path.length--;
    JSValue values[] = {qjs_new_string(plan->ctx, path), input};
    bool sent = !JS_IsException(values[0]) && integers_check(plan->ctx, input) &&
                plan_send(plan, PLAN_TOOL, id, values, 2, &rules);
    JS_FreeValue(plan->ctx, values[0]);
    return sent;
}

static JSValue node_call(JSContext *ctx, JSValueConst node, JSValueConst self, int argc,
                         JSValueConst *argv, int flags)
{
    (void)self, (void)flags;
    if (!globals_check_tool_arguments(ctx, argc, argv)) return JS_EXCEPTION;
    struct plan *plan = plan_of(ctx);
    JSValue *settlers = NULL;
    JSValue pair = qjs_new_array(ctx, 2, &settlers);
    uint32_t id = 0;
    /* Only the memory limit or a stack overflow fails these. */
    if (JS_IsException(pair)) return pair;
    JSValue promise = JS_NewPromiseCapability(ctx, settlers);
    if (JS_IsException(promise)) {
        JS_FreeValue(ctx, pair);
        return promise;
    }
    if (!handles_add(ctx, &plan->calls, pair, &id)) return JS_EXCEPTION;
    if (!send_call(plan, id, node, argc > 0 ? argv[0] : JS_UNDEFINED)) {
        plan_answer_call(plan, id, true, JS_GetException(ctx));
    }
    return promise;
}

void plan_answer_call(struct plan *plan, uint32_t id, bool is_rejection, JSValue outcome)
{
    JSContext *ctx = plan->ctx;
    JSValue pair = handles_take(&plan->calls, id);
    if (JS_IsObject(pair)) {
        JSValue settle = JS_GetPropertyUint32(ctx, pair, is_rejection);
        JS_FreeValue(ctx, JS_Call(ctx, settle, JS_UNDEFINED, 1, &outcome));
        JS_FreeValue(ctx, settle);
    }
    JS_FreeValue(ctx, pair);
    JS_FreeValue(ctx, outcome);
}

bool plan_add_tools(struct plan *plan)
{
    static JSClassExoticMethods exotic = {.get_own_property = node_get_own,
                                          .get_own_property_names = node_keys,
                                          .get_property = node_get};
    static const JSClassDef definition = {
        .class_name = "Function", .finalizer = node_finalize, .call = node_call, .exotic = &exotic};
    JSContext *ctx = plan->ctx;
    if (JS_NewClass(JS_GetRuntime(ctx), JS_NewClassID(&path_class), &definition) < 0) return false;
    JSValue reserved = JS_NewObjectProto(ctx, qjs_function_prototype(ctx));
    JS_DefinePropertyValueStr(ctx, reserved, "then", JS_UNDEFINED, 0);
    JS_DefinePropertyValueStr(ctx, reserved, "toJSON", JS_UNDEFINED, 0);
    JS_SetClassProto(ctx, path_class, reserved);
    return plan_set_global(ctx, "tools", node_new(ctx, JS_NewString(ctx, "")));
}
