/* What a cell shows to the model, and when. */
#include "../engine/meter.h"
#include "../globals/globals.h"
#include "cell.h"

static bool continues_character(char byte)
{
    return ((uint8_t)byte & 0xC0U) == 0x80U;
}

/* Moves `text` up to the first whole character of its last `keep` bytes. */
static void omit_start(struct printed *printed, struct span *text, size_t keep)
{
    size_t cut = text->len > keep ? text->len - keep : 0;
    while (cut < text->len && continues_character(text->ptr[cut])) cut++;
    printed->omitted += cut;
    *text = (struct span){text->ptr + cut, text->len - cut};
}

static void trim_tail(struct printed *printed, size_t keep)
{
    struct span tail = span_in(&printed->tail);
    omit_start(printed, &tail, keep);
    memmove(printed->tail.buf, tail.ptr, tail.len);
    printed->tail.size = tail.len;
}

static void print(struct cell *cell, struct span text)
{
    struct printed *printed = &cell->printed;
    size_t half = cell->limits.output_bytes / 2;
    if (printed->tail.size == 0 && printed->omitted == 0) {
        size_t room = half - printed->head.size;
        size_t fits = text.len < room ? text.len : room;
        while (fits > 0 && fits < text.len && continues_character(text.ptr[fits])) fits--;
        put_span(&printed->head, (struct span){text.ptr, meter_bytes(fits)});
        text = (struct span){text.ptr + fits, text.len - fits};
    }
    if (text.len > half) {
        trim_tail(printed, 0);
        omit_start(printed, &text, half);
    }
    put_span(&printed->tail, (struct span){text.ptr, meter_bytes(text.len)});
    if (printed->tail.size > 2 * half) trim_tail(printed, half);
}

/* A string as it is, an error with its line, and any other object as JSON. */
static JSValue to_text(struct cell *cell, JSValueConst value)
{
    JSContext *ctx = cell->ctx;
    if (JS_IsError(ctx, value)) return engine_describe(cell->engine, value, CELL_FILENAME);
    if (!JS_IsObject(value) || JS_IsFunction(ctx, value)) return JS_ToString(ctx, value);
    return json_readable(ctx, value);
}

bool output_print(struct cell *cell, int count, JSValueConst *values)
{
    for (int i = 0; i < count; i++) {
        JSValue string = to_text(cell, values[i]);
        struct span text = {0};
        if (!JS_IsException(string)) text.ptr = JS_ToCStringLen(cell->ctx, &text.len, string);
        JS_FreeValue(cell->ctx, string);
        if (text.ptr == NULL) return false;
        if (i > 0) print(cell, span_of(" "));
        print(cell, text);
        JS_FreeCString(cell->ctx, text.ptr);
    }
    print(cell, span_of("\n"));
    return true;
}

void output_put(struct cell *cell, DynBuf *step)
{
    struct printed *printed = &cell->printed;
    trim_tail(printed, cell->limits.output_bytes / 2);
    if (printed->head.size > 0) put_quoted(step, ",\"text\":", span_in(&printed->head));
    if (printed->omitted > 0) put_number(step, ",\"omitted\":", printed->omitted);
    if (printed->tail.size > 0) put_quoted(step, ",\"tail\":", span_in(&printed->tail));
    printed->head.size = printed->tail.size = 0;
    printed->omitted = 0;
}

static JSValue text(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self;
    return output_print(cell_of(ctx), argc, argv) ? JS_UNDEFINED : JS_EXCEPTION;
}

static JSValue image(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self, (void)argc;
    struct cell *cell = cell_of(ctx);
    JSValue data = JS_IsObject(argv[0]) ? JS_GetPropertyStr(ctx, argv[0], "data") : JS_NULL;
    JSValue type = JS_IsString(data) ? JS_GetPropertyStr(ctx, argv[0], "mimeType") : JS_NULL;
    bool sent = false;
    if (JS_IsString(type)) {
        DynBuf *out = cell_begin_frame(cell->run, "image");
        sent = cell_put_string(ctx, out, ",\"mimeType\":", type, true) &&
               cell_put_string(ctx, out, ",\"data\":", data, true) && dbuf_putc(out, '}') == 0 &&
               cell_send(cell, out, "the image");
    } else {
        JS_ThrowTypeError(ctx, "image needs {data, mimeType}, with the data in base64");
    }
    JS_FreeValue(ctx, data);
    JS_FreeValue(ctx, type);
    return sent ? JS_UNDEFINED : JS_EXCEPTION;
}

static JSValue yield_control(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self, (void)argc, (void)argv;
    cell_of(ctx)->yields = true;
    return JS_UNDEFINED;
}

static JSValue exit_cell(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self, (void)argc;
    struct cell *cell = cell_of(ctx);
    if (JS_IsNumber(argv[0]) && JS_ToBool(ctx, argv[0]))
        cell_end(cell, "failed", "the script called exit with a status other than 0");
    engine_stop(cell->engine, ENGINE_HALTED);
    return engine_throw_stop(cell->engine);
}

void output_install(struct cell *cell, JSValueConst global)
{
    static const char *const levels[] = {"log", "info", "warn", "error", "debug"};
    JSContext *ctx = cell->ctx;
    JSValue console = globals_new_console(ctx);
    for (size_t i = 0; i < countof(levels); i++) cell_define(ctx, console, levels[i], text);
    JS_SetPropertyStr(ctx, global, "console", console);
    cell_define(ctx, global, "text", text);
    cell_define(ctx, global, "image", image);
    cell_define(ctx, global, "yield_control", yield_control);
    cell_define(ctx, global, "exit", exit_cell);
}
