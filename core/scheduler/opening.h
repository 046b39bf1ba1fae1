/* opening.h: the commit that makes a driver the scope's only one, and what it reads first. */
#ifndef CAIRN_SCHEDULER_OPENING_H
#define CAIRN_SCHEDULER_OPENING_H

#include "turn/driver.h"

/* Start one with only its arena set. */
struct opening {
    struct arena arena;
    uint64_t position; /* Of the `open` that is being committed, or 0. */
    struct slice key;
    struct slice new_id; /* Empty if the session exists. */
};

void opening_put_lookups(struct buffer *out, const struct config *config,
                         const struct scope *scope);

/* Stages `open` for a CLOSED driver. False if the rows of the lookups are damaged. */
bool opening_stage(struct opening *opening, struct driver *driver, struct scope *scope,
                   const struct tables *lookups, struct slice worker);

/* Opens the driver if what was staged has been `committed`. Does nothing if nothing was. */
void opening_end(struct opening *opening, struct driver *driver, struct scope *scope,
                 bool committed);

#endif
