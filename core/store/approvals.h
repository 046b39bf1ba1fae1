/* approvals.h: the index of the approvals that wait, across all scopes.
 *
 * A row says only which commit asks. What is shown for approval is read from the log. */
#ifndef CAIRN_STORE_APPROVALS_H
#define CAIRN_STORE_APPROVALS_H

#include "store/due.h"

/* A record, as far as this index needs it. The migration has no more of one than this. */
struct approval_news {
    struct slice kind;
    struct slice session;
    struct slice fields;
};

/* Appends what follows from the record, if anything, for the commit at `position`. */
void approvals_put_news(struct buffer *out, struct arena *scratch, struct turn_key turn,
                        uint64_t position, struct approval_news news);

#endif
