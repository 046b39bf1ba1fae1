/* cells.h: has a host run the cells of Code Mode in this process. */
#ifndef CAIRN_HOST_CELLS_H
#define CAIRN_HOST_CELLS_H

#include "host/host.h"

/* Sets `host->remote` and `host->released`. What it makes lasts until the reactor closes. */
void cells_serve(struct host *host);

#endif
