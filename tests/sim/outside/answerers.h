/* answerers.h: the people who approve, edit and deny calls, and whoever answers a suspended one:
 * early, twice, after days or too late. */
#ifndef CAIRN_SIM_OUTSIDE_ANSWERERS_H
#define CAIRN_SIM_OUTSIDE_ANSWERERS_H

#include "sim/checks/ledger.h"

void answerers_begin(void);

/* Somebody sees to each call that waits, unless its deadline will. */
void answerers_tend(struct book *book);

/* An answer may come at this very point. Returns whether one does. */
bool answerers_intrude(struct book *book);

#endif
