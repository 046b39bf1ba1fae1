/* Iterator, and the helpers that every built-in iterator inherits from it. */
#include <math.h>

#include "native.h"

enum kind {
    /* These give a helper, which reads its source only when it is read itself. */
    MAP,
    FILTER,
    FLAT_MAP,
    TAKE,
    DROP,
    /* These read the source at once. */
    TO_ARRAY,
    FOR_EACH,
    REDUCE,
    SOME,
    EVERY,
    FIND,
};

/* A source is two slots: an iterator and its `next`. */
enum { SOURCE, SOURCE_NEXT, INNER, INNER_NEXT, CALLBACK, SLOT_COUNT };

struct helper {
    double index;
    double remaining; /* To take or to drop. */
    enum kind kind;
    bool is_running;
    bool is_done;
};

static JSValue close_and_throw(JSContext *ctx, JSValueConst iterator)
{
    qjs_iterator_close(ctx, iterator, true);
    return JS_EXCEPTION;
}

/* Takes `iterator`, which may be an exception. */
static bool open_source(JSContext *ctx, JSValue source[2], JSValue iterator)
{
    if (JS_IsException(iterator)) return false;
    replace(ctx, &source[0], iterator);
    if (!JS_IsObject(iterator)) {
        JS_ThrowTypeError(ctx, "an iterator must be an object");
        return false;
    }
    replace(ctx, &source[1], JS_GetPropertyStr(ctx, iterator, "next"));
    return !JS_IsException(source[1]);
}

/* The iterator of an iterable; anything else is taken for an iterator itself. */
static JSValue iterator_in(JSContext *ctx, JSValueConst value, bool takes_string)
{
    if (!JS_IsObject(value) && !(takes_string && JS_IsString(value)))
        return JS_ThrowTypeError(ctx, "an iterable object or an iterator was expected");
    OWNED(method, qjs_iterator_method(ctx, value));
    if (JS_IsUndefined(method) || JS_IsNull(method)) return JS_DupValue(ctx, value);
    return JS_IsException(method) ? method : JS_Call(ctx, method, value, 0, NULL);
}

static JSValue advance(JSContext *ctx, JSValue *slots, struct helper *helper, bool *done)
{
    for (;;) {
        if (!JS_IsUndefined(slots[INNER])) {
            JSValue inner = qjs_iterator_next(ctx, slots[INNER], slots[INNER_NEXT], done);
            if (JS_IsException(inner)) return close_and_throw(ctx, slots[SOURCE]);
            if (!*done) return inner;
            replace(ctx, &slots[INNER], JS_UNDEFINED);
        }
        if (helper->kind == TAKE && helper->remaining-- <= 0) {
            *done = true;
            return qjs_iterator_close(ctx, slots[SOURCE], false) ? JS_UNDEFINED : JS_EXCEPTION;
        }
        OWNED(value, qjs_iterator_next(ctx, slots[SOURCE], slots[SOURCE_NEXT], done));
        if (*done || JS_IsException(value) || helper->kind == TAKE) return JS_DupValue(ctx, value);
        if (helper->kind == DROP) {
            if (helper->remaining-- > 0) continue;
            return JS_DupValue(ctx, value);
        }
        JSValueConst arguments[] = {value, JS_NewFloat64(ctx, helper->index++)};
        OWNED(mapped, JS_Call(ctx, slots[CALLBACK], JS_UNDEFINED, 2, arguments));
        if (JS_IsException(mapped)) return close_and_throw(ctx, slots[SOURCE]);
        if (helper->kind == MAP) return JS_DupValue(ctx, mapped);
        if (helper->kind == FILTER && JS_ToBool(ctx, mapped)) return JS_DupValue(ctx, value);
        if (helper->kind == FLAT_MAP &&
            !open_source(ctx, &slots[INNER], iterator_in(ctx, mapped, false))) {
            return close_and_throw(ctx, slots[SOURCE]);
        }
    }
}

static JSValue finish(JSContext *ctx, const JSValue *slots)
{
    if (!JS_IsUndefined(slots[INNER]) && !qjs_iterator_close(ctx, slots[INNER], false))
        return close_and_throw(ctx, slots[SOURCE]);
    return qjs_iterator_close(ctx, slots[SOURCE], false) ? JS_UNDEFINED : JS_EXCEPTION;
}

/* `next`, or with `magic` set, `return`. */
NATIVE(resume)
{
    struct instance *instance = instance_of(ctx, self, CLASS_iterator_helper);
    if (instance == NULL || !qjs_check_stack(ctx)) return JS_EXCEPTION;
    struct helper *helper = instance->data;
    if (helper->is_running) return JS_ThrowTypeError(ctx, "the iterator is already running");
    if (helper->is_done) return qjs_iterator_result(ctx, JS_UNDEFINED, true);
    bool done = magic != 0;
    helper->is_running = true;
    JSValue value =
        done ? finish(ctx, instance->slots) : advance(ctx, instance->slots, helper, &done);
    helper->is_running = false;
    helper->is_done = done || JS_IsException(value);
    return qjs_iterator_result(ctx, value, done);
}

/* Takes `iterator`, which may be an exception. */
static JSValue new_helper(JSContext *ctx, JSValue iterator, struct helper settings,
                          JSValueConst callback)
{
    OWNED(source, iterator);
    struct instance *instance = NULL;
    OWNED(object, instance_new(ctx, CLASS_iterator_helper, JS_UNDEFINED, &instance));
    if (instance == NULL || !open_source(ctx, instance->slots, JS_DupValue(ctx, source)))
        return JS_EXCEPTION;
    *(struct helper *)instance->data = settings;
    instance->slots[CALLBACK] = JS_DupValue(ctx, callback);
    return JS_DupValue(ctx, object);
}

