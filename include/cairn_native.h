/* cairn_native.h: durable agents in a C program, on SQLite, libcurl and libuv. See docs/c.md.
 *
 *   cairn_agent_open   one session, and calls that block:  cairn_agent_ask
 *   cairn_agent_start  many sessions, in your event loop:  cairn_agent_send, cairn_agent_step
 *
 * N1. An agent belongs to one thread at a time. It runs tools and callbacks on that thread, and
 *     only within step, ask, command and close. They may not step, ask or command. If one closes
 *     the agent, that only begins a drain: close it again afterwards.
 * N2. A string that an agent returns lasts until the next call on that agent. What a callback is
 *     given lasts until it returns.
 * N3. Running out of memory or descriptors may stop the agent, with an error of the kind "system".
 *     The journal is intact: close the agent, and open it again.
 * N4. Structs only grow, at their end and by members as wide as a pointer. The inline functions
 *     tell the library the sizes that you compiled with, and it takes what you lack as zero.
 * N5. Text is UTF-8. A session's name or an id that is not is refused, and other text is repaired.
 * N6. A forked child cannot use an agent that was started, or that has `code_mode`. */
#ifndef CAIRN_NATIVE_H
#define CAIRN_NATIVE_H

#include <stdbool.h>

#include "cairn.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cairn_agent cairn_agent;
typedef struct cairn_call cairn_call;

typedef struct cairn_tool {
    const char *name;
    const char *description;
    const char *parameters; /* A JSON Schema of type object. */
    /* Answers the call before it returns, unless the tool is `deferred`. With NULL, each call waits
     * for the `resolve` command. */
    void (*run)(cairn_call *call, void *context);
    bool replay_safe; /* It may run again if a crash left its outcome unknown. */
    bool approval;    /* Each call waits for the `approve` command. */
    void *context;    /* Passed to `run` and `cancel`. NULL for the agent's. */
    /* `run` only starts the work. Each call must be answered exactly once, at any time and on any
     * thread, even after a cancel or after the agent has closed. That frees the call. */
    bool deferred;
    /* Optional. Nobody waits any more for the answer to a deferred call. */
    void (*cancel)(cairn_call *call, void *context);
    const char
        *config; /* A JSON object with `serial`, `validate` or, with no `run`, `timeout_ms`. */
} cairn_tool;

/* An event of docs/bridge.md. What it does not have is NULL. */
typedef struct cairn_event {
    const char *session;
    const char *request_id;
    const char *type;
    const char *subagent;
    const char *text; /* Of a delta or a message. */
    const char *call_id;
    const char *json;
} cairn_event;

/* How a turn or a command ended. What it does not have is NULL. */
typedef struct cairn_result {
    const char *session;
    const char *request_id;
    const char *text;   /* A completed turn's answer, */
    const char *output; /* and its value as JSON, if the turn was sent with `output`. */
    const char *json;   /* A finished turn's report, or a command's result. */
    const char *error;  /* Why it failed, */
    const char *kind;   /* and the kind of that, such as "auth" or "cancelled". */
} cairn_result;

typedef void cairn_done(const cairn_result *result, void *context);

/* Only `database` is required. Everything but `context` is copied. */
typedef struct cairn_options {
    const char *database; /* A path, or ":memory:". */
    const char *session;  /* "default". That of cairn_agent_ask, and of a turn that names none. */
    const char *provider; /* "claude", "codex" or "chat". These four default as in the program. */
    const char *model;
    const char *base_url;
    const char *api_key;
    const char *instructions;
    const char *config; /* A JSON object with further settings, such as `name` or `code_mode`. */
    const cairn_tool *tools;
    size_t tool_count;
    const char *workspace; /* Adds bash, read, write and edit in this folder, */
    bool approve_all;      /* which ask to change things or read secrets, unless this is set. */
    /* Receives each event as JSON, after its commit. */
    void (*on_event)(const char *json, void *context);
    void *context; /* Passed to these callbacks, and to tools that have none. */
    /* Receives the same events, with their session. */
    void (*on_session_event)(const cairn_event *event, void *context);
    /* Receives the errors that no `done` does, such as an outage of the database. */
    cairn_done *on_error;
} cairn_options;

/* Everything but `context` is copied. */
typedef struct cairn_turn {
    const char *session;
    /* The same id and prompt carry the same turn on, or give its stored result. NULL makes one. */
    const char *request_id;
    const char *prompt;
    /* A JSON object with `context`, `output`, `tools`, `at` or model settings. */
    const char *options;
    cairn_done *done; /* Optional. Called once, when the turn ends or the agent stops. */
    void *context;
} cairn_turn;

/* The library's CAIRN_VERSION, which may be later than this header's. */
CAIRN_API const char *cairn_version(void);

/* For the inline functions below, and for bindings from other languages (N4). */
CAIRN_API cairn_agent *cairn_agent_open_sized(const cairn_options *options, size_t options_size,
                                              size_t tool_size);
CAIRN_API cairn_agent *cairn_agent_start_sized(const cairn_options *options, size_t options_size,
                                               size_t tool_size);
