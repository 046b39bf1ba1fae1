/* users.h: the people who prompt, steer, cancel and read. Each acknowledgement that they
 * get is checked against the disk at that moment. */
#ifndef CAIRN_SIM_OUTSIDE_USERS_H
#define CAIRN_SIM_OUTSIDE_USERS_H

#include "sim/checks/ledger.h"

/* Schedules the plan's prompts, reads and copies. */
void users_begin(void);

/* A user may act on the scope at this very point. Returns whether one does. */
bool users_intrude(struct book *book);

/* Call it between steps. */
void users_tend(void);

/* Returns the request id. */
struct slice users_submit(struct book *book, uint64_t delay_ms, bool may_be_odd);

/* Pages through all of its events. */
void users_read(struct book *book);

#endif
