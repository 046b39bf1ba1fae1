/* The `html` tag. A template is an object of a class of its own, so no data can pass for one. */
#include "../engine/internals.h"
#include "state.h"

struct markup {
    JSValue strings, values;
};

static JSClassID template_class;

static void template_finalize(JSRuntime *rt, JSValue object)
{
    struct markup *markup = JS_GetOpaque(object, template_class);
    if (markup == NULL) return;
    JS_FreeValueRT(rt, markup->strings);
    JS_FreeValueRT(rt, markup->values);
    js_free_rt(rt, markup);
}

static void template_mark(JSRuntime *rt, JSValueConst object, JS_MarkFunc *mark)
{
    const struct markup *markup = JS_GetOpaque(object, template_class);
    if (markup == NULL) return;
    JS_MarkValue(rt, markup->strings, mark);
    JS_MarkValue(rt, markup->values, mark);
}

bool plan_open_template(JSValueConst object, JSValueConst parts[2])
{
    const struct markup *markup = JS_GetOpaque(object, template_class);
    if (markup == NULL) return false;
    parts[0] = markup->strings;
    parts[1] = markup->values;
    return true;
}

/* The array that a tagged template passes is frozen, and one copied from data never is. */
static bool is_template_literal(JSContext *ctx, JSValueConst strings)
{
    return JS_IsObject(strings) && qjs_kind_of(ctx, strings) == QJS_ARRAY &&
           JS_IsExtensible(ctx, strings) == 0;
}

static JSValue html_tag(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self;
    if (argc == 0 || !is_template_literal(ctx, argv[0])) {
        return JS_ThrowTypeError(ctx, "html must be used as a template tag: html`<p>...</p>`");
    }
    JSValue object = JS_NewObjectClass(ctx, (int)template_class);
    JSValue *elements = NULL;
    JSValue values = qjs_new_array(ctx, (uint32_t)argc - 1, &elements);
    struct markup *markup = js_malloc(ctx, sizeof *markup);
    /* Only the memory limit fails these, and then the whole heap goes. */
    if (JS_IsException(object) || JS_IsException(values) || markup == NULL) return JS_EXCEPTION;
    for (int i = 1; i < argc; i++) elements[i - 1] = JS_DupValue(ctx, argv[i]);
    *markup = (struct markup){JS_DupValue(ctx, argv[0]), values};
    JS_SetOpaque(object, markup);
    return object;
}

/* Without this, `rows.map(...).join("")` would print [object Object]. */
static JSValue template_to_string(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self, (void)argc, (void)argv;
    return JS_ThrowTypeError(ctx, "An html template is not a string: put it, or an array of them, "
                                  "in a slot of another template");
}

bool plan_add_html(struct plan *plan)
{
    static const JSClassDef definition = {
        .class_name = "Template", .finalizer = template_finalize, .gc_mark = template_mark};
    JSContext *ctx = plan->ctx;
    if (JS_NewClass(JS_GetRuntime(ctx), JS_NewClassID(&template_class), &definition) < 0)
        return false;
    JSValue prototype = JS_NewObject(ctx);
    if (JS_IsException(prototype)) return false;
    JS_SetClassProto(ctx, template_class, prototype);
    return JS_SetPropertyStr(ctx, prototype, "toString",
                             JS_NewCFunction(ctx, template_to_string, "toString", 0)) >= 0 &&
           plan_set_global(ctx, "html", JS_NewCFunction(ctx, html_tag, "html", 1));
}
