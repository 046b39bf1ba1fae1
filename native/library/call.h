/* call.h: one call of a tool that is a C function. */
#ifndef CAIRN_LIBRARY_CALL_H
#define CAIRN_LIBRARY_CALL_H

#include "cairn_native.h"
#include "host/host.h"

/* Runs `tool` on the `tool_call` in `request`, and answers that. */
void call_run(const cairn_tool *tool, void *context, struct host *host, uint32_t id,
              yyjson_val *request);

#endif
