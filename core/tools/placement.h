/* placement.h: where a turn's cells run, and what happens while that machine is away.
 *
 * It is the hand that the turn names; else the executor; else the only attached hand; else the
 * local engine. The first cell settles it for the whole tree, and nothing ever falls back. */
#ifndef CAIRN_TOOLS_PLACEMENT_H
#define CAIRN_TOOLS_PLACEMENT_H

#include "tools/code.h"
#include "turn/run.h"

/* Sets `*hand`, which is empty for the standing executor. Or returns why there is no place. */
const char *placement_find(struct driver *driver, const struct turn *turn, struct slice *hand);

/* The peer of that name if it is UP. Otherwise tells the driver that the run waits for it, at most
 * until `until` on the wall clock unless that is 0. */
struct peer *placement_await(struct turn_run *run, struct slice hand, uint64_t until);

/* Whether the run's next model request may go out, with the right tools in it. If not, the run
 * waits or has failed. */
bool placement_admits_request(struct turn_run *run);

/* WAIT_HAND if the turn has run cells on a machine that this instance's config leaves out. It then
 * waits for an instance that has it. */
enum wait_reason placement_blocker(const struct driver *driver, const struct turn *turn);

/* Each drive waits for an absent machine afresh. */
void placement_begin_drive(struct driver *driver);

/* Whether a turn that was parked for its hand should be taken up again. */
bool placement_may_resume(struct driver *driver, const struct turn *turn);

#endif
