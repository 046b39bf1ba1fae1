/* Slips that JavaScript lets pass, and that would give a tool something other than was meant. */
#include "native.h"

JSValue throw_unawaited(JSContext *ctx)
{
    return JS_ThrowTypeError(ctx, "a promise is not a string or a number: await it first");
}

/* Every conversion to a primitive comes here, since valueOf gives the promise itself. */
NATIVE(promise_to_string)
{
    return throw_unawaited(ctx);
}

const member mistakes_promise_methods[] = {METHOD("toString", 0, promise_to_string, 0), {0}};

bool globals_check_tool_arguments(JSContext *ctx, int argc, JSValueConst *argv)
{
    while (argc > 1 && JS_IsUndefined(argv[argc - 1])) argc--;
    if (argc <= 1 || globals_of(ctx) == NULL) return true;
    /* `ids.map(tools.get)` adds an index and the array, which a wrapper may pass on. */
    bool is_from_map = argc == 3 && JS_IsNumber(argv[1]) && qjs_class_of(argv[2]) == QJS_ARRAY;
    if (is_from_map || (argc <= 3 && qjs_is_called_back(ctx))) return true;
    JS_ThrowTypeError(ctx, "a tool takes one argument, but got %d: put them in one object", argc);
    return false;
}
