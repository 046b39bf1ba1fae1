/* agent.h: the agent of cairn_native.h, and the frame around each call on it. */
#ifndef CAIRN_LIBRARY_AGENT_H
#define CAIRN_LIBRARY_AGENT_H

#include "base/fields.h"
#include "cairn_native.h"
#include "host/host.h"
#include "library/call.h"
#include "tools/workspace.h"

struct failure {
    const char *kind; /* NULL if there is none. */
    const char *error;
};

struct cairn_agent {
    struct reactor reactor;
    struct host host;           /* Its `reactor` is NULL until it is set up. */
    struct workspace workspace; /* Its `reactor` is NULL if there is none. */
    struct routes routes;
    struct calls calls;
    cairn_options options; /* After the start, use only its callbacks, `session` and `tools`. */
    struct list turns;     /* turns.h */
    struct hash_table turns_by_session;
    uv_timer_t *patience; /* Ends the wait of a step. */
    uv_timer_t *give_up;  /* Ends a drain that the database holds up, */
    uint64_t give_up_at;  /* at this time of the loop's. 0 until a drain begins. */
    pid_t process;        /* That opened it. */
    bool has_cells;
    bool has_reactor;
    bool serves_many; /* It came from cairn_agent_start. */
    bool is_stepping; /* So a call on it comes from a callback. */
    bool has_drained;
    struct failure stop;    /* Why every call fails from now on. */
    struct failure failure; /* Of the last call, */
    struct arena results;   /* and what it returned (N2). */
};

/* One call of the interface. A function that has arguments to pass embeds it. */
struct task {
    cairn_agent *agent;
    struct arena arena;
    struct failure failure;
    const char *result;
};

/* Runs `work`, unless the agent has stopped, and leaves its outcome in the agent. False if it
 * failed. */
bool agent_perform(struct task *task, void (*work)(void *task));

/* The same for work that steps the reactor, and so runs callbacks. */
bool agent_perform_stepping(struct task *task, void (*work)(void *task));

void task_fail(struct task *task, struct slice kind, struct slice error);

/* The result of a command that the task has waited for. If that is NULL, the task has failed. */
yyjson_val *task_result_of(struct task *task, struct command command);

/* Calls `done`, or if that is NULL tells `on_error` of a failure. */
void agent_report(cairn_agent *agent, const cairn_result *result, cairn_done *done, void *context);

/* N4. Copies a struct of the caller's into a zeroed one. False if it sets a member that is unknown
 * here. */
bool read_sized(void *to, size_t size, const void *from, size_t their_size);

#define IS_TOO_NEW " is set that needs a later libcairn than " CAIRN_VERSION

static inline struct slice optional(const char *text)
{
    return text != NULL ? slice_of(text) : NO_SLICE;
}

/* As fields_open, for JSON text of the caller's. NULL is an empty object. */
struct fields read_object(struct arena *arena, const char *json, struct slice owner,
                          const char *known);

/* The text of a string, or NULL for any other value. */
const char *text_or_null(struct arena *arena, yyjson_val *value);

const char *as_json(struct arena *arena, yyjson_val *value);

#endif
