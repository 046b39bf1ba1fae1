/* owners.h: the processes that open a scope and drive it, as a careful host would.
 *
 * A scope with unfinished turns gets an owner. That drives again only when it has a reason: a turn
 * finished, a user wrote, a hand came or the `retry_at` passed. So a drive that reports no work
 * when there is some leaves the run stuck, which is a violation. */
#ifndef CAIRN_SIM_HOST_OWNERS_H
#define CAIRN_SIM_HOST_OWNERS_H

#include "sim/host/node.h"

/* Starts another, whether or not there is one. */
struct node *owners_add(struct book *book);

/* Call it between steps. */
void owners_tend(void);

#endif
