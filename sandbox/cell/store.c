/* `store` and `load`. The core sends a session's values at the start, and takes the changes at the
 * end. */
#include <stdlib.h>

#include "../engine/meter.h"
#include "cell.h"

enum { MAX_CHANGED_KEYS = 1024 };

struct change {
    struct change *next;
    JSAtom key;
    DynBuf member; /* `"key":"JSON text"`, or null for a removal. */
};

/* Takes `member`. */
static bool note_change(struct cell *cell, JSAtom key, DynBuf member)
{
    struct change **found = NULL;
    struct change **link = &cell->changes;
    size_t count = 0;
    size_t bytes = meter_bytes(member.size);
    for (; *link != NULL; link = &(*link)->next, count++) {
        meter_step();
        if ((*link)->key == key)
            found = link;
        else
            bytes += (*link)->member.size;
    }
    bool fits = bytes <= cell->limits.store_bytes && !dbuf_error(&member);
    if (fits && found == NULL && count < MAX_CHANGED_KEYS) {
        *link = calloc(1, sizeof **link);
        if (*link != NULL) {
            (*link)->key = JS_DupAtom(cell->ctx, key);
            found = link;
        }
    }
    if (!fits || found == NULL) {
        dbuf_free(&member);
        JS_ThrowRangeError(cell->ctx, "a cell may store %d keys and %zu bytes (limits.store_bytes)",
                           MAX_CHANGED_KEYS, cell->limits.store_bytes);
        return false;
    }
    dbuf_free(&(*found)->member);
    (*found)->member = member;
    return true;
}

static JSValue store(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self, (void)argc;
    struct cell *cell = cell_of(ctx);
    if (!JS_IsString(argv[0])) return JS_ThrowTypeError(ctx, "store needs a string as its key");
    JSValue json = json_exact(ctx, argv[1]);
    if (JS_IsException(json)) return json;
    if (JS_IsUndefined(json) && !JS_IsUndefined(argv[1])) {
        return JS_ThrowTypeError(ctx, "store takes a JSON value, or undefined to remove one");
    }

    DynBuf member;
    dbuf_init(&member);
    bool written = cell_put_string(ctx, &member, "", argv[0], true) &&
                   (JS_IsUndefined(json) ? dbuf_putstr(&member, ":null") == 0
                                         : cell_put_string(ctx, &member, ":", json, true));
    if (!written) dbuf_set_error(&member);
    JSAtom key = JS_ValueToAtom(ctx, argv[0]);
    bool kept = note_change(cell, key, member);
    if (kept) JS_DefinePropertyValue(ctx, cell->stored, key, JS_DupValue(ctx, json), JS_PROP_C_W_E);
    JS_FreeAtom(ctx, key);
    JS_FreeValue(ctx, json);
    return kept ? JS_UNDEFINED : JS_EXCEPTION;
}

static JSValue load(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    (void)self, (void)argc;
    if (!JS_IsString(argv[0])) return JS_ThrowTypeError(ctx, "load needs a string as its key");
    JSAtom key = JS_ValueToAtom(ctx, argv[0]);
    JSValue json = JS_GetProperty(ctx, cell_of(ctx)->stored, key);
    JS_FreeAtom(ctx, key);
    if (!JS_IsString(json)) return json;

    size_t length = 0;
    const char *text = JS_ToCStringLen(ctx, &length, json);
    JSValue value = text != NULL ? JS_ParseJSON(ctx, text, length, "store") : JS_EXCEPTION;
    JS_FreeCString(ctx, text);
    JS_FreeValue(ctx, json);
    return value;
}

void store_install(struct cell *cell, JSValueConst global, struct span values)
{
    cell->stored = cell_parse(cell, values);
    if (!JS_IsObject(cell->stored)) cell->stored = JS_NewObject(cell->ctx);
    JS_SetPrototype(cell->ctx, cell->stored, JS_NULL);
    cell_define(cell->ctx, global, "store", store);
    cell_define(cell->ctx, global, "load", load);
}

void store_put_changes(const struct cell *cell, DynBuf *step)
{
    if (cell->changes == NULL) return;
    for (const struct change *change = cell->changes; change != NULL; change = change->next) {
        dbuf_putstr(step, change == cell->changes ? ",\"store\":{" : ",");
        put_span(step, span_in(&change->member));
    }
    dbuf_putc(step, '}');
}

void store_free(struct cell *cell)
{
    while (cell->changes != NULL) {
        struct change *change = cell->changes;
        cell->changes = change->next;
        dbuf_free(&change->member);
        free(change);
    }
}