static JSValue consume(JSContext *ctx, JSValueConst iterator, enum kind kind, int argc,
                       JSValueConst *argv)
{
    OWNED(next, JS_GetPropertyStr(ctx, iterator, "next"));
    if (JS_IsException(next)) return next;
    OWNED(result, kind == TO_ARRAY ? JS_NewArray(ctx)
                  : kind == REDUCE ? JS_DupValue(ctx, ARG(1))
                                   : JS_UNDEFINED);
    bool needs_first = kind == REDUCE && argc < 2;
    for (int64_t index = 0;; index++) {
        bool done = false;
        OWNED(value, qjs_iterator_next(ctx, iterator, next, &done));
        if (JS_IsException(value)) return value;
        if (done) break;
        if (kind == TO_ARRAY) {
            if (!push(ctx, result, JS_DupValue(ctx, value))) return JS_EXCEPTION;
            continue;
        }
        JSValueConst arguments[] = {result, value, JS_NewInt64(ctx, index)};
        int skipped = kind != REDUCE;
        OWNED(answer, needs_first
                          ? JS_DupValue(ctx, value)
                          : JS_Call(ctx, argv[0], JS_UNDEFINED, 3 - skipped, arguments + skipped));
        if (JS_IsException(answer)) return close_and_throw(ctx, iterator);
        needs_first = false;
        if (kind == REDUCE) replace(ctx, &result, JS_DupValue(ctx, answer));
        if (kind < SOME || JS_ToBool(ctx, answer) == (kind == EVERY)) continue;
        if (!qjs_iterator_close(ctx, iterator, false)) return JS_EXCEPTION;
        return kind == FIND ? JS_DupValue(ctx, value) : JS_NewBool(ctx, kind == SOME);
    }
    if (needs_first)
        return JS_ThrowTypeError(ctx, "reduce of an empty iterator needs a first value");
    return kind == SOME || kind == EVERY ? JS_NewBool(ctx, kind == EVERY)
                                         : JS_DupValue(ctx, result);
}

NATIVE(apply_helper)
{
    if (!JS_IsObject(self)) return JS_ThrowTypeError(ctx, "`this` is not an iterator");
    struct helper settings = {.kind = magic};
    if (magic == TAKE || magic == DROP) {
        if (JS_ToFloat64(ctx, &settings.remaining, argv[0]) != 0) return JS_EXCEPTION;
        settings.remaining = trunc(settings.remaining);
        if (!(settings.remaining >= 0))
            return JS_ThrowRangeError(ctx, "the count must be 0 or more");
    } else if (magic != TO_ARRAY && !JS_IsFunction(ctx, argv[0])) {
        return JS_ThrowTypeError(ctx, "not a function");
    }
    if (magic >= TO_ARRAY) return consume(ctx, self, magic, argc, argv);
    return new_helper(ctx, JS_DupValue(ctx, self), settings, argv[0]);
}

NATIVE(from)
{
    OWNED(iterator, iterator_in(ctx, argv[0], true));
    if (globals_is_iterator(ctx, iterator)) return JS_DupValue(ctx, iterator);
    return new_helper(ctx, JS_DupValue(ctx, iterator), (struct helper){.kind = DROP}, JS_UNDEFINED);
}

NATIVE(construct)
{
    if (JS_StrictEq(ctx, self, globals_of(ctx)->constructors[CLASS_iterator]))
        return JS_ThrowTypeError(ctx, "Iterator is abstract: extend it, or use Iterator.from");
    OWNED(prototype, JS_GetPropertyStr(ctx, self, "prototype"));
    return JS_IsException(prototype) ? prototype : JS_NewObjectProto(ctx, prototype);
}

static JSValue existing_prototype(JSContext *ctx)
{
    return JS_DupValue(ctx, qjs_iterator_prototype(ctx));
}

const member iterator_methods[] = {
    CLASS("constructor", CLASS_iterator),
    JS_PROP_STRING_DEF("[Symbol.toStringTag]", "Iterator", JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE),
    METHOD("map", 1, apply_helper, MAP),
    METHOD("filter", 1, apply_helper, FILTER),
    METHOD("flatMap", 1, apply_helper, FLAT_MAP),
    METHOD("take", 1, apply_helper, TAKE),
    METHOD("drop", 1, apply_helper, DROP),
    METHOD("toArray", 0, apply_helper, TO_ARRAY),
    METHOD("forEach", 1, apply_helper, FOR_EACH),
    METHOD("reduce", 1, apply_helper, REDUCE),
    METHOD("some", 1, apply_helper, SOME),
    METHOD("every", 1, apply_helper, EVERY),
    METHOD("find", 1, apply_helper, FIND),
    {0},
};

static const member statics[] = {METHOD("from", 1, from, 0), {0}};

const struct native_class iterator_class = {"Iterator", construct, .statics = statics,
                                            .make_prototype = existing_prototype};

static const member helper_members[] = {
    JS_PROP_STRING_DEF("[Symbol.toStringTag]", "Iterator Helper", JS_PROP_CONFIGURABLE),
    METHOD("next", 0, resume, 0),
    METHOD("return", 0, resume, 1),
    {0},
};

const struct native_class iterator_helper_class = {
    "Iterator Helper", .slot_count = SLOT_COUNT, .data_bytes = sizeof(struct helper),
    .members = helper_members, .make_prototype = new_iterator_prototype};
