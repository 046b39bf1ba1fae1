/* detours.h: put in front of quickjs.c, it sends some of its calls through shortcuts.h,
 * faults.h and builtins.h.
 *
 * The first token of the arguments tells the two uses of a name apart: `f(JSContext *ctx)` declares
 * what becomes `f_in_full`, and `f(ctx)` calls `f_shortcut`. */
#ifndef SANDBOX_DETOURS_H
#define SANDBOX_DETOURS_H

#include <stdarg.h>

#include <quickjs.h>

/* clang-format off */
#define DETOUR(name, first, ...) DETOUR_CHOOSE(name, DETOUR_AT_##first)(first, __VA_ARGS__)
#define DETOUR_AT_JSContext _in_full,
#define DETOUR_AT_ctx _shortcut,
#define DETOUR_AT_s _shortcut, /* s->ctx */
#define DETOUR_CHOOSE(name, ...) DETOUR_JOIN(name, __VA_ARGS__)
#define DETOUR_JOIN(name, suffix, ...) name##suffix
/* clang-format on */

#define JS_CallInternal(...) DETOUR(call, __VA_ARGS__)
static inline JSValue call_shortcut(JSContext *ctx, JSValueConst function, JSValueConst self,
                                    JSValueConst target, int argc, JSValue *argv, int flags);

#define js_post_inc_slow(...) DETOUR(step, __VA_ARGS__)
static inline int step_shortcut(JSContext *ctx, JSValue *sp, int op);

#define js_add_slow(...) DETOUR(add, __VA_ARGS__)
static int add_shortcut(JSContext *ctx, JSValue *sp);

#define js_binary_arith_slow(...) DETOUR(arithmetic, __VA_ARGS__)
static int arithmetic_shortcut(JSContext *ctx, JSValue *sp, int op);

#define js_relational_slow(...) DETOUR(compare, __VA_ARGS__)
static int compare_shortcut(JSContext *ctx, JSValue *sp, int op);

#define js_atof(...) DETOUR(parse_number, __VA_ARGS__)
static JSValue parse_number_shortcut(JSContext *ctx, const char *text, const char **end, int radix,
                                     int flags);

struct JSBigInt;
#define js_bigint_to_float64(...) DETOUR(round_bigint, __VA_ARGS__)
static double round_bigint_shortcut(JSContext *ctx, const struct JSBigInt *bigint);

struct JSONStringifyContext;
#define js_json_to_str(...) DETOUR(write_json, __VA_ARGS__)
static int write_json_shortcut(JSContext *ctx, struct JSONStringifyContext *json,
                               JSValueConst holder, JSValue value, JSValueConst indent);

#define js_for_of_next(...) DETOUR(next, __VA_ARGS__)
static int next_shortcut(JSContext *ctx, JSValue *sp, int offset);

#define JS_ThrowError(...) DETOUR(throw, __VA_ARGS__)
static JSValue throw_shortcut(JSContext *ctx, int kind, const char *format, va_list arguments);

/* A table names it too, with no arguments. */
static JSCFunction js_Date_parse, parse_date_shortcut;
#define js_Date_parse(...) DETOUR(parse_date, __VA_ARGS__)

/* Only a table names these, with no arguments, so the names can be defined anew. */
struct JSObject;
static JSValue JS_InstantiateFunctionListItem2(JSContext *ctx, struct JSObject *owner, JSAtom key,
                                               void *opaque);
#define JS_InstantiateFunctionListItem2(...) instantiate_in_full(__VA_ARGS__)
static JSCFunction js_regexp_Symbol_replace, js_regexp_Symbol_split;
#define js_regexp_Symbol_replace(...) replace_in_full(__VA_ARGS__)
#define js_regexp_Symbol_split(...) split_in_full(__VA_ARGS__)

#endif
