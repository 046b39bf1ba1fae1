/* settings.h: one member of `mcpServers`. */
#ifndef CAIRN_MCP_SETTINGS_H
#define CAIRN_MCP_SETTINGS_H

#include "base/json.h"

#define MCP_PREFIX "mcp__"

/* All of it lasts as long as the arena that it was read into. Variables are expanded. */
struct mcp_settings {
    struct slice name;
    struct slice prefix; /* `mcp__<server>`, which fits a tool's name and holds no other `__`. */
    bool is_disabled;
    uint64_t start_ms;
    uint64_t call_ms; /* 0 leaves the deadline to the core. */

    const char *url;      /* NULL for a server that is started here. */
    struct slice headers; /* As lines. */

    char **arguments;
    char **variables; /* As NAME=value. Both lists end with NULL. */
    const char *folder;
};

struct mcp_reader {
    struct arena *arena;
    const char *folder;    /* That of the settings file. */
    const char *workspace; /* For ${workspaceFolder}. */
    struct buffer secrets; /* What may be a key, as lines. Each server adds its own. */

    /* What was found in the latest server. */
    yyjson_val *blamed;   /* The first key or value that is wrong, or NULL, */
    struct slice mistake; /* and why. It never quotes a value. */
    struct slice unset;   /* A variable that it names, and that is not set. */
};

/* `key` is that of the member. */
struct mcp_settings mcp_settings_read(struct mcp_reader *reader, yyjson_val *key);

/* `name` with an underscore for each run of characters that a tool's name cannot have. */
struct slice mcp_plain_name(struct arena *arena, struct slice name, size_t longest);

/* Whether it can be the name of a header. */
bool mcp_is_header_name(struct slice name);

#endif
