/* integers.h: keeps integers past 2^53, which are often ids, from changing unnoticed.
 *
 * I1. In JSON, an integer that a Number would change is read as a BigInt, and written as digits.
 * I2. One that is rounded all the same, as by `Number(id)`, is remembered, and no tool is given it.
 *
 * An engine does neither until engine_guard_integers. js/plans/jail/integers.ts does so for JailJS.
 */
#ifndef SANDBOX_INTEGERS_H
#define SANDBOX_INTEGERS_H

#include <stdbool.h>

#include <quickjs.h>

/* I1 and I2, for `number`, which QuickJS made of `text`. Takes it, and gives it or a BigInt. */
JSValue integers_read(JSContext *ctx, JSValue number, const char *text, bool is_json);

/* I2, for `number`, which QuickJS made of `bigint`. */
void integers_convert(JSContext *ctx, double number, JSValueConst bigint);

/* I1: whether JSON holds `value` as digits, where the standard would throw. */
bool integers_is_long(JSContext *ctx, JSValueConst value);

/* I2: false, with an exception, if `input` holds a rounded integer, as a number or in text. */
bool integers_check(JSContext *ctx, JSValueConst input);

#endif
