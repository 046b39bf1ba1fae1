/* scheduling.h: what a process that serves may and may not do, by docs/scheduler.md. promptness.h
 * has what it must do. */
#ifndef CAIRN_SIM_CHECKS_SCHEDULING_H
#define CAIRN_SIM_CHECKS_SCHEDULING_H

#include "sim/host/node.h"

/* A record has landed, and is not in the book's fold yet. */
void scheduling_check_record(const struct book *book, const struct entry *entry);

/* A transaction has changed the database. */
void scheduling_check_write(const struct request *request);

/* A tool call or a request to the model begins. */
void scheduling_check_start(const struct request *request);

/* It has answered `close`. */
void scheduling_check_drain(const struct node *node);

/* How many turns it runs, as far as the log shows. */
uint64_t scheduling_count_turns(const struct node *node);

#endif
