/* limits.h: the limits that end a turn. */
#ifndef CAIRN_TURN_LIMITS_H
#define CAIRN_TURN_LIMITS_H

#include "turn/run.h"

/* Tokens, cost and recoveries. They cover the whole tree, so only its root looks at them. */
bool limits_stop_tree(const struct turn_run *run);
void limits_fail_tree(struct turn_run *run);

/* Steps, and replies that get nowhere. Returns whether it has staged the turn's failure. */
bool limits_fail_request(struct turn_run *run);

#endif
