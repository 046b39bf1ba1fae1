/* internals.h: the few things that QuickJS's public interface cannot do, or only slowly.
 * Only internals.c and the headers that it includes know QuickJS's structures. */
#ifndef SANDBOX_INTERNALS_H
#define SANDBOX_INTERNALS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <quickjs.h>

/* `state` must not be 0. */
void qjs_set_random_state(JSContext *ctx, uint64_t state);

/* QuickJS frees a shape with its last object, and so would build one for every loop and pattern. */
void qjs_keep_iterator_shapes(JSContext *ctx);

/* Makes the next jump or call ask the interrupt handler. */
void qjs_poll_soon(JSContext *ctx);

/* Collects cycles no later than when the heap holds `bytes`. */
void qjs_collect_by(JSRuntime *rt, size_t bytes);

bool qjs_is_promise(JSValueConst value);
bool qjs_promise_is_handled(JSValueConst promise);

/* As `await` does it, so a guest's own `then` is not consulted: fulfilled first, then rejected. */
bool qjs_promise_then(JSContext *ctx, JSValueConst promise, JSValueConst handlers[2]);

JSValueConst qjs_function_prototype(JSContext *ctx);

/* A string as QuickJS stores it: Latin-1, or UTF-16 if `wide`. */
struct qjs_text {
    const void *units;
    uint32_t length;
    bool wide;
};

/* Borrows from `string`, which must come from JS_ToString: that flattens a rope. */
struct qjs_text qjs_text_of(JSValueConst string);
JSValue qjs_new_string(JSContext *ctx, struct qjs_text text);

/* Joins two strings into a flat one; takes both, either of which may be an exception. */
JSValue qjs_concat(JSContext *ctx, JSValue left, JSValue right);

/* Parses decimal digits with an optional sign; takes `digits`. */
JSValue qjs_new_bigint(JSContext *ctx, JSValue digits);

/* What an object really is, whatever its prototype or properties claim. */
enum qjs_kind {
    QJS_OTHER,
    QJS_PLAIN, /* its prototype is Object.prototype */
    QJS_BARE,  /* it has no prototype */
    QJS_ARRAY,
    QJS_DATE,
    QJS_REGEXP,
    QJS_MAP,
    QJS_SET,
    QJS_BYTES, /* Uint8Array */
    QJS_ERROR,
};
enum qjs_kind qjs_kind_of(JSContext *ctx, JSValueConst object);

double qjs_date_time(JSContext *ctx, JSValueConst date);

/* A Map's keys and values in turn, or a Set's members, as a new array; and the reverse. */
JSValue qjs_collection_items(JSContext *ctx, JSValueConst collection);
JSValue qjs_new_collection(JSContext *ctx, enum qjs_kind kind);
bool qjs_collection_add(JSContext *ctx, JSValueConst collection, JSValueConst key,
                        JSValueConst value);

JSValue qjs_new_regexp(JSContext *ctx, JSValueConst source, JSValueConst flags);

/* An Error whose prototype is that of the standard error called `name`, if there is one. */
JSValue qjs_new_error(JSContext *ctx, JSValueConst name);

/* An array of `length` undefined elements, to be set through `*elements` before any guest code
 * runs. */
JSValue qjs_new_array(JSContext *ctx, uint32_t length, JSValue **elements);

/* Borrows the elements of an array without holes; of anything else, `*count` is 0. */
JSValue *qjs_array_elements(JSContext *ctx, JSValueConst array, uint32_t *count);

/* An object with the keys of `model`, a plain object to which exactly `count` data properties were
 * added. Its values are undefined, to be set through `*values` before any guest code runs. */
JSValue qjs_new_like(JSContext *ctx, JSValueConst model, uint32_t count, JSValue **values);

#endif
