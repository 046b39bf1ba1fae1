/* budget.h: whether a context fits in a request, and where to cut one that does not.
 *
 *   [ older messages                     | recent ones, a quarter at most | the user's inputs ]
 *     become a summary, or an excerpt      stay                             stay, always whole */
#ifndef CAIRN_CONTEXT_BUDGET_H
#define CAIRN_CONTEXT_BUDGET_H

#include "context/rewrite.h"

/* What comes before the messages in every request. */
struct prefix {
    struct slice instructions; /* Escaped. */
    const struct tool *tools;
    size_t tool_count;
    uint64_t fingerprint; /* Of those and the model. Never 0. */
    struct bulk bulk;
};

struct prefix prefix_make(struct slice model, struct slice instructions, const struct tool *tools,
                          size_t tool_count);

/* The room for the messages of `context`, in the terms of its own `bulk`. `ceiling` is what
 * refusals have shown it to be at most, or zero. */
struct bulk budget_for(const struct context *context, const struct config *config,
                       const struct prefix *prefix, struct bulk ceiling);

/* How much of `budget` that takes: 1 is all of it. */
double budget_share(struct bulk budget, struct bulk bulk);

/* The share of the messages from `start` up to `end`. */
double budget_share_of(struct bulk budget, const struct context *context, size_t start, size_t end);

/* So many bytes of text take `share` of the budget. */
size_t budget_text_bytes(struct bulk budget, double share);

/* A recipe, lacking only its preface, that leaves the context well within the budget. */
struct recipe budget_cut(struct bulk budget, const struct context *context, size_t inputs);

#endif
