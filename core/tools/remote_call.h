/* remote_call.h: a call that a hand runs. Unlike a host's, it outlives its link and this instance.
 *
 * RC1. Only the instance that committed a `tool.started` sends its call, and once. After that, and
 *     on every later link, it asks.
 * RC2. A call is sent again only under a new `tool.started`, which the fence guards, and only if
 * the hand that should have it has never seen it or the tool is replay-safe. Frames name their
 *     start, so that a hand can drop a late `call` for one that it has said it never saw.
 * RC3. The hand is told to release a result only after it is committed. */
#ifndef CAIRN_TOOLS_REMOTE_CALL_H
#define CAIRN_TOOLS_REMOTE_CALL_H

#include "tools/code.h"
#include "turn/run.h"

/* Adds to the `tool.started` if the call is for a hand, which is UP. */
void remote_call_describe_start(struct turn_run *run, const struct call *call,
                                struct call_started_record *started);

/* For a STARTED call: sends it, waits, or stages what became of it. True while it runs. */
bool remote_call_step(struct turn_run *run, const struct call *call);

/* What holds the outcome of a STARTED call. */
struct host_call *remote_call_outcome(struct turn_run *run, const struct call *call);

/* Its result has been committed (RC3). */
void remote_call_finish(struct turn_run *run, const struct call *call);

/* Sends the releases that are due to hands that are UP. */
void remote_calls_release(struct code *code);

void remote_calls_free(struct code *code);

/* For struct peer_listener. */
bool remote_calls_receive(struct peer *peer, yyjson_val *frame);
void remote_calls_refuse(struct peer *peer, uint64_t batch, struct slice reason);

#endif
