/* promptness.h: what a process that serves must do by itself, and how soon.
 *
 * It takes up a turn that can go on, retries on time, keeps its lock or lease while it drives, and
 * publishes what is committed to a session that it watches. A fault that has struck it excuses it
 * for a while. */
#ifndef CAIRN_SIM_CHECKS_PROMPTNESS_H
#define CAIRN_SIM_CHECKS_PROMPTNESS_H

#include "sim/host/node.h"

/* Call it between steps. */
void promptness_check(void);

/* Whether some turn waits for anything but a person, or some watcher is behind. */
bool promptness_has_work(void);

#endif
