/* hand.h: a hand's record of the tool calls it was sent. It does no I/O and runs no guest code.
 *
 *   MISSING --call--> RUNNING --hand_finish--> FINISHED --release--> RELEASED --> forgotten
 *
 * H1. A call id runs once, whichever link it comes on and however often.
 * H2. A result is kept until the core releases it or the call's deadline is long past, and goes to
 *     the link that last asked.
 * H3. A host with tools gives cells an instance of their own and takes only cell frames from it, so
 *     a guest that breaks QuickJS can neither start a tool nor lose a result.
 * H4. `missing` is a promise: the start that was asked about never runs, however late its `call`
 *     comes. The core may by then have reported that the tool did not run.
 *
 * Each function reads the inbox and fills the outbox (mailbox.h). */
#ifndef SANDBOX_HAND_H
#define SANDBOX_HAND_H

#include "mailbox.h"

/* Sends the catalog frame, given the host's members of it as a JSON object. */
SANDBOX_EXPORT(hand_greet) void hand_greet(uint32_t link);

/* Takes a frame. `now_ms` is any clock that does not go back. */
SANDBOX_EXPORT(hand_receive) void hand_receive(uint32_t link, double now_ms);

/* Takes a tool's value as JSON or, unless it completed, the reason as a JSON string. */
SANDBOX_EXPORT(hand_finish) void hand_finish(uint32_t ticket, enum hand_outcome outcome);

#endif
