/* launch.h: which program a server's settings start, and in which environment. A checkout, which
 * the model may write to, chooses neither. */
#ifndef CAIRN_MCP_LAUNCH_H
#define CAIRN_MCP_LAUNCH_H

#include "host/os/os.h"
#include "mcp/server.h"

/* Fills in all but the streams. False if there is no such program. */
bool mcp_prepare_launch(const struct mcp_server *server, struct arena *arena,
                        struct os_command *command);

#endif