CAIRN_API const char *cairn_agent_send_sized(cairn_agent *agent, const cairn_turn *turn,
                                             size_t turn_size);

/* An agent of one session. */

/* Never returns NULL. Check cairn_agent_error, and close the agent either way. */
static inline cairn_agent *cairn_agent_open(const cairn_options *options)
{
    return cairn_agent_open_sized(options, sizeof(cairn_options), sizeof(cairn_tool));
}

/* Runs a turn, after any that are unfinished, and returns the model's answer. Returns NULL if the
 * turn fails or waits for approval. Asking again with the same `request_id` and prompt carries the
 * same turn on, or gives its stored answer. A NULL id always starts a new turn. */
CAIRN_API const char *cairn_agent_ask(cairn_agent *agent, const char *request_id,
                                      const char *prompt);

/* An agent of many sessions. */

/* Like cairn_agent_open. As it is stepped, the agent also takes its unfinished turns up. */
static inline cairn_agent *cairn_agent_start(const cairn_options *options)
{
    return cairn_agent_start_sized(options, sizeof(cairn_options), sizeof(cairn_tool));
}

/* Submits a turn, and returns its request id. NULL if the agent has stopped or `options` cannot be
 * read, and then `done` is not called. Any other refusal comes through `done`. */
static inline const char *cairn_agent_send(cairn_agent *agent, const cairn_turn *turn)
{
    return cairn_agent_send_sized(agent, turn, sizeof(cairn_turn));
}

/* Does the work that is ready. If there is none it waits for some, for up to `wait_ms`, or with -1
 * for as long as it likes. False once the agent has stopped, and cairn_agent_error says why. */
CAIRN_API bool cairn_agent_step(cairn_agent *agent, int wait_ms);

/* Step the agent when this descriptor is readable. It stays the same until the agent closes. */
CAIRN_API int cairn_agent_fd(const cairn_agent *agent);

/* Also step it after so many milliseconds, which may be 0. Ask again after each step. */
CAIRN_API int cairn_agent_timeout(cairn_agent *agent);

/* Sends a command of docs/bridge.md. `done` is optional, and is called once unless this fails. */
CAIRN_API bool cairn_agent_post(cairn_agent *agent, const char *json, cairn_done *done,
                                void *context);

/* Posts `cancel` for that turn. */
CAIRN_API bool cairn_agent_cancel(cairn_agent *agent, const char *session, const char *request_id);

/* Posts `close`: nothing new starts, running calls have `drain_ms` to end, and the agent stops.
 * It waits 3 s more for a locked database, and then tells `on_error`. */
CAIRN_API bool cairn_agent_drain(cairn_agent *agent, unsigned drain_ms);

/* Any agent. */

/* Sends a command and waits for it. Returns its result as JSON, or NULL if it is refused. A started
 * agent runs tools and callbacks meanwhile. */
CAIRN_API const char *cairn_agent_command(cairn_agent *agent, const char *json);

/* Why the last call failed, or NULL if it did not. */
CAIRN_API const char *cairn_agent_error(const cairn_agent *agent);

/* The `kind` of that error, such as "auth", "busy" or "approval", or NULL. */
CAIRN_API const char *cairn_agent_error_kind(const cairn_agent *agent);

/* Commits the answers that tools have given, cancels the other calls, and frees the agent.
 * Unfinished turns stay in the database. Takes NULL. */
CAIRN_API void cairn_agent_close(cairn_agent *agent);

/* A call of a tool. Any thread may use it until `run` returns or, if it is deferred, until it is
 * answered. Its strings last as long. */

/* The id is the same if the call is replayed. */
CAIRN_API const char *cairn_call_id(cairn_call *call);
CAIRN_API const char *cairn_call_session(cairn_call *call);
CAIRN_API const char *cairn_call_request_id(cairn_call *call);
CAIRN_API const char *cairn_call_input(cairn_call *call);

/* One member of the input: a string's text, anything else as JSON, or NULL if it is absent or
 * null. A call with a NUL in such a string fails before the tool runs. */
CAIRN_API const char *cairn_call_argument(cairn_call *call, const char *name);

/* The turn's `context` as JSON, or NULL. */
CAIRN_API const char *cairn_call_context(cairn_call *call);

/* Whether its turn was cancelled, its time ran out or its agent closed. */
CAIRN_API bool cairn_call_cancelled(cairn_call *call);

/* Makes a `tool.progress` event. */
CAIRN_API void cairn_call_progress(cairn_call *call, const char *text);

/* Adds an image, a PDF or a text file to the reply that follows. `name` may be NULL. */
CAIRN_API void cairn_call_attach(cairn_call *call, const char *mime_type, const char *name,
                                 const void *bytes, size_t length);

/* Each of these four answers the call. */
CAIRN_API void cairn_call_reply(cairn_call *call, const char *text);
CAIRN_API void cairn_call_reply_json(cairn_call *call, const char *json);
CAIRN_API void cairn_call_fail(cairn_call *call, const char *reason);
/* The call waits for the `resolve` command, with no process. 0 sets no limit. */
CAIRN_API void cairn_call_suspend(cairn_call *call, uint64_t timeout_ms);

#ifdef __cplusplus
}
#endif

#endif
