#include "state.h"

bool handles_add(JSContext *ctx, struct handles *handles, JSValue object, uint32_t *id)
{
    if (handles->count == handles->capacity) {
        uint32_t capacity = (2 * handles->capacity) + 4;
        JSValue *slots = js_realloc(ctx, handles->slots, capacity * sizeof *slots);
        if (slots == NULL) {
            JS_FreeValue(ctx, object);
            return false;
        }
        for (uint32_t i = handles->capacity; i < capacity; i++) slots[i] = JS_NewUint32(ctx, i + 1);
        handles->first_free = handles->capacity;
        handles->slots = slots;
        handles->capacity = capacity;
    }
    *id = handles->first_free;
    handles->first_free = (uint32_t)JS_VALUE_GET_INT(handles->slots[*id]);
    handles->slots[*id] = object;
    handles->count++;
    return true;
}

JSValueConst handles_get(const struct handles *handles, uint32_t id)
{
    bool in_use = id < handles->capacity && JS_IsObject(handles->slots[id]);
    return in_use ? handles->slots[id] : JS_UNDEFINED;
}

JSValue handles_take(struct handles *handles, uint32_t id)
{
    JSValue object = handles_get(handles, id);
    if (JS_IsUndefined(object)) return object;
    handles->slots[id] = JS_NewUint32(NULL, handles->first_free);
    handles->first_free = id;
    handles->count--;
    return object;
}
