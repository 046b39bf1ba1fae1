/* transactions.h: a host's `store` and `log` requests, and the outages that they reveal. */
#ifndef CAIRN_HOST_TRANSACTIONS_H
#define CAIRN_HOST_TRANSACTIONS_H

#include "host/host.h"

void transactions_start(struct host *host, uint32_t id, bool synced, struct slice statements);

/* Takes the core's `error` request. */
void transactions_note_error(struct host *host, yyjson_val *request);

#endif
