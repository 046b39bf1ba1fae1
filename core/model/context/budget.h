/* budget.h: whether a context fits in a request, and where to cut one that does not.
 *
 *   [ older messages                     | recent ones, a quarter at most | the user's inputs ]
 *     become a summary, or an excerpt      stay                             stay, always whole
 *
 * The last PDFs among the older messages stay too, as far as there is room.
 * Results that the model has yet to see may take nearly all the room before they are shortened. */
#ifndef CAIRN_MODEL_CONTEXT_BUDGET_H
#define CAIRN_MODEL_CONTEXT_BUDGET_H

#include "model/context/rewrite.h"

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

bool prefix_has_tool(const struct prefix *prefix, struct slice name);

/* Counts more text in, such as the definitions of a provider's tools. */
void prefix_add(struct prefix *prefix, struct slice text);

/* The room for the messages of `context`, in the terms of its own `bulk`. `ceiling` is what
 * refusals have shown it to be at most, or zero. */
struct bulk budget_for(const struct context *context, const struct config *config,
                       const struct facts *facts, const struct prefix *prefix, struct bulk ceiling);

/* How much of `budget` that takes: 1 is all of it. */
double budget_share(struct bulk budget, struct bulk bulk);

/* The share of the messages from `start` up to `end`. */
double budget_share_of(struct bulk budget, const struct context *context, size_t start, size_t end);

/* So many bytes of text take `share` of the budget. */
size_t budget_text_bytes(struct bulk budget, double share);

/* A rewrite_plan, lacking only its preface, that leaves the context within the budget. The preface
 * may take a quarter of that, and the `reserved` share besides. */
struct rewrite_plan budget_cut(struct bulk budget, const struct context *context, size_t inputs,
                               double reserved);

#endif
