/* timers.h: the `sleep` request.
 *
 * A process that serves looks for work four times a second, on a timer that is marked `idle`. Such
 * timers run while there is something for them to find, and for a while after each write. Otherwise
 * they are held back, so that a run can come to rest, or wait days for an approval. */
#ifndef CAIRN_SIM_HOST_TIMERS_H
#define CAIRN_SIM_HOST_TIMERS_H

#include "sim/host/node.h"

void timers_serve(struct request *request);

/* Call it between steps. */
void timers_tend(void);

#endif
