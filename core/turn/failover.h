/* failover.h: which of the config's models a turn asks.
 *
 * FO1. A turn begins with the first model, and has another only by a committed `model.switched`.
 * FO2. A model that is down, limited or out of quota gives way at once to one that has not failed
 *      in this round. A round ends with a reply, or with a wait and a return to the first model.
 * FO3. When all have failed, the turn is as patient as it would be with the most hopeful of them
 *      alone, and tries again when the soonest may be back.
 * FO4. An instance's turns skip a model that has asked for a wait or keeps failing, if there is a
 *      better one. One of them tries it now and then. This is only advice: a crash forgets it. */
#ifndef CAIRN_TURN_FAILOVER_H
#define CAIRN_TURN_FAILOVER_H

#include "turn/run.h"

/* Sets the run's `model` and `profile` by the journal, unless a request is out. */
void failover_follow(struct turn_run *run);

/* `round` is what the attempt's failure alone deserves. Stages a switch and returns true, or else
 * leaves in `round` what all the models deserve (FO3). */
bool failover_stage_next(struct turn_run *run, struct failed_round *round);

/* Call after staging a wait (FO2). */
void failover_stage_first(struct turn_run *run);

/* Call before a request. Returns whether it has staged a switch (FO4). */
bool failover_stage_detour(struct turn_run *run);

/* The attempt has begun, or its verdict has been committed. */
void failover_note_request(struct turn_run *run);
void failover_note_outcome(struct turn_run *run);

#endif
