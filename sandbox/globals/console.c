/* console.table and the like. They are js/script/console.ts, which is compiled only when a script
 * asks `console` for a member that it lacks. */
#include <script/console.h>

#include "native.h"

static JSClassID extras_class;

static JSValue get_extra(JSContext *ctx, JSValueConst extras, JSAtom key, JSValueConst console)
{
    static const char source[] = "(()=>{" SCRIPT_CONSOLE "return consoleExtras})()";
    OWNED(made, JS_GetPrototype(ctx, extras));
    if (JS_IsNull(made)) {
        OWNED(make, JS_Eval(ctx, source, sizeof source - 1, QJS_BUILTIN_FILENAME, 0));
        if (JS_IsException(make)) return JS_EXCEPTION;
        made = JS_Call(ctx, make, JS_UNDEFINED, 1, &console);
        if (JS_IsException(made) || JS_SetPrototype(ctx, extras, made) < 0) return JS_EXCEPTION;
    }
    return JS_GetProperty(ctx, made, key);
}

JSValue globals_new_console(JSContext *ctx)
{
    static JSClassExoticMethods methods = {.get_property = get_extra};
    if (globals_of(ctx) == NULL) return JS_NewObject(ctx);
    JS_NewClass(JS_GetRuntime(ctx), JS_NewClassID(&extras_class),
                &(JSClassDef){.class_name = "Object", .exotic = &methods});
    OWNED(extras, JS_NewObjectProtoClass(ctx, JS_NULL, extras_class));
    return JS_NewObjectProto(ctx, extras);
}
