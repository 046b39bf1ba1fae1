/* endings.h: a crash after the decision that ends a turn does not change how it ends.
 *
 * A first run with no crash finds each turn's last writes: those since it was told to stop or bound
 * to fail, and those after which its process heard nothing more from outside. The same seed then
 * runs again for each of them, and the writer dies as soon as that write has landed. */
#ifndef CAIRN_SIM_CHECKS_ENDINGS_H
#define CAIRN_SIM_CHECKS_ENDINGS_H

#include "sim/host/node.h"

/* At the end of the first run. Returns how many writes it found. */
uint64_t endings_find(void);

/* Before a run: crash at the write of that number, from 1, or at none for 0. */
void endings_aim(uint64_t number);

void endings_note_write(struct node *author, uint64_t write);

/* At the end of a run that crashed. */
void endings_compare(void);

#endif
