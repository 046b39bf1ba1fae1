/* server.h: the client's side of the Model Context Protocol, for one server.
 *
 *   STOPPED --> INITIALIZING --> CONFIRMING --> LISTING <--> READY
 *      |            ^ v  if refused                ^
 *      `------> DISCOVERING -----------------------'
 *
 * Any state leads to STOPPED, and a call starts the server again. Revisions up to 2025-11-25 have
 * the handshake, and 2026-07-28 has none. On HTTP the newer way is tried first. On stdio the
 * handshake is, since an older server may exit or stay silent at any other first request.
 *
 * M1. A call is sent in READY, and again only if the server has said that it did not run it.
 * M2. A call that was sent and has no answer is unknown. One that was not sent has failed.
 * M3. No wait outside READY is longer than the server's `start_ms`. */
#ifndef CAIRN_MCP_SERVER_H
#define CAIRN_MCP_SERVER_H

#include "host/reactor.h"
#include "mcp/settings.h"
#include "tools/workspace.h"

enum mcp_outcome { MCP_COMPLETED, MCP_FAILED, MCP_UNKNOWN };

/* It belongs to the caller, who sets the two functions. Their arguments hold no secret. */
struct mcp_call {
    /* Called once unless the call is aborted, perhaps before it has been started in full. `result`
     * lasts for the call: JSON if it completed, and otherwise the reason as text. */
    void (*done)(struct mcp_call *call, enum mcp_outcome outcome, struct slice result);
    void (*progress)(struct mcp_call *call, struct slice json); /* Optional. */

    struct mcp_server *server;
    struct list_node in_calls;
    struct arena arena;
    struct slice session;
    struct slice params;  /* The members `name` and `arguments`. */
    struct slice headers; /* That repeat them, for HTTP with no handshake. */
    struct slice state;   /* The member `requestState`, once the server has given one. */
    uint64_t id;          /* 0 until it is sent. */
    unsigned sendings;
    uv_timer_t *deadline;
};

/* What the servers share. */
struct mcp_home {
    struct reactor *reactor;
    struct workspace *workspace; /* It has the secrets, and knows who was shown one as redacted. */
    size_t open_links;           /* Processes and HTTP requests that have yet to end. */
};

enum mcp_state {
    MCP_STOPPED,
    MCP_INITIALIZING,
    MCP_CONFIRMING,
    MCP_DISCOVERING,
    MCP_LISTING,
    MCP_READY,
};

struct mcp_server {
    struct mcp_home *home;
    struct mcp_settings settings;
    const struct mcp_transport *transport;
    enum mcp_state state;
    const char *version;   /* NULL until it is agreed. */
    bool is_stateless;     /* It has no handshake. */
    bool is_suspect;       /* A call was given up, so it may hang. */
    bool is_relisting;     /* It was READY before this LISTING. */
    bool may_have_changed; /* It has said so of its tools, or been called, which on HTTP is all that
                              shows. */
    unsigned openings;     /* How many of the two ways have been tried. */
    struct buffer tools;   /* The elements of the latest whole list, as JSON. */
    struct buffer pages;   /* Those of the one that is being read. */
    struct buffer trouble; /* Why it last stopped. It may hold secrets. */
    struct list calls;
    uint64_t last_id;
    uint64_t awaited; /* The id of the request that leads out of this state. */
    uv_timer_t *timer;

    struct mcp_process *process; /* These belong to the transports. */
    struct list exchanges;
    struct buffer session;
};

void mcp_server_init(struct mcp_server *server, struct mcp_home *home,
                     const struct mcp_settings *settings);
void mcp_server_start(struct mcp_server *server);

/* Asks for the tools again. False if the server is not READY, or has calls. */
bool mcp_server_relist(struct mcp_server *server);

/* `tool` is an element of `tools`. `request` is as for workspace_start. Neither need outlast this
 * call. */
void mcp_server_call(struct mcp_server *server, struct mcp_call *call, yyjson_val *tool,
                     yyjson_val *request);

/* Tells the server. The call may be freed at once. */
void mcp_abort(struct mcp_call *call);

/* Abort its calls first. It lets go of its links, which end by themselves. */
void mcp_server_close(struct mcp_server *server);

/* "the MCP server <name> <what>", as valid text with no secret. */
struct slice mcp_server_describe(const struct mcp_server *server, struct arena *arena,
                                 struct slice what);

#endif
