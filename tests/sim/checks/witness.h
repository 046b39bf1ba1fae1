/* witness.h: whatever a core shows to the outside must be in the log by then, and if anything
 * depends on it, on disk. Each function checks one such thing at the moment it happens. */
#ifndef CAIRN_SIM_CHECKS_WITNESS_H
#define CAIRN_SIM_CHECKS_WITNESS_H

#include "sim/host/node.h"

void witness_events(struct node *node, struct book *book, struct slice events);

/* `id` is empty for all turns. `newest` is the book's last entry when the page was asked for. */
void witness_page(struct book *book, yyjson_val *page, uint64_t after, struct slice id,
                  const struct entry *newest);

void witness_view(const struct book *book, yyjson_val *view);
void witness_drive(const struct node *node, yyjson_val *outcome);
void witness_error(const struct node *node, yyjson_val *error);

/* A tool begins to run. */
struct effect *witness_effect(struct node *node, struct book *book, const struct mark *run,
                              struct slice tool, yyjson_val *input);

/* `copy` was imported or forked from `source`. */
void witness_copy(const struct book *copy, const struct book *source, bool is_fork);

#endif
