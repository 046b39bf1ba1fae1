/* hand.h: the far side of docs/frames.md, on links that break.
 *
 * A local engine dies with its process. An executor takes a link from each process that greets it.
 * A hand dials the scope's latest owner, and has one link at a time. */
#ifndef CAIRN_SIM_OUTSIDE_HAND_H
#define CAIRN_SIM_OUTSIDE_HAND_H

#include "sim/host/node.h"

#define HAND_NAME "box"

/* `prepare`, and the `remote_*` requests. */
void hand_serve(struct request *request);

/* The session no longer needs its standing executor. */
void hand_release(struct node *node, struct book *book);

/* Call it between steps. */
void hands_tend(void);

#endif
