/* What the globals of a cell have in common. */
#include "cell.h"

void cell_end(struct cell *cell, const char *end, const char *error)
{
    if (cell->end != NULL) return;
    cell->end = end;
    dbuf_putstr(&cell->error, error);
}

void cell_fail(struct cell *cell)
{
    JSValue thrown = JS_GetException(cell->ctx);
    if (engine_stopped(cell->engine) != ENGINE_LIVE) return; /* The limit is the better reason. */
    JSValue described = engine_describe(cell->engine, thrown, CELL_FILENAME);
    const char *text = JS_IsException(described) ? NULL : JS_ToCString(cell->ctx, described);
    if (text != NULL) cell_end(cell, "failed", text);
}

DynBuf *cell_begin_frame(uint64_t run, const char *type)
{
    DynBuf *out = mailbox_begin(HAND_SEND, 0);
    dbuf_putstr(out, CELL_FRAME_PREFIX);
    dbuf_putstr(out, type);
    put_number(out, "\",\"run\":", run);
    return out;
}

bool cell_send(struct cell *cell, const DynBuf *out, const char *what)
{
    size_t start = mailbox_outbox_size() + sizeof(struct hand_message);
    struct span frame = {(const char *)out->buf + start, out->size - start};
    size_t left = cell->limits.sent_bytes - cell->sent_bytes;
    bool spent = left < cell->limits.frame_bytes;
    if (out->error || frame.len > (spent ? left : cell->limits.frame_bytes)) {
        JS_ThrowRangeError(cell->ctx, "%s was not dispatched: it would pass %s", what,
                           spent ? "limits.cell_bytes" : "max_frame_bytes");
        return false;
    }
    cell->sent_bytes += frame.len;
    if (cell->held_until == 0) return mailbox_end(SIZE_MAX);
    put_span(&cell->held, frame);
    dbuf_putc(&cell->held, '\n');
    if (dbuf_error(&cell->held)) engine_stop(cell->engine, ENGINE_OUT_OF_MEMORY);
    return true;
}

void cell_send_held(struct cell *cell)
{
    const char *frames = (const char *)cell->held.buf;
    for (size_t start = 0, at = 0; at < cell->held.size; at++) {
        if (frames[at] != '\n') continue;
        mailbox_post(HAND_SEND, 0, (struct span){frames + start, at - start});
        start = at + 1;
    }
    cell->held.size = 0;
    cell->held_until = 0;
}

JSValue cell_parse(struct cell *cell, struct span json)
{
    if (json.len == 0) return JS_UNDEFINED;
    ((char *)json.ptr)[json.len] = '\0'; /* QuickJS needs it, and the inbox allows it. */
    return JS_ParseJSON(cell->ctx, json.ptr, json.len, "frame");
}

bool cell_put_string(JSContext *ctx, DynBuf *out, const char *before, JSValueConst value,
                     bool quoted)
{
    struct span text = {0};
    text.ptr = JS_ToCStringLen(ctx, &text.len, value);
    if (text.ptr == NULL) return false;
    if (quoted) {
        put_quoted(out, before, text);
    } else {
        dbuf_putstr(out, before);
        put_span(out, text);
    }
    JS_FreeCString(ctx, text.ptr);
    return true;
}

void cell_define(JSContext *ctx, JSValueConst object, const char *name, JSCFunction *function)
{
    /* QuickJS pads the arguments to this length. */
    JS_SetPropertyStr(ctx, object, name, JS_NewCFunction(ctx, function, name, 2));
}
