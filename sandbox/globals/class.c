/* All the classes of this folder share one class of QuickJS's. */
#include "native.h"

#define CLASS_ADDRESS(name) &name##_class,
static const struct native_class *const classes[] = {CLASSES(CLASS_ADDRESS)};

static JSClassID class_id;

static void finalize(JSRuntime *rt, JSValue object)
{
    struct instance *instance = JS_GetOpaque(object, class_id);
    if (instance == NULL) return;
    for (int i = 0; i < classes[instance->index]->slot_count; i++)
        JS_FreeValueRT(rt, instance->slots[i]);
    js_free_rt(rt, instance);
}

static void mark(JSRuntime *rt, JSValueConst object, JS_MarkFunc *mark_child)
{
    struct instance *instance = JS_GetOpaque(object, class_id);
    for (int i = 0; instance != NULL && i < classes[instance->index]->slot_count; i++)
        JS_MarkValue(rt, instance->slots[i], mark_child);
}

bool classes_install(JSContext *ctx)
{
    static const JSClassDef shared = {"Object", .finalizer = finalize, .gc_mark = mark};
    return JS_NewClass(JS_GetRuntime(ctx), JS_NewClassID(&class_id), &shared) == 0;
}

static void build(JSContext *ctx, enum class_index index)
{
    struct globals *globals = globals_of(ctx);
    const struct native_class *definition = classes[index];
    if (JS_IsObject(globals->prototypes[index])) return;
    JSValue prototype =
        definition->make_prototype ? definition->make_prototype(ctx) : JS_NewObject(ctx);
    globals->prototypes[index] = prototype;
    if (definition->members != NULL) qjs_define(ctx, prototype, definition->members);
    if (definition->construct == NULL) return;

    JSValue constructor = JS_NewCFunctionMagic(
        ctx, definition->construct, definition->name, definition->length,
        definition->is_callable ? JS_CFUNC_constructor_or_func_magic : JS_CFUNC_constructor_magic,
        0);
    globals->constructors[index] = constructor;
    JS_DefinePropertyValueStr(ctx, constructor, "prototype", JS_DupValue(ctx, prototype), 0);
    if (definition->statics != NULL) qjs_define(ctx, constructor, definition->statics);
}

JSValue class_constructor(JSContext *ctx, UNUSED JSValueConst unused, int index)
{
    build(ctx, index);
    return JS_DupValue(ctx, globals_of(ctx)->constructors[index]);
}

JSValueConst class_prototype(JSContext *ctx, enum class_index index)
{
    build(ctx, index);
    return globals_of(ctx)->prototypes[index];
}

JSValue new_iterator_prototype(JSContext *ctx)
{
    return JS_NewObjectProto(ctx, qjs_iterator_prototype(ctx));
}

JSValue instance_new(JSContext *ctx, enum class_index index, JSValueConst target,
                     struct instance **instance)
{
    const struct native_class *definition = classes[index];
    *instance = NULL;
    OWNED(chosen, JS_IsObject(target) ? JS_GetPropertyStr(ctx, target, "prototype") : JS_NULL);
    if (JS_IsException(chosen)) return chosen;
    OWNED(object, JS_NewObjectProtoClass(
                      ctx, JS_IsObject(chosen) ? chosen : class_prototype(ctx, index), class_id));
    if (JS_IsException(object)) return object;
    struct instance *made = js_mallocz(
        ctx, sizeof *made + (definition->slot_count * sizeof(JSValue)) + definition->data_bytes);
    if (made == NULL) return JS_EXCEPTION;
    made->index = index;
    made->data = made->slots + definition->slot_count;
    for (int i = 0; i < definition->slot_count; i++) made->slots[i] = JS_UNDEFINED;
    JS_SetOpaque(object, made);
    *instance = made;
    return JS_DupValue(ctx, object);
}

struct instance *instance_of(JSContext *ctx, JSValueConst value, enum class_index index)
{
    struct instance *instance = JS_GetOpaque(value, class_id);
    if (instance != NULL && instance->index == index) return instance;
    JS_ThrowTypeError(ctx, "`this` is not a %s", classes[index]->name);
    return NULL;
}

void *instance_data(JSContext *ctx, JSValueConst value, enum class_index index)
{
    struct instance *instance = instance_of(ctx, value, index);
    return instance != NULL ? instance->data : NULL;
}

bool globals_is_url(JSValueConst value)
{
    const struct instance *instance = JS_GetOpaque(value, class_id);
    return instance != NULL &&
           (instance->index == CLASS_url || instance->index == CLASS_search_params);
}

bool globals_is_iterator(JSContext *ctx, JSValueConst value)
{
    return globals_of(ctx) != NULL && qjs_inherits(value, qjs_iterator_prototype(ctx));
}
