#include <stdarg.h>
#include <stdio.h>

#include "native.h"

enum { REFUSAL_BYTES = 400, LINE_BYTES = 24 };

static const member class_globals[] = {
    CLASS("DOMException", CLASS_dom_exception),
    CLASS("Iterator", CLASS_iterator),
    CLASS("TextDecoder", CLASS_text_decoder),
    CLASS("TextEncoder", CLASS_text_encoder),
    CLASS("URL", CLASS_url),
    CLASS("URLSearchParams", CLASS_search_params),
    {0},
};

/* An owner is a path from the global object. Members are built only when they are first read. */
static const struct {
    const char *owner;
    const member *members;
} additions[] = {
    {"", class_globals},
    {"", base64_globals},
    {"", clone_globals},
    {"", crypto_globals},
    {"", intl_globals},
    {"", recent_globals},
    {"Array", recent_array_statics},
    {"Array.prototype", locale_array_methods},
    {"BigInt.prototype", locale_number_methods},
    {"Date.prototype", locale_date_methods},
    {"Error", recent_error_statics},
    {"Number.prototype", locale_number_methods},
    {"Promise", recent_promise_statics},
    {"Promise.prototype", mistakes_promise_methods},
    {"RegExp", recent_regexp_statics},
    {"RegExp", missing_regexp_statics},
    {"Set.prototype", set_methods},
    {"String.prototype", locale_case_methods},
    {"String.prototype", locale_compare_methods},
    {"Uint8Array.prototype.__proto__", locale_array_methods},
};

struct globals *globals_of(JSContext *ctx)
{
    return JS_GetRuntimeOpaque(JS_GetRuntime(ctx));
}

static void add_members(JSContext *ctx, struct span path, const member *members)
{
    OWNED(owner, JS_GetGlobalObject(ctx));
    for (; path.len > 0; span_skip(&path, ".")) {
        struct span name = span_take_until(&path, ".");
        JSAtom key = JS_NewAtomLen(ctx, name.ptr, name.len);
        replace(ctx, &owner, JS_GetProperty(ctx, owner, key));
        JS_FreeAtom(ctx, key);
    }
    qjs_define(ctx, owner, members);
}

bool globals_install(JSContext *ctx)
{
    JS_SetRuntimeOpaque(JS_GetRuntime(ctx), js_mallocz(ctx, sizeof(struct globals)));
    if (globals_of(ctx) == NULL || !classes_install(ctx)) return false;
    for (size_t i = 0; i < countof(additions); i++)
        add_members(ctx, span_of(additions[i].owner), additions[i].members);
    qjs_define(ctx, qjs_iterator_prototype(ctx), iterator_methods);
    qjs_explain_faults(missing_explain);
    qjs_parse_dates(date_parse);
    return true;
}

void globals_seed(JSContext *ctx, const void *entropy, size_t size)
{
    struct globals *globals = globals_of(ctx);
    if (globals == NULL) return;
    memcpy(globals->entropy, entropy, size < GLOBALS_ENTROPY_BYTES ? size : GLOBALS_ENTROPY_BYTES);
}

JSValue refuse(JSContext *ctx, const char *format, ...)
{
    struct engine *engine = engine_of(ctx);
    char *text = js_malloc(ctx, REFUSAL_BYTES + LINE_BYTES);
    if (text == NULL || engine_stopped(engine) != ENGINE_LIVE) return engine_throw_stop(engine);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, REFUSAL_BYTES, format, arguments);
    va_end(arguments);
    int line = qjs_current_line(ctx);
    if (line > 0) snprintf(text + strlen(text), LINE_BYTES, " (line %d)", line);
    globals_of(ctx)->refusal = text;
    engine_stop(engine, ENGINE_HALTED);
    return engine_throw_stop(engine);
}

const char *globals_refusal(JSContext *ctx)
{
    return globals_of(ctx) != NULL ? globals_of(ctx)->refusal : NULL;
}
