/* provider.h: the server in front of the model. It checks each request, and may fail it. */
#ifndef CAIRN_SIM_OUTSIDE_PROVIDER_H
#define CAIRN_SIM_OUTSIDE_PROVIDER_H

#include "sim/host/node.h"

/* `http_start`, `socket_open` and `socket_send`. */
void provider_serve(struct request *request);

#endif
