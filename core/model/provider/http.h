/* http.h: sending a model request over HTTP. responses_socket.h is the other way. */
#ifndef CAIRN_MODEL_PROVIDER_HTTP_H
#define CAIRN_MODEL_PROVIDER_HTTP_H

#include "bridge/bridge.h"
#include "model/provider/provider.h"

/* Long messages go to a host that takes spans straight from the context, which is then the only
 * copy of them in the core. */
void http_post(struct bridge *bridge, struct host_wait *wait, const struct request *request);

#endif
