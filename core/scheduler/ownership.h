/* ownership.h: whose turn it is, where agents share a database.
 *
 * An owner is an agent's name, or `#` and a digest of the settings of one that has none.
 *
 * OW1. A turn is driven only by its owner. It changes owner only by a `claimed` record.
 * OW2. A turn with no owner, as from an import, is claimed by whoever is asked to drive it. An
 *      instance that does not drive claims it after a command, for the workers of its name.
 * OW3. A deployment changes an unnamed agent's digest. After a command, such an agent claims an
 *      unnamed turn if it has the tools that the turn has begun to use. */
#ifndef CAIRN_SCHEDULER_OWNERSHIP_H
#define CAIRN_SCHEDULER_OWNERSHIP_H

#include "scheduler/scope_queue.h"

enum ownership { OWNED, OWNED_ONCE_CLAIMED, OWNED_BY_ANOTHER };

/* Reports a turn that is left to an unnamed agent, since that may be this one's former self. */
enum ownership ownership_of(struct scope_queue *queue, const struct turn *turn);

/* Stages a claim to `turn` if it needs one, or in a takeover to every turn. False if none does. */
bool ownership_stage_claims(struct scope_queue *queue, const struct turn *turn,
                            enum ownership ownership);

/* OW2, for an instance that does not drive. */
bool ownership_adopts(const struct scope_queue *queue, unsigned wakes);

struct serving;

/* Whether the turn bears one of the names that this instance answers to. */
bool ownership_is_own(const struct serving *serving, const struct turn *turn);

#endif
