/* subagents.h: the tools with which a turn begins, waits for and stops subagents.
 *
 * U1. A subagent works only within a turn of its parent. That turn does not complete until it has
 *     been told how each one ended, and stops them if it fails or is cancelled.
 * U2. Between turns a subagent is idle and keeps its context, until it is closed. */
#ifndef CAIRN_TOOLS_SUBAGENTS_H
#define CAIRN_TOOLS_SUBAGENTS_H

#include "turn/run.h"

/* Returns why they cannot be added, or nothing. */
struct slice subagents_add_tools(struct config *config);

/* Whether any of the run's own is working, or has a report that the run has not been given. */
bool subagents_outstanding(const struct turn_run *run);

/* Stages those reports as a message. */
void subagents_stage_reports(struct turn_run *run);

/* Stages a cancel for those that are working, and says whether there are any. */
bool subagents_stop(struct turn_run *run);

#endif
