/* servers.h: the MCP servers of the settings file, for a session or a hand. */
#ifndef CAIRN_CLI_SETTINGS_SERVERS_H
#define CAIRN_CLI_SETTINGS_SERVERS_H

#include "cli/program.h"
#include "mcp/catalog.h"

struct servers {
    struct program *program;
    struct mcp_home home;
    struct slice secrets; /* Their own. */
    struct mcp_server *items;
    size_t count;
    struct mcp_catalog catalog;
};

/* Starts the servers side by side, waits for them, says which are left out, and sets
 * `program->servers`. That stays NULL if the file names none. Exits if it has a mistake. It does
 * nothing the second time.
 *
 * `wanted` is NULL for all, or else names of servers and their tools, with commas between them. */
void servers_start(struct program *program, const char *wanted);

/* Gives the workspace the model's secrets and the servers'. */
void servers_set_secrets(struct program *program);

/* Appends the definitions of the tools that `wanted` names to a JSON array. */
void servers_put_tools(struct program *program, struct buffer *out, const char *wanted, bool ask);

/* Between turns. Whether the tools have changed, so that the session has to be opened again. */
bool servers_refresh(struct program *program);

/* A host's `tools` handler, for the servers' tools and the workspace's. It takes the program. */
void servers_serve(void *context, struct host *host, uint32_t id, yyjson_val *request);

/* Abort their calls first. It gives them a moment to end. Takes NULL. */
void servers_close(struct servers *servers);

#endif
