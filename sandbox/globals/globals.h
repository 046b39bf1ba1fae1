/* globals.h: what plans and cells have beyond QuickJS: web globals, locales and recent built-ins.
 *
 * G1. Each gives the answer that V8 gives, or stops the engine with a refusal that names what is
 *     missing. Guest code cannot catch a refusal, so it cannot turn one into a wrong answer.
 * G2. None reads anything but its arguments, the engine's clock and the entropy given here.
 * G3. Their memory is the engine's, and their loops are metered. */
#ifndef SANDBOX_GLOBALS_H
#define SANDBOX_GLOBALS_H

#include "../engine/engine.h"

enum { GLOBALS_ENTROPY_BYTES = 32 };

/* Call it once, inside a run. False if memory ran out. */
bool globals_install(JSContext *ctx);

/* Equal entropy gives equal values from `crypto`. Does nothing without globals_install. */
void globals_seed(JSContext *ctx, const void *entropy, size_t size);

/* Why the engine was stopped as ENGINE_HALTED, or NULL if that was not a refusal. */
const char *globals_refusal(JSContext *ctx);

/* Whether it is a URL or URLSearchParams, whose contents only its string shows. */
bool globals_is_url(JSValueConst value);

/* Whether it is an iterator. Always false without globals_install. */
bool globals_is_iterator(JSContext *ctx, JSValueConst value);

/* An object that needs only `log` and `error` to have console's other methods. A plain one without
 * globals_install. */
JSValue globals_new_console(JSContext *ctx);

/* Throws if a tool would lose an argument. Always true without globals_install. */
bool globals_check_tool_arguments(JSContext *ctx, int argc, JSValueConst *argv);

#endif
