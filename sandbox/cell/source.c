/* Makes a cell's code a function's body, which allows `return` as well as `await`, and adds no line
 * before it. The rule for that is the plans' own, js/script, which runs in the cell's engine. */
#include <script/advice.h>
#include <script/body.h>
#include <script/outline.h>

#include "cell.h"

/* Evaluates the parts of a source, up to a NULL. */
static JSValue evaluate(JSContext *ctx, const struct span *parts, const char *filename, int flags)
{
    DynBuf source;
    dbuf_init(&source);
    for (; parts->ptr != NULL; parts++) put_span(&source, *parts);
    dbuf_putc(&source, '\0');
    JSValue value = dbuf_error(&source)
                        ? JS_ThrowOutOfMemory(ctx)
                        : JS_Eval(ctx, (const char *)source.buf, source.size - 1, filename, flags);
    dbuf_free(&source);
    return value;
}

/* A function of js/script, which `part` ends by returning. */
static JSValue load(JSContext *ctx, const char *part)
{
    const struct span parts[] = {
        span_of("(()=>{" SCRIPT_OUTLINE), span_of(part), span_of("})()"), {0}};
    return evaluate(ctx, parts, "script", JS_EVAL_FLAG_STRICT);
}

void source_prepare(struct cell *cell)
{
    if (JS_IsUndefined(cell->read_body))
        cell->read_body = load(cell->ctx, SCRIPT_BODY "return scriptBody");
}

/* Takes `code`. */
static JSValue read_body(struct cell *cell, JSValue code)
{
    JSContext *ctx = cell->ctx;
    struct span text = {0};
    text.ptr = JS_ToCStringLen(ctx, &text.len, code);
    bool is_plain = text.ptr != NULL && script_is_plain(text);
    JS_FreeCString(ctx, text.ptr);
    if (is_plain) return code;
    source_prepare(cell);
    if (JS_IsException(cell->read_body)) return JS_EXCEPTION;
    JSValue body = JS_Call(ctx, cell->read_body, JS_UNDEFINED, 1, &code);
    JS_FreeValue(ctx, code);
    return body;
}

/* Whether the code's first tokens are `async () =>`. Comments and spaces may lie between them. */
static bool begins_with_function(const char *at)
{
    for (const char *wanted = "async()=>"; *wanted != '\0';) {
        bool is_line_comment = strncmp(at, "//", 2) == 0;
        if (is_line_comment || strncmp(at, "/*", 2) == 0) {
            at = strstr(at + 2, is_line_comment ? "\n" : "*/");
            if (at == NULL) return false;
            at += is_line_comment ? 1 : 2;
        } else if (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') {
            at++;
        } else if (*at++ != *wanted++) {
            return false;
        }
    }
    return true;
}

static void fail_with_advice(struct cell *cell, JSValueConst body)
{
    JSContext *ctx = cell->ctx;
    JSValue thrown = JS_GetException(ctx);
    JSValue arguments[] = {engine_describe(cell->engine, thrown, CELL_FILENAME), body};
    JSValue advise = load(ctx, SCRIPT_ADVICE "return withAdvice");
    if (JS_IsException(arguments[0]) || JS_IsException(advise)) return;
    JSValue error = JS_Call(ctx, advise, JS_UNDEFINED, 2, arguments);
    const char *text = JS_ToCString(ctx, JS_IsString(error) ? error : arguments[0]);
    if (text != NULL && engine_stopped(cell->engine) == ENGINE_LIVE) cell_end(cell, "failed", text);
}

JSValue source_compile(struct cell *cell, struct span json)
{
    JSContext *ctx = cell->ctx;
    JSValue body = cell_parse(cell, json);
    if (!JS_IsString(body)) return JS_ThrowTypeError(ctx, "the cell has no code");
    if (cell->language != CELL_LANGUAGE_1) body = read_body(cell, body);
    struct span code = {0};
    if (!JS_IsException(body)) code.ptr = JS_ToCStringLen(ctx, &code.len, body);
    if (code.ptr == NULL) return JS_EXCEPTION;

    bool is_wrapped = cell->language == CELL_LANGUAGE_1 && begins_with_function(code.ptr);
    const struct span parts[] = {span_of(is_wrapped ? "(async()=>{const $cell=" : "(async()=>{"),
                                 code,
                                 span_of(is_wrapped ? "\n;return $cell()})()" : "\n})()"),
                                 {0}};
    JSValue function = evaluate(ctx, parts, CELL_FILENAME, JS_EVAL_FLAG_COMPILE_ONLY);
    if (JS_IsException(function)) fail_with_advice(cell, body);
    JS_FreeCString(ctx, code.ptr);
    JS_FreeValue(ctx, body);
    return function;
}
