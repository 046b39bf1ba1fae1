/* price.h: what a request costs, by the config's `prices` or else the model table's. */
#ifndef CAIRN_MODEL_PROVIDER_PRICE_H
#define CAIRN_MODEL_PROVIDER_PRICE_H

#include "journal/records/usage.h"
#include "model/config/config.h"

/* Sets the config's `prices`. Refuses a `limits.cost` that it has no price for. `fields` are those
 * of the whole config. */
void price_configure(struct config *config, struct fields *fields);

/* `tokens` with their cost. */
struct usage price_usage(const struct config *config, const struct usage *tokens);

#endif
