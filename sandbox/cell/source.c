/* Makes a cell's code a function's body, which allows `return` as well as `await`, and adds no line
 * before it. Models often wrap it in a function themselves, which would do nothing and succeed. */
#include "cell.h"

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

JSValue source_compile(struct cell *cell, struct span json)
{
    JSContext *ctx = cell->ctx;
    JSValue string = cell_parse(cell, json);
    struct span code = {0};
    if (JS_IsString(string)) code.ptr = JS_ToCStringLen(ctx, &code.len, string);
    JS_FreeValue(ctx, string);
    if (code.ptr == NULL) return JS_ThrowTypeError(ctx, "the cell has no code");

    bool is_wrapped = begins_with_function(code.ptr);
    DynBuf source;
    dbuf_init(&source);
    dbuf_putstr(&source, is_wrapped ? "(async()=>{const $cell=" : "(async()=>{");
    put_span(&source, code);
    dbuf_putstr(&source, is_wrapped ? "\n;return $cell()})()" : "\n})()");
    dbuf_putc(&source, '\0');
    JS_FreeCString(ctx, code.ptr);
    JSValue function = dbuf_error(&source) ? JS_ThrowOutOfMemory(ctx)
                                           : JS_Eval(ctx, (const char *)source.buf, source.size - 1,
                                                     CELL_FILENAME, JS_EVAL_FLAG_COMPILE_ONLY);
    dbuf_free(&source);
    return function;
}
