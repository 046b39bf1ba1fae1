/* revisers.h: the people who retry a turn, rewind a conversation or prune what is unused. */
#ifndef CAIRN_SIM_OUTSIDE_REVISERS_H
#define CAIRN_SIM_OUTSIDE_REVISERS_H

#include "sim/checks/ledger.h"

void revisers_begin(void);
void revisers_stop(void);

/* Somebody may act on a result that has just come. */
void revisers_tend(struct book *book);

/* Or at this very point, while a turn is unfinished. Returns whether they do. */
bool revisers_intrude(struct book *book);

/* A transaction of `prune` has landed. Checks what it has removed. */
void revisers_note_pruning(void);

#endif
