/* services.h: the table of what has been learned about model services, which all scopes share.
 *
 * It is a cache: losing it costs a refused request. */
#ifndef CAIRN_JOURNAL_SERVICES_H
#define CAIRN_JOURNAL_SERVICES_H

#include "journal/commit.h"
#include "store/sql.h"

/* Gives rows of a fact's name, its value and when it was learned. */
void services_put_list(struct buffer *out, uint64_t service);

/* Saves a fact in the transaction of `draft`. It is no record, so no import can bring one. */
void services_save(struct draft *draft, uint64_t service, const char *fact, uint64_t value);

#endif
