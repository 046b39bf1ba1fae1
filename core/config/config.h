/* config.h: a session's settings, checked once when it is opened. docs/configuration.md describes
 * each field and limit. */
#ifndef CAIRN_CONFIG_CONFIG_H
#define CAIRN_CONFIG_CONFIG_H

#include "base/json.h"

/* Each limit with its default. */
#define LIMITS(X)                \
    X(first_byte_ms, 120000)     \
    X(stall_ms, 300000)          \
    X(attempts, 5)               \
    X(backoff_ms, 500)           \
    X(retry_after_ms, 3600000)   \
    X(wait_ms, 10000)            \
    X(recoveries, 4)             \
    X(tool_ms, 600000)           \
    X(parallel_calls, 64)        \
    X(steps, 1000)               \
    X(tokens, 10000000)          \
    X(output_tokens, 32000)      \
    X(reply_bytes, 32 << 20)     \
    X(request_bytes, 24 << 20)   \
    X(result_bytes, 16 << 20)    \
    X(tool_output_bytes, 100000) \
    X(image_bytes, 5 << 20)      \
    X(nesting, 128)              \
    X(subagent_depth, 2)         \
    X(subagents, 16)

struct limits {
#define DECLARE_LIMIT(name, initial) uint64_t name;
    LIMITS(DECLARE_LIMIT)
#undef DECLARE_LIMIT
};

enum thinking {
    THINKING_DEFAULT, /* Say nothing and leave it to the model. */
    THINKING_NONE,
    THINKING_LOW,
    THINKING_MEDIUM,
    THINKING_HIGH,
    THINKING_XHIGH,
    THINKING_MAX,
};

/* "none" to "max"; empty for THINKING_DEFAULT. */
const char *thinking_name(enum thinking thinking);

struct tool {
    struct slice name;        /* Matches ^[a-zA-Z0-9_-]{1,64}$. */
    struct slice description; /* Escaped. */
    struct slice parameters;  /* A JSON Schema of type object, minified. */
    /* If set, a provider that can takes this tool's input as raw text, and gives it to the core as
     * an object with this one string field. */
    const char *raw_field;
    bool replay_safe;
    bool approval;
};

struct config {
    struct arena arena;
    struct slice scope;
    struct slice session_id;
    const struct provider *provider;
    struct slice endpoint;     /* As given, less any trailing slash. */
    struct slice model;        /* As given, or the provider's default. */
    struct slice instructions; /* Escaped. Empty for none. */
    enum thinking thinking;
    bool subscription; /* Use the Responses WebSocket. */
    bool gateway;      /* The endpoint is the Vercel AI Gateway. */
    bool subagents;
    uint64_t context_window; /* As given, or the model's. */
    uint64_t event_coalesce_ms;
    struct limits limits;
    struct tool *tools; /* Sorted by name, so the order they were given in changes no request. */
    size_t tool_count;
};

/* Fills `config`, whose arena is set. Returns why `json` is refused, in that arena, or nothing. */
struct slice config_read(struct config *config, yyjson_val *json);

const struct tool *config_find_tool(const struct config *config, struct slice name);

#endif
