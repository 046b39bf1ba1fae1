/* review.h: whether a reply that has ended can be used, and what it teaches about the service.
 *
 * A server may report success for a reply that is none: it is empty, it was cut because the window
 * was full, or it answers a request of which the server silently dropped a part. */
#ifndef CAIRN_TURN_REVIEW_H
#define CAIRN_TURN_REVIEW_H

#include "turn/run.h"

/* Sets the attempt's `failure`, or leaves it NULL if the reply is good. Returns false while the
 * server is being asked for its window. */
bool review_reply(struct turn_run *run, const struct reply *reply);

/* Has the server asked for its window, once in a turn. Returns whether that is done. */
bool review_ask_window(struct turn_run *run);

#endif
