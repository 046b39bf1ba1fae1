/* serve.h: a workspace's tools as a host's. */
#ifndef CAIRN_TOOLS_SERVE_H
#define CAIRN_TOOLS_SERVE_H

#include "host/host.h"
#include "tools/workspace.h"

/* A handler of `tool_call` and `tool_check` whose context is a workspace. */
void workspace_serve(void *context, struct host *host, uint32_t id, yyjson_val *request);

#endif
