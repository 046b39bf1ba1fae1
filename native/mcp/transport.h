/* transport.h: what server.c and the two transports need of each other.
 *
 * A transport calls the server only from the reactor, and may be sent to or stopped meanwhile. */
#ifndef CAIRN_MCP_TRANSPORT_H
#define CAIRN_MCP_TRANSPORT_H

#include "mcp/server.h"

enum { MCP_MESSAGE_MIB = 32, MCP_MESSAGE_BYTES = MCP_MESSAGE_MIB << 20, MCP_QUOTE_BYTES = 1000 };

struct mcp_message {
    uint64_t id;        /* What mcp_server_unanswered will be told, or 0 if nobody waits. */
    const char *method; /* NULL for an answer. */
    struct slice json;
    struct slice headers;
};

struct mcp_transport {
    /* Returns why it cannot, or nothing. */
    struct slice (*start)(struct mcp_server *server, struct arena *arena);
    void (*send)(struct mcp_server *server, const struct mcp_message *message);
    /* Nobody waits for the answer to `id` any more. */
    void (*forget)(struct mcp_server *server, uint64_t id);
    /* Appends the server's last words to its `trouble`. It may not have started. */
    void (*stop)(struct mcp_server *server, bool gently);
};

extern const struct mcp_transport mcp_stdio;
extern const struct mcp_transport mcp_http;

/* False if `text` is no message. */
bool mcp_server_receive(struct mcp_server *server, struct slice text);

/* Whether the request `id` still lacks its answer. */
bool mcp_server_awaits(const struct mcp_server *server, uint64_t id);

enum mcp_silence {
    MCP_UNDELIVERED, /* The request did not reach the protocol. */
    MCP_REJECTED,    /* It did, and did not run. */
    MCP_EXPIRED,     /* The same, since the server no longer knows the session. */
    MCP_CUT_OFF,     /* It may have run. */
};

/* The HTTP request for `id`, which is awaited, is over. A reason continues "the MCP server ...". */
void mcp_server_unanswered(struct mcp_server *server, uint64_t id, enum mcp_silence silence,
                           struct slice reason);

/* Stops the server, and ends its calls. */
void mcp_server_lose(struct mcp_server *server, struct slice reason);

/* Appends as lines the headers that repeat a call of `tool` with `input`, which may be NULL. False
 * if its schema asks for a header in a way that the protocol forbids. */
bool mcp_put_call_headers(struct buffer *out, yyjson_val *tool, yyjson_val *input);

#endif
