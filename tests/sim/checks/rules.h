/* rules.h: which record may follow which, and who may write it. */
#ifndef CAIRN_SIM_CHECKS_RULES_H
#define CAIRN_SIM_CHECKS_RULES_H

#include <stdlib.h>

#include "sim/checks/ledger.h"

/* Checks the entry and adds it to the book's fold. */
void rules_apply(struct book *book, const struct entry *entry);

/* Its parts, for the records of tool calls and for those of the conversation. */
void rules_apply_to_call(struct book *book, struct turn *turn, const struct entry *entry);
void rules_apply_to_conversation(struct book *book, struct turn *turn, const struct entry *entry);

/* For a call's progress, suspension and answer, and for the result that follows from them. */
void rules_apply_to_waiting_call(struct call *call, const struct entry *entry);

/* For a root's instructions and typed output, and for its result. */
void rules_apply_to_setup(struct turn *turn, const struct entry *entry);
bool turn_may_use(const struct turn *turn, struct slice tool);

void rules_check_retry(const struct book *book, const struct turn *retry);
void rules_apply_rewind(struct book *book, const struct entry *entry);
void rules_check_rewind(const struct book *book); /* Once its whole commit has been applied. */

static inline bool rules_is_rewinding(const struct book *book, const struct entry *entry)
{
    const struct entry *rewind = book->fold.rewind;
    return rewind != NULL && rewind->record.position == entry->record.position;
}

/* In billionths of a dollar. */
enum { PER_MICRODOLLAR = 1000 };
static inline uint64_t cost_of(yyjson_val *usage)
{
    return (uint64_t)(strtod(terminated(TEXT(json_get(usage, "cost"))), NULL) * 1e9 + 0.5);
}

/* Of the messages that a request would hold now. */
uint64_t conversation_digest(const struct book *book, struct slice session);

static inline bool turn_is_cancelled(const struct turn *turn)
{
    return turn->cancel != NULL || turn->root->cancel != NULL;
}

/* What any instance may append. All else is the driver's. */
bool rules_is_input(const struct turn *turn, const struct record *record);

#endif
