/* config.h: a session's settings, checked once when it is opened. docs/configuration.md describes
 * each field and limit. */
#ifndef CAIRN_MODEL_CONFIG_CONFIG_H
#define CAIRN_MODEL_CONFIG_CONFIG_H

#include "model/config/model_settings.h"

/* Each limit with its default and its least value. A default of 0 below the least means "not set":
 * whoever applies that limit then chooses by the circumstances. */
/* clang-format off */
#define LIMITS(X)                      \
    X(first_byte_ms,     600000,   1)  \
    X(stall_ms,          0,        1)  \
    X(attempts,          0,        1)  \
    X(outage_ms,         3600000,  0)  \
    X(backoff_ms,        500,      0)  \
    X(retry_after_ms,    3600000,  0)  \
    X(wait_ms,           10000,    0)  \
    X(recoveries,        4,        0)  \
    X(tool_ms,           600000,   1)  \
    X(parallel_calls,    64,       1)  \
    X(steps,             1000,     1)  \
    X(repeats,           8,        2)  \
    X(repairs,           2,        0)  \
    X(tokens,            10000000, 1)  \
    X(output_tokens,     0,        1)  \
    X(reply_bytes,       32 << 20, 1)  \
    X(request_bytes,     24 << 20, 1)  \
    X(result_bytes,      16 << 20, 1)  \
    X(tool_output_bytes, 100000,   1)  \
    X(image_bytes,       5 << 20,  0)  \
    X(nesting,           128,      1)  \
    X(cells,             8,        1)  \
    X(cell_ms,           60000,    1)  \
    X(cell_run_ms,       5000,     1)  \
    X(cell_memory_bytes, 128 << 20, 1) \
    X(cell_calls,        10000,    0)  \
    X(cell_bytes,        32 << 20, 1)  \
    X(store_bytes,       512 << 10, 0) \
    X(subagent_depth,    2,        0)  \
    X(subagents,         16,       0)
/* clang-format on */

struct limits {
#define DECLARE_LIMIT(name, initial, least) uint64_t name;
    LIMITS(DECLARE_LIMIT)
#undef DECLARE_LIMIT
    uint64_t cost; /* In billionths of a US dollar, or 0. */
};

enum { PRICE_INPUT, PRICE_OUTPUT, PRICE_CACHE_READ, PRICE_CACHE_WRITE, PRICE_COUNT };

struct prices {
    uint64_t of[PRICE_COUNT]; /* Millionths of a US dollar for a million tokens. */
    bool is_known;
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
    struct slice name;            /* Matches ^[a-zA-Z0-9_-]{1,64}$. */
    struct slice description;     /* Escaped. */
    struct slice parameters;      /* A JSON Schema of type object, minified. */
    struct slice sent_parameters; /* That schema as a provider is sent it, if it differs. */
    /* If set, a provider that can takes this tool's input as raw text, and gives it to the core as
     * an object with this one string field. */
    const char *raw_field;
    bool replay_safe;
    bool approval;
    bool validate;                 /* The core refuses an input that fails `parameters`. */
    bool check;                    /* The host sees each input before anyone is asked. */
    bool check_early;              /* And need not wait for the calls before it. */
    bool hand_checks;              /* So does the hand that will run it. */
    bool serial;                   /* Its calls keep the order of their reply or cell. */
    bool suspends;                 /* Nothing runs it: a call waits for its answer at once, */
    uint64_t timeout_ms;           /* for this long, unless that is 0. */
    const struct builtin *builtin; /* NULL if the host runs it. */
};

static inline bool tool_is_checked(const struct tool *tool)
{
    return tool->check || tool->hand_checks;
}

static inline struct slice tool_sent_parameters(const struct tool *tool)
{
    return tool->sent_parameters.len > 0 ? tool->sent_parameters : tool->parameters;
}

enum { MOST_FALLBACKS = 8 };

/* A fallback is a copy of its agent's config, with what concerns the model replaced. */
struct config {
    struct arena arena;
    struct slice scope;
    struct slice session_id;
    const struct provider *provider;
    struct slice endpoint;           /* As given, less any trailing slash. */
    struct slice model;              /* As given, or the provider's default. */
    struct slice instructions;       /* Escaped. Empty for none. */
    const struct model *known_model; /* Its row of the model table. */
    struct prices prices;
    enum thinking thinking;
    struct model_settings settings;
    bool optional_tools;    /* A model that takes no tools is asked without them. */
    bool asks_instructions; /* The host gives each turn its own. */
    bool checks_output;     /* The host has a say on typed answers. */
    bool subscription;      /* Use the Responses WebSocket. */
    bool gateway;           /* The endpoint is the Vercel AI Gateway. */
    bool keys_by_context;   /* Turns with different contexts may have different accounts. */
    bool subagents;
    bool code_mode;    /* Also set by `remote` and `hands`. */
    bool local_engine; /* `code_mode` itself was given. */
    bool remote;
    bool hands;
    struct slice executor;
    uint64_t context_window; /* As given, or 0. */
    uint64_t event_coalesce_ms;
    struct limits limits;
    struct tool *tools; /* Sorted by name, so the order they were given in changes no request. */
    size_t tool_count;
    size_t tool_capacity;
    bool has_serial_tool;
    uint8_t fallback; /* Its own number, from 1. 0 for the first model. */
    uint8_t fallback_count;
    bool is_first_service; /* It has the provider and the endpoint of the first model. */
    struct config *fallbacks;
};

/* `fallback` is from 0 to `fallback_count`. */
static inline const struct config *config_of_model(const struct config *config, size_t fallback)
{
    return fallback == 0 ? config : &config->fallbacks[fallback - 1];
}

/* Fills `config`, whose arena is set, but for what provider_configure adds from the result. */
struct fields config_read(struct config *config, struct arena *scratch, yyjson_val *json);

#define SERVICE_FIELDS "provider endpoint model gateway keys_by_context"

/* Reads those but for `provider`, and keeps them in `arena`. */
void config_read_service(struct config *config, struct arena *arena, struct fields *fields);

/* Adds the `tools` of a config or a catalog. */
void config_read_tools(struct config *config, struct fields *fields);

/* Adds a tool in its place by name. False if there is one of that name. */
bool config_add_tool(struct config *config, const struct tool *tool);

const struct tool *config_find_tool(const struct config *config, struct slice name);

/* Refuses a name in a turn's `tools` that is none of the config's, unless a hand may have it. */
void config_check_tool_names(const struct config *config, struct fields *fields);

/* Reads the name of a scope, which is stored as it is. */
struct slice config_read_scope(struct fields *fields, const char *key);

/* Whether `text` has only letters, digits, `_` and `-`. */
bool config_is_word(struct slice text);

#endif
