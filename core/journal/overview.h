/* overview.h: what is kept across scopes for the inspector alone: whose last turn failed, which
 * calls are suspended, and what each day's requests used. Nothing that runs rests on it.
 *
 * OV1. Each row is one scope's, so writers of different scopes never wait for each other.
 * OV2. Usage is what was spent here. So a copy adds none, and a removal takes none away.
 * OV3. A host that has one scope to a database keeps none of this, and writes no row for it. */
#ifndef CAIRN_JOURNAL_OVERVIEW_H
#define CAIRN_JOURNAL_OVERVIEW_H

#include "journal/commit.h"

enum { DAY_MS = 86400000 };

/* Appends to `draft->index` what `record` calls for. */
void overview_record(struct draft *draft, const struct record *record);

#endif
