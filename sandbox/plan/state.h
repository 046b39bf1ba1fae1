/* state.h: what the parts of the plan layer share. */
#ifndef SANDBOX_PLAN_STATE_H
#define SANDBOX_PLAN_STATE_H

#include "../value/value.h"
#include "plan.h"

/* The name of the plan's source in stack traces. */
#define PLAN_FILENAME "plan.js"

/* Guest values that the host refers to by id. Ids are used again once taken back. */
struct handles {
    JSValue *slots; /* a free one holds the next free id, as an integer */
    uint32_t capacity, first_free, count;
};

/* Keeps `object`, taking it even on failure. */
bool handles_add(JSContext *ctx, struct handles *handles, JSValue object, uint32_t *id);

/* Both give undefined for an id that is not in use. */
JSValueConst handles_get(const struct handles *handles, uint32_t id);
JSValue handles_take(struct handles *handles, uint32_t id);

struct entry;

struct plan {
    struct engine *engine;
    JSContext *ctx;
    bool has_ui;
    struct handles calls;          /* for each unanswered tool call, [resolve, reject] */
    struct handles functions;      /* those given out */
    struct value_buffer just_kept; /* the ids of those in the value being sent */
    struct entry *entries;         /* those that wait for a promise */
    JSValue tool_names;
    struct value_buffer outbox;
    size_t outbox_whole; /* its size without a message being written */
    size_t logged_bytes; /* in this step */
};

/* outbox.c. Appends a message with up to two values, or throws and appends nothing. */
bool plan_send(struct plan *plan, enum plan_message kind, uint32_t id, const JSValueConst *values,
               int count, const struct value_rules *rules);
void plan_log(struct plan *plan, uint32_t level, JSValueConst *arguments, int count);
enum { PLAN_LEVEL_WARN = 3, PLAN_LEVEL_ERROR = 4 };

/* globals.c: `console` and stand-ins for host functions. Takes `value`, even an exception. */
bool plan_set_global(JSContext *ctx, const char *name, JSValue value);
bool plan_add_console(struct plan *plan);
JSValue plan_host_function(JSContext *ctx, uint32_t id);

/* html.c */
bool plan_add_html(struct plan *plan);
bool plan_open_template(JSValueConst object, JSValueConst parts[2]);

/* tools.c. Takes `outcome`. */
bool plan_add_tools(struct plan *plan);
void plan_answer_call(struct plan *plan, uint32_t id, bool is_rejection, JSValue outcome);

/* entries.c. Takes `returned`, which is what the entry's function returned, or an exception. */
bool plan_prepare_entries(struct plan *plan);
void plan_begin_entry(struct plan *plan, uint32_t id, bool is_handler, JSValue returned);

/* After the jobs have run, reports the entries that have ended or that never can. */
void plan_settle_entries(struct plan *plan);

static inline struct plan *plan_of(JSContext *ctx)
{
    return engine_owner(engine_of(ctx));
}

#endif
