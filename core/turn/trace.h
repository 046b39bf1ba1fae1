/* trace.h: which spans a turn has, and when each starts and ends.
 *
 *   invoke_agent --+-- chat
 *                  +-- execute_tool -- cell -- execute_tool
 *                  +-- invoke_agent, of a subagent, with the same below it
 *                  `-- wait or interrupted, between two drives
 *
 * TR1. A tracer exports a span only at its end, so a process that dies takes its open spans with
 *      it. Each drive therefore starts all that the log shows to be open, under the ids that they
 *      had, and only the record that ends one ends its span. It is exported once, whoever ends it.
 * TR2. The tracer chooses the turn's own id and whether to sample it. That is committed, as
 *      `traced`, before any other span starts.
 * TR3. The log does not show an open model request, so a crash loses its span. That span therefore
 *      has no children: the host's code runs only in spans that TR1 covers. */
#ifndef CAIRN_TURN_TRACE_H
#define CAIRN_TURN_TRACE_H

#include "turn/run.h"

/* Call before staging a `running`. False while the host has yet to start the turn's span. */
bool trace_prepare(struct turn_run *run);

/* Takes each committed record, just before the state does. NULL if the scope has been removed. */
void trace_observe(struct driver *driver, const struct record *record);

/* The drive is over, and leaves any open spans to the next. */
void trace_leave(struct driver *driver);

/* What turn_describe gives, with any span that the host's code is to run in (TR3): that of `call`,
 * or of the run's turn if it is NULL. */
struct slice trace_describe(struct arena *arena, const struct turn_run *run,
                            const struct call *call);

/* Starts the span of the run's attempt. */
void trace_start_request(struct turn_run *run);

/* Ends that span, unless it has ended. `reply` is NULL if the request is given up. */
void trace_end_request(struct turn_run *run, const struct reply *reply);

#endif
