/* tracer.h: the requests for spans. Some processes of a run trace, and the others do not. */
#ifndef CAIRN_SIM_HOST_TRACER_H
#define CAIRN_SIM_HOST_TRACER_H

#include "sim/host/node.h"

void tracer_begin(void);

void tracer_serve(struct request *request);

#endif
