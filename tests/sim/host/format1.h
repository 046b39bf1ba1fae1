/* format1.h: a database as release 0.1.0 left it, for the core to migrate.
 *
 * A run that migrates begins with processes that open one scope each, as that release's did. At
 * some moment they all die, and what they have written is stored again in format 1, from the
 * ledger. */
#ifndef CAIRN_SIM_HOST_FORMAT1_H
#define CAIRN_SIM_HOST_FORMAT1_H

#include "sim/host/node.h"

/* Schedules that moment. */
void format1_begin(void);

/* A transaction of the migration has landed. After the last, nothing may be missing. */
void format1_note_step(const struct node *author);

#endif
