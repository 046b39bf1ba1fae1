/* copies.h: a user who forks a scope and imports an export of it, while it is being driven. Each
 * copy then gets a prompt of its own, and may be removed in the middle of it. */
#ifndef CAIRN_SIM_OUTSIDE_COPIES_H
#define CAIRN_SIM_OUTSIDE_COPIES_H

#include "sim/checks/ledger.h"

void copies_begin(struct book *source, uint64_t delay_ms);

#endif
