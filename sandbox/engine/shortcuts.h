/* shortcuts.h: the common cases of what QuickJS does only in general. It follows quickjs.c in
 * internals.c, and detours.h says what calls it.
 *
 * A shortcut gives what its `_in_full` function would, and leaves every other case to that. */
#ifndef SANDBOX_SHORTCUTS_H
#define SANDBOX_SHORTCUTS_H

/* QuickJS enters its interpreter even to call a built-in or an async function, and that frame is
 * the largest on the host's stack. Going round it lets recursion through `map` or `await` run half
 * as deep again. */
static JSValue call_shortcut(JSContext *ctx, JSValueConst function, JSValueConst self,
                             JSValueConst target, int argc, JSValue *argv, int flags)
{
    JSClassCall *native = NULL;
    if (JS_IsObject(function))
        native = ctx->rt->class_array[JS_VALUE_GET_OBJ(function)->class_id].call;
    if (native == NULL) return call_in_full(ctx, function, self, target, argc, argv, flags);
    if (js_poll_interrupts(ctx)) return JS_EXCEPTION;
    return native(ctx, function, self, argc, argv, flags);
}

/* Numbers. `sp` is the top of the interpreter's stack. */

/* `i++` and `i--` on an integer. */
static int step_shortcut(JSContext *ctx, JSValue *sp, int op)
{
    int32_t value = JS_VALUE_GET_INT(sp[-1]);
    if (JS_VALUE_GET_TAG(sp[-1]) != JS_TAG_INT || value == INT32_MAX || value == INT32_MIN)
        return step_in_full(ctx, sp, op);
    sp[0] = JS_NewInt32(ctx, op == OP_post_inc ? value + 1 : value - 1);
    return 0;
}

static force_inline bool read_number(JSValueConst value, double *number)
{
    bool is_integer = JS_VALUE_GET_TAG(value) == JS_TAG_INT;
    *number = is_integer ? JS_VALUE_GET_INT(value) : JS_VALUE_GET_FLOAT64(value);
    return is_integer || JS_TAG_IS_FLOAT64(JS_VALUE_GET_TAG(value));
}

/* The interpreter has done the sum itself unless an integer meets a fraction or overflows. */
static int add_shortcut(JSContext *ctx, JSValue *sp)
{
    double a = 0;
    double b = 0;
    if (!read_number(sp[-2], &a) || !read_number(sp[-1], &b)) return add_in_full(ctx, sp);
    sp[-2] = JS_NewFloat64(ctx, a + b);
    return 0;
}

static int arithmetic_shortcut(JSContext *ctx, JSValue *sp, int op)
{
    double a = 0;
    double b = 0;
    if (op == OP_mod || op == OP_pow || !read_number(sp[-2], &a) || !read_number(sp[-1], &b))
        return arithmetic_in_full(ctx, sp, op);
    sp[-2] = JS_NewFloat64(ctx, op == OP_sub ? a - b : op == OP_mul ? a * b : a / b);
    return 0;
}

static int compare_shortcut(JSContext *ctx, JSValue *sp, int op)
{
    double a = 0;
    double b = 0;
    if (!read_number(sp[-2], &a) || !read_number(sp[-1], &b)) return compare_in_full(ctx, sp, op);
    sp[-2] = JS_NewBool(ctx, op == OP_lt    ? a < b
                             : op == OP_lte ? a <= b
                             : op == OP_gt  ? a > b
                                            : a >= b);
    return 0;
}

/* Up to nine digits with no leading zero, sign, fraction, exponent or suffix. */
static JSValue parse_number_shortcut(JSContext *ctx, const char *text, const char **end, int radix,
                                     int flags)
{
    const char *at = text;
    int32_t value = 0;
    for (; at < text + 9 && is_digit(*at); at++) value = (10 * value) + (*at - '0');
    bool is_whole =
        at > text && *text != '0' && to_digit((uint8_t)*at) >= 36 && *at != '.' && *at != '_';
    bool is_json = radix == 10 && end != NULL;
    if (!is_whole && is_json && rejects_json_number(ctx, text)) return JS_EXCEPTION;
    if (!is_whole || (radix != 0 && radix != 10) || (flags & ATOD_TYPE_MASK) != ATOD_TYPE_FLOAT64)
        return parse_any_number(ctx, text, end, radix, flags);
    if (end != NULL) *end = at;
    return JS_NewInt32(ctx, value);
}

/* Arrays */

/* The next element of an array without holes, in `for...of` or a pattern. The iterator is at
 * `offset`, and its `next` method after it. */
static int next_shortcut(JSContext *ctx, JSValue *sp, int offset)
{
    JSArrayIteratorData *iterator = JS_GetOpaque(sp[offset], JS_CLASS_ARRAY_ITERATOR);
    JSValue *elements = NULL;
    uint32_t count = 0;
    if (iterator == NULL || iterator->kind != JS_ITERATOR_KIND_VALUE ||
        !JS_IsCFunction(ctx, sp[offset + 1], (JSCFunction *)js_array_iterator_next, 0) ||
        !js_get_fast_array(ctx, iterator->obj, &elements, &count) || iterator->idx >= count) {
        return next_in_full(ctx, sp, offset);
    }
    sp[0] = JS_DupValue(ctx, elements[iterator->idx++]);
    sp[1] = JS_FALSE;
    return 0;
}

#endif
