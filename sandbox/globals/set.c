/* The methods of Set that take another set, or anything with `size`, `has` and `keys`. */
#include <math.h>

#include "native.h"

enum operation {
    UNION,
    INTERSECTION,
    DIFFERENCE,
    SYMMETRIC_DIFFERENCE,
    /* These give a boolean. */
    IS_SUBSET,
    IS_SUPERSET,
    IS_DISJOINT,
};

struct job {
    JSContext *ctx;
    enum operation operation;
    JSValueConst self;
    JSValueConst other;
    JSValueConst result;
    bool is_refuted;
};

static bool set_has(JSContext *ctx, JSValueConst set, JSValueConst key)
{
    return JS_ToBool(ctx, qjs_collection_get(ctx, set, key)) > 0;
}

/* Takes a key of one of the two sets, and whether the second has it too. */
static void visit(struct job *job, JSValueConst key, bool is_shared)
{
    enum operation operation = job->operation;
    if (operation >= IS_SUBSET) {
        job->is_refuted = is_shared == (operation == IS_DISJOINT);
    } else if (is_shared && (operation == DIFFERENCE || operation == SYMMETRIC_DIFFERENCE)) {
        qjs_collection_delete(job->ctx, job->result, key);
    } else if (operation == INTERSECTION ? is_shared : operation != DIFFERENCE) {
        qjs_collection_add(job->ctx, job->result, key, JS_UNDEFINED);
    }
}

static bool visit_own_keys(struct job *job, const JSValue *keys, uint32_t count, JSValueConst has)
{
    JSContext *ctx = job->ctx;
    for (uint32_t i = 0; i < count && !job->is_refuted; i++) {
        JSValueConst key = keys[i];
        OWNED(answer, JS_Call(ctx, has, job->other, 1, &key));
        if (JS_IsException(answer)) return false;
        visit(job, key, JS_ToBool(ctx, answer) > 0);
    }
    return true;
}

static bool visit_other_keys(struct job *job, JSValueConst keys)
{
    JSContext *ctx = job->ctx;
    OWNED(iterator, JS_Call(ctx, keys, job->other, 0, NULL));
    OWNED(next, JS_IsException(iterator) ? iterator : JS_GetPropertyStr(ctx, iterator, "next"));
    if (JS_IsException(next)) return false;
    for (bool done = false; !job->is_refuted;) {
        OWNED(key, qjs_iterator_next(ctx, iterator, next, &done));
        if (JS_IsException(key) || done) return done;
        visit(job, key, set_has(ctx, job->self, key));
    }
    return qjs_iterator_close(ctx, iterator, false);
}

NATIVE(combine)
{
    if (qjs_class_of(self) != QJS_SET) return JS_ThrowTypeError(ctx, "`this` is not a Set");
    JSValueConst other = argv[0];
    OWNED(size_value, JS_IsObject(other) ? JS_GetPropertyStr(ctx, other, "size") : JS_UNDEFINED);
    double size = 0;
    if (JS_IsException(size_value) || JS_ToFloat64(ctx, &size, size_value) != 0)
        return JS_EXCEPTION;
    if (isnan(size))
        return JS_ThrowTypeError(ctx, "the argument is not a set: wrap it in new Set()");
    size = trunc(size);
    if (size < 0) return JS_ThrowRangeError(ctx, "the argument's size is negative");
    OWNED(has, JS_GetPropertyStr(ctx, other, "has"));
    OWNED(keys, JS_IsException(has) ? has : JS_GetPropertyStr(ctx, other, "keys"));
    if (JS_IsException(keys)) return keys;
    if (!JS_IsFunction(ctx, has) || !JS_IsFunction(ctx, keys))
        return JS_ThrowTypeError(ctx, "the argument lacks the methods has and keys");

    uint32_t own_size = qjs_collection_size(self);
    if (magic == IS_SUBSET ? own_size > size : magic == IS_SUPERSET && own_size < size)
        return JS_FALSE;
    /* The standard walks the smaller set where it can, which decides the result's order. */
    bool walks_own =
        own_size <= size && magic != UNION && magic != SYMMETRIC_DIFFERENCE && magic != IS_SUPERSET;
    bool begins_with_own = magic < IS_SUBSET && magic != INTERSECTION;
    OWNED(list, walks_own || begins_with_own ? qjs_collection_items(ctx, self) : JS_UNDEFINED);
    OWNED(result, qjs_new_collection(ctx, QJS_SET));
    if (JS_IsException(list) || JS_IsException(result)) return JS_EXCEPTION;
    uint32_t count = 0;
    const JSValue *own = qjs_array_elements(ctx, list, &count);
    for (uint32_t i = 0; begins_with_own && i < count; i++)
        qjs_collection_add(ctx, result, own[i], JS_UNDEFINED);

    struct job job = {ctx, magic, self, other, result, false};
    if (!(walks_own ? visit_own_keys(&job, own, count, has) : visit_other_keys(&job, keys)))
        return JS_EXCEPTION;
    return magic >= IS_SUBSET ? JS_NewBool(ctx, !job.is_refuted) : JS_DupValue(ctx, result);
}

const member set_methods[] = {
    METHOD("union", 1, combine, UNION),
    METHOD("intersection", 1, combine, INTERSECTION),
    METHOD("difference", 1, combine, DIFFERENCE),
    METHOD("symmetricDifference", 1, combine, SYMMETRIC_DIFFERENCE),
    METHOD("isSubsetOf", 1, combine, IS_SUBSET),
    METHOD("isSupersetOf", 1, combine, IS_SUPERSET),
    METHOD("isDisjointFrom", 1, combine, IS_DISJOINT),
    {0},
};
