/* Turns whatever a guest threw into one line of text. */
#include <cutils.h>
#include <stdlib.h>

#include "engine.h"

enum { MAX_TEXT_BYTES = 8192 };

static void clear_exception(JSContext *ctx)
{
    JS_FreeValue(ctx, JS_GetException(ctx));
}

/* Takes `value`. False if it is undefined or has no text. */
static bool put_value(JSContext *ctx, DynBuf *out, JSValue value)
{
    size_t length = 0;
    bool is_missing = JS_IsException(value) || JS_IsUndefined(value);
    const char *text = is_missing ? NULL : JS_ToCStringLen(ctx, &length, value);
    JS_FreeValue(ctx, value);
    if (text == NULL) {
        clear_exception(ctx);
        return false;
    }
    size_t kept = length < MAX_TEXT_BYTES ? length : MAX_TEXT_BYTES;
    while (kept > 0 && ((uint8_t)text[kept] & 0xC0U) == 0x80U) kept--; /* whole characters */
    dbuf_put(out, (const uint8_t *)text, kept);
    if (kept < length) dbuf_putstr(out, "...");
    JS_FreeCString(ctx, text);
    return true;
}

/* Frames read `at f (name:3:7)`, and a syntax error's `at name:3:7`. 0 if there is none. */
static int line_in_stack(const char *stack, const char *filename)
{
    size_t length = strlen(filename);
    for (const char *at = stack; *at != '\0'; at++) {
        bool starts_name = (*at == '(' || *at == ' ') && strncmp(at + 1, filename, length) == 0;
        if (!starts_name || at[1 + length] != ':') continue;
        int line = 0;
        for (at += length + 2; *at >= '0' && *at <= '9' && line < INT32_MAX / 100; at++) {
            line = (line * 10) + (*at - '0');
        }
        return line;
    }
    return 0;
}

static void put_error(JSContext *ctx, DynBuf *out, JSValueConst error, const char *filename)
{
    if (!put_value(ctx, out, JS_GetPropertyStr(ctx, error, "name"))) dbuf_putstr(out, "Error");
    size_t name_end = out->size;
    dbuf_putstr(out, ": ");
    put_value(ctx, out, JS_GetPropertyStr(ctx, error, "message"));
    if (out->size == name_end + 2) out->size = name_end;

    JSValue stack = JS_GetPropertyStr(ctx, error, "stack");
    const char *text = JS_IsString(stack) ? JS_ToCString(ctx, stack) : NULL;
    int line = text != NULL ? line_in_stack(text, filename) : 0;
    if (line > 0) dbuf_printf(out, " (line %d)", line);
    JS_FreeCString(ctx, text);
    JS_FreeValue(ctx, stack);
    clear_exception(ctx);
}

static void put_other(JSContext *ctx, DynBuf *out, JSValueConst thrown)
{
    dbuf_putstr(out, "Uncaught ");
    if (JS_IsObject(thrown) &&
        put_value(ctx, out, JS_JSONStringify(ctx, thrown, JS_UNDEFINED, JS_UNDEFINED))) {
        return;
    }
    if (JS_IsUndefined(thrown))
        dbuf_putstr(out, "undefined");
    else if (JS_IsSymbol(thrown))
        dbuf_putstr(out, "symbol");
    else if (JS_IsObject(thrown))
        dbuf_putstr(out, "object that has no JSON form");
    else
        put_value(ctx, out, JS_DupValue(ctx, thrown));
}

static void *resize_in_guest(void *rt, void *block, size_t size)
{
    return js_realloc_rt(rt, block, size);
}

JSValue engine_describe(struct engine *engine, JSValueConst thrown, const char *filename)
{
    JSContext *ctx = engine_context(engine);
    DynBuf out;
    dbuf_init2(&out, JS_GetRuntime(ctx), resize_in_guest);
    if (JS_IsError(ctx, thrown))
        put_error(ctx, &out, thrown, filename);
    else
        put_other(ctx, &out, thrown);
    JSValue text = dbuf_error(&out) ? JS_ThrowOutOfMemory(ctx)
                                    : JS_NewStringLen(ctx, (const char *)out.buf, out.size);
    dbuf_free(&out);
    return text;
}
