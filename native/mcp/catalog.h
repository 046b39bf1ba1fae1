/* catalog.h: the tools of several servers, under names that every provider takes. */
#ifndef CAIRN_MCP_CATALOG_H
#define CAIRN_MCP_CATALOG_H

#include "mcp/server.h"

struct mcp_tool {
    struct slice name; /* It depends only on the names of the server and the tool. */
    struct mcp_server *server;
    yyjson_val *listed; /* As the server describes it. */
};

/* Start one with only the heap of its arena set, and free that. */
struct mcp_catalog {
    struct arena arena;
    struct mcp_tool *tools;
    size_t count;
    struct buffer left_out; /* Why some are not among them, as lines. */
};

/* Replaces it with what the servers last listed. */
void mcp_catalog_gather(struct mcp_catalog *catalog, struct mcp_server *servers, size_t count);

/* NULL if there is none, or no catalog. */
const struct mcp_tool *mcp_catalog_find(const struct mcp_catalog *catalog, struct slice name);

/* Appends its definition to a JSON array. */
void mcp_put_tool(struct buffer *out, const struct mcp_tool *tool, bool asks);

#endif
