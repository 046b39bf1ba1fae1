/* redact.h: keeping keys out of what a server says. */
#ifndef CAIRN_MCP_REDACT_H
#define CAIRN_MCP_REDACT_H

#include "base/buffer.h"

/* `json` has no spaces between its tokens. A secret that began outside a string, or in an escape,
 * leaves no JSON. Then this gives the text as a JSON string. */
struct slice mcp_redact(struct slice secrets, struct arena *arena, struct slice json);

#endif
