/* cairn_native.h: a durable agent in a C program, on SQLite, libcurl and libuv. See docs/c.md.
 *
 * N1. Calls block, and run tools and callbacks on the calling thread. An agent belongs to one
 *     thread at a time, and its callbacks do not call it.
 * N2. A string that an agent returns lasts until the next call on that agent.
 * N3. Running out of memory or descriptors may stop the agent, with an error of the kind "system".
 *     The journal is intact: close the agent, and open it again. */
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
    /* Ends by calling cairn_call_reply or cairn_call_fail. The result is on disk before the next
     * call starts. */
    void (*run)(cairn_call *call, void *context);
    bool replay_safe; /* It may run again if a crash left its outcome unknown. */
    bool approval;    /* Each call waits for the `approve` command. */
} cairn_tool;

/* Only `database` is required. Everything but `tools` and `context` is copied. */
typedef struct cairn_options {
    const char *database; /* A path, or ":memory:". */
    const char *session;  /* "default" */
    const char *provider; /* "claude", "codex" or "chat". These four default as in the program. */
    const char *model;
    const char *base_url;
    const char *api_key;
    const char *instructions;
    const char *config; /* A JSON object with further fields of docs/configuration.md. */
    const cairn_tool *tools;
    size_t tool_count;
    const char *workspace; /* Adds bash, read, write and edit in this folder, */
    bool approve_all;      /* which ask to change things or read secrets, unless this is set. */
    /* Receives each event as JSON, after its commit. */
    void (*on_event)(const char *json, void *context);
    void *context; /* Passed to tools and `on_event`. */
} cairn_options;

/* Never returns NULL. Check cairn_agent_error, and close the agent either way. */
CAIRN_API cairn_agent *cairn_agent_open(const cairn_options *options);

/* Runs a turn, after any that are unfinished, and returns the model's answer. Returns NULL if the
 * turn fails or waits for approval. Asking again with the same `request_id` and prompt carries the
 * same turn on, or gives its stored answer. A NULL id always starts a new turn. */
CAIRN_API const char *cairn_agent_ask(cairn_agent *agent, const char *request_id,
                                      const char *prompt);

/* Sends a command of docs/bridge.md, and returns its result as JSON, or NULL if it is refused. */
CAIRN_API const char *cairn_agent_command(cairn_agent *agent, const char *json);

/* Why the last call failed, or NULL if it did not. */
CAIRN_API const char *cairn_agent_error(const cairn_agent *agent);

/* The `kind` of that error, such as "auth", "busy" or "approval", or NULL. */
CAIRN_API const char *cairn_agent_error_kind(const cairn_agent *agent);

/* Takes NULL. */
CAIRN_API void cairn_agent_close(cairn_agent *agent);

/* These strings last until the tool returns. The id is the same if the call is replayed. */
CAIRN_API const char *cairn_call_id(cairn_call *call);
CAIRN_API const char *cairn_call_input(cairn_call *call);

/* One member of the input: a string's text, anything else as JSON, or NULL if it is absent or
 * null. A call with a NUL in such a string fails before the tool runs. */
CAIRN_API const char *cairn_call_argument(cairn_call *call, const char *name);

CAIRN_API void cairn_call_reply(cairn_call *call, const char *text);
CAIRN_API void cairn_call_fail(cairn_call *call, const char *reason);

#ifdef __cplusplus
}
#endif

#endif
