/* rules.h: which record may follow which, and who may write it. */
#ifndef CAIRN_SIM_CHECKS_RULES_H
#define CAIRN_SIM_CHECKS_RULES_H

#include "sim/checks/ledger.h"

/* Checks the entry and adds it to the book's fold. */
void rules_apply(struct book *book, const struct entry *entry);

/* Its parts, for the records of tool calls and for those of the conversation. */
void rules_apply_to_call(struct book *book, struct turn *turn, const struct entry *entry);
void rules_apply_to_conversation(struct book *book, struct turn *turn, const struct entry *entry);

static inline bool turn_is_cancelled(const struct turn *turn)
{
    return turn->cancel != NULL || turn->root->cancel != NULL;
}

/* What any instance may append. All else is the driver's. */
bool rules_is_input(const struct turn *turn, const struct record *record);

#endif
