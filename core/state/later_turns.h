/* later_turns.h: the turns that are for a later time.
 *
 * LT1. Such a turn may be far older than the rest that are unfinished. So a load takes it from its
 *      own commit, and skips the log between. Only its owner can have changed there, and the index
 *      has that. */
#ifndef CAIRN_STATE_LATER_TURNS_H
#define CAIRN_STATE_LATER_TURNS_H

#include "state/scope.h"

/* LT1: sets the scan up for the next turn in `scope->later_turns`. False if there is none left. */
bool later_turns_aim(struct scope *scope, struct scan *scan);

/* Stages `due` for each turn whose time has come, soonest first. `reached` is a time that counts as
 * passed, or 0. Returns whether there was one. */
bool later_turns_stage_due(struct scope *scope, uint64_t reached);

#endif
