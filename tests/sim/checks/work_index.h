/* work_index.h: `cairn_turns` and `cairn_approvals` say of each turn and call what the log does. */
#ifndef CAIRN_SIM_CHECKS_WORK_INDEX_H
#define CAIRN_SIM_CHECKS_WORK_INDEX_H

#include "sim/checks/ledger.h"

/* Whether a record of this kind may change what the index should say. */
bool work_index_follows(enum record_kind kind);

void work_index_check(const struct book *book);

#endif
