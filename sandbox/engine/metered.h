/* metered.h: put in front of QuickJS's sources (-include), it makes them count their steps.
 *
 * QuickJS polls for interrupts only at jumps and calls in bytecode, so one call of a built-in, such
 * as `indexOf` on `{length: 2 ** 53}`, could run for ever, and a loop of slow calls nearly so.
 * Counting each turn of each loop, the interpreter's own among them, closes that gap without a
 * patch. */
#ifndef SANDBOX_METERED_H
#define SANDBOX_METERED_H

#include <string.h>

#include "meter.h"

/* clang-format off */
#define for(...) for (__VA_ARGS__) if (meter_step(), 0) {} else
/* `do ... while (0)` is no loop. */
#define while(more) while (__builtin_constant_p(more) && !(more) ? 0 : (meter_step(), (more)))
/* clang-format on */

#define memmove(to, from, size) \
    (__builtin_constant_p(size) ? memmove(to, from, size) : metered_memmove(to, from, size))
#define memcpy(to, from, size) memmove(to, from, size)
#define memset(to, byte, size) \
    memset(to, byte, __builtin_constant_p(size) ? (size) : meter_bytes(size))
/* libc compares and searches a byte at a time. */
#define memcmp(a, b, size) metered_memcmp(a, b, size)
#define memchr(bytes, byte, size) metered_memchr(bytes, byte, size)

#endif
