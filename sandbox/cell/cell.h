/* cell.h: one cell, as the files of this folder share it.
 *
 * What a step reports is kept outside the guest's heap, so it survives an engine that has stopped.
 */
#ifndef SANDBOX_CELL_H
#define SANDBOX_CELL_H

#include "../hand/mailbox.h"

#define CELL_FILENAME "cell"

struct cell_limits {
    size_t frame_bytes;
    size_t output_bytes; /* Of one step's text. */
    size_t store_bytes;
    size_t sent_bytes; /* Of all its calls and images. */
    uint32_t calls;
    uint32_t run_ms;
    uint32_t total_ms;
};

/* Text of any length, as its two ends. */
struct printed {
    DynBuf head;
    uint64_t omitted;
    DynBuf tail;
};

struct cell {
    struct cell *next;
    char id[FRAME_MAX_ID_BYTES + 1];
    uint64_t run;
    enum cell_language language;
    struct engine *engine;
    JSContext *ctx;
    struct cell_limits limits;
    double spent_ms;     /* By earlier steps. */
    uint64_t past_calls; /* Those that earlier runs made. */
    bool is_slow;        /* It has passed the host's slice. */
    uint64_t now;
    JSValue read_body; /* source.c's, or undefined. */
    JSValue script;    /* Its promise. */

    struct open_call *calls; /* By number, from 1. */
    uint32_t call_count;
    uint32_t open_calls;
    size_t sent_bytes;

    struct timer *timers;
    uint32_t timer_count;
    uint32_t last_timer;
    uint64_t held_until; /* The time of a timer that was fired early, or 0. */
    DynBuf held;         /* The frames that wait for that time, one to a line. */

    JSValue stored; /* Keys to JSON text. */
    struct change *changes;

    struct printed printed;
    bool yields;
    const char *end; /* NULL until it has ended. */
    DynBuf error;
};

static inline struct cell *cell_of(JSContext *ctx)
{
    return engine_owner(engine_of(ctx));
}

/* Ends the cell as `completed`, `failed` or `diverged`. The first end stays. */
void cell_end(struct cell *cell, const char *end, const char *error);

/* Ends the cell with the pending exception. */
void cell_fail(struct cell *cell);

/* Begins a frame with its type and run. */
DynBuf *cell_begin_frame(uint64_t run, const char *type);

/* Sends or holds the frame, or throws a RangeError that names `what`. */
bool cell_send(struct cell *cell, const DynBuf *out, const char *what);
void cell_send_held(struct cell *cell);

JSValue cell_parse(struct cell *cell, struct span json);

/* Appends `before`, then the value's text: as it is, or as a JSON string. */
bool cell_put_string(JSContext *ctx, DynBuf *out, const char *before, JSValueConst value,
                     bool quoted);

void cell_define(JSContext *ctx, JSValueConst object, const char *name, JSCFunction *function);

/* source.c: the code, given as a JSON string, ready for JS_EvalFunction. */
JSValue source_compile(struct cell *cell, struct span json);
void source_prepare(struct cell *cell); /* Does ahead of time what needs no code. */

/* plain.c: whether js/script would surely leave the code as it is. */
bool script_is_plain(struct span code);

/* ending.c: ends the cell if its script has failed, or has nothing left to do. */
void ending_check(struct cell *cell);

/* json.c: as JS_JSONStringify. Of values that it would empty, one throws and one shows the
 * contents. */
JSValue json_exact(JSContext *ctx, JSValueConst value);
JSValue json_readable(JSContext *ctx, JSValueConst value);

/* calls.c: `tools`. */
void calls_install(struct cell *cell, JSValueConst global, struct span names);
void calls_settle(struct cell *cell, const struct frame *input);

/* timers.c: `setTimeout` and `clearTimeout`. */
void timers_install(struct cell *cell, JSValueConst global);
void timers_fire(struct cell *cell);
uint64_t timers_next(const struct cell *cell); /* 0 for none. */

/* output.c: `text`, `image`, `console`, `yield_control` and `exit`. */
void output_install(struct cell *cell, JSValueConst global);
bool output_print(struct cell *cell, int count, JSValueConst *values);
void output_put(struct cell *cell, DynBuf *step); /* And empties it. */

/* store.c: `store` and `load`. */
void store_install(struct cell *cell, JSValueConst global, struct span values);
void store_put_changes(const struct cell *cell, DynBuf *step);
void store_free(struct cell *cell);

#endif
