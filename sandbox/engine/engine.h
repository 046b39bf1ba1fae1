/* engine.h: confined JavaScript runtimes, any number of them in one WebAssembly instance.
 *
 *   engine_new -> [ engine_enter -> QuickJS calls, engine_drain -> engine_leave ]* -> engine_free
 *
 * E1. Engines share nothing. Each has its own heap, globals, random sequence and clock.
 * E2. An engine never holds more than its memory limit, allocator overhead included.
 * E3. All work is metered in steps: a bytecode instruction, a turn of a loop inside a built-in,
 *     the parser or a regular expression, or 32 bytes copied. An allocation counts as 16. Every so
 *     many steps the host's clock is read, and where that stands still the steps stand for time.
 *     So time bounds a run, but must not decide its result.
 * E4. Passing a limit stops the engine for good, and guest code cannot catch that. A stack
 *     overflow is no such limit: it is an ordinary exception.
 * E5. A built-in that keeps running after its engine has stopped cannot be unwound, so the module
 *     traps. See engine_abandoned.
 * E6. Runs do not nest, and QuickJS is called only inside one. */
#ifndef SANDBOX_ENGINE_H
#define SANDBOX_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <quickjs.h>

/* Marks a function that the host calls. */
#define SANDBOX_EXPORT(name) __attribute__((export_name(#name)))

/* Milliseconds from any fixed moment. */
__attribute__((import_module("host"), import_name("now"))) double host_now(void);

enum {
    /* A run is interrupted once in this many steps. */
    ENGINE_STEPS_PER_INTERRUPT = 50000,
    /* What stands for a millisecond where the clock stands still. */
    ENGINE_INTERRUPTS_PER_MS = 6,
    /* The module's stack (mk/sandbox.mk) is 64 KiB more, for the frames that QuickJS does not
       check. */
    ENGINE_MAX_STACK_BYTES = 1024 * 1024,
};

enum engine_stop {
    ENGINE_LIVE,
    ENGINE_OUT_OF_MEMORY,
    ENGINE_OUT_OF_BUDGET,
    ENGINE_HALTED, /* by its owner */
};

struct engine_limits {
    size_t memory_bytes;
    size_t stack_bytes; /* 512 KiB holds some 1,800 calls; cut to ENGINE_MAX_STACK_BYTES */
};

struct engine;

/* An engine with the standard globals, seed 0 and its clock at the epoch, or NULL if the limit or
 * the instance has no room for one. Call it outside any run. */
struct engine *engine_new(struct engine_limits limits, void *owner);

/* Releases the whole heap at once, outside any run. No finalizer runs, and no JSValue or js_malloc
 * block needs freeing first, so this is safe whatever state the guest was left in. */
void engine_free(struct engine *engine);

JSContext *engine_context(const struct engine *engine);
struct engine *engine_of(JSContext *ctx);
void *engine_owner(const struct engine *engine);

void engine_set_limits(struct engine *engine, struct engine_limits limits);

/* Equal seeds give equal Math.random sequences. */
void engine_seed(struct engine *engine, uint64_t seed);

/* Turns integers.h on. */
void engine_guard_integers(struct engine *engine);

/* For integers.c: undefined until it keeps something there, or NULL if it is not on. */
JSValue *engine_rounded(struct engine *engine);

/* What Date reports until the next call. The time zone is UTC. */
void engine_set_clock(struct engine *engine, double epoch_ms);

/* `watch` runs at every interrupt. It may set the clock or stop the engine, not call QuickJS. */
void engine_watch(struct engine *engine, void (*watch)(struct engine *));

/* Starts a run that is stopped at the first interrupt past `limit_ms`. */
void engine_enter(struct engine *engine, double limit_ms);

/* Ends the run. Unless this is ENGINE_LIVE, discard what the run produced and free the engine. */
enum engine_stop engine_leave(struct engine *engine);

/* The interrupts that the current run has had. */
uint32_t engine_interrupts(const struct engine *engine);

/* The time that the last run took, or the current one up to its latest interrupt. */
double engine_elapsed_ms(const struct engine *engine);

/* Runs promise jobs until none is left or the engine stops. */
void engine_drain(struct engine *engine);

/* Stops the engine as a limit would; the first reason stays. A C function that wants the guest to
 * go no further (`exit()`) calls this and returns engine_throw_stop. */
void engine_stop(struct engine *engine, enum engine_stop reason);
JSValue engine_throw_stop(struct engine *engine);
enum engine_stop engine_stopped(const struct engine *engine);

/* Takes the reason of the oldest rejected promise that still has no handler. The caller owns it. */
bool engine_take_rejection(struct engine *engine, JSValue *reason);

/* A thrown value as a string, which the caller owns: `TypeError: not a function (line 3)`, with the
 * innermost line of the source evaluated as `filename`, or `Uncaught {"code":42}`. May run guest
 * code, and returns an exception only if the engine stops. */
JSValue engine_describe(struct engine *engine, JSValueConst thrown, const char *filename);

/* After a trap: the engine that was running, or NULL. If it had stopped, the trap was that of E5
 * and every other engine is intact: the host puts the exported `__stack_pointer` back, and the
 * owner calls this, reads engine_stopped and frees the engine. After any other trap, discard the
 * instance. */
struct engine *engine_abandoned(void);

/* Bounds the heaps of all engines together, with the holes between their blocks, which E2 does not
 * count. The engine that needs more stops as out of memory. */
void sandbox_cap_heap(uint64_t bytes);

/* Between calls from the host, these addresses bound the module's whole state, which the host may
 * save and restore into any instance. Below them lies only the stack. */
SANDBOX_EXPORT(sandbox_state_start) uint8_t *sandbox_state_start(void);
SANDBOX_EXPORT(sandbox_state_end) uint8_t *sandbox_state_end(void);

#endif
