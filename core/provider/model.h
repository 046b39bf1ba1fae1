/* model.h: what cairn knows of each model. Any other id is accepted, and asked for nothing that
 * the config did not ask for. */
#ifndef CAIRN_PROVIDER_MODEL_H
#define CAIRN_PROVIDER_MODEL_H

#include "config/config.h"

struct model {
    const char *ids; /* Separated by spaces, with dashes for dots. A final `*` matches the rest. */
    uint32_t window; /* The most tokens in a prompt. */
    uint32_t output; /* 0 if not known. */
    uint8_t levels;  /* A bit for each enum thinking. */
    bool budgeted;   /* Thinking takes a number of tokens, and no effort. */
};

/* Takes dated, `-fast` and gateway ids too. Never NULL. */
const struct model *model_find(struct slice id);

static inline bool model_allows(const struct model *model, enum thinking level)
{
    return (model->levels >> level & 1) != 0;
}

/* `limits.output_tokens`, or the model's own limit if that is lower. */
uint64_t model_output_tokens(const struct config *config);

/* Whether to send that where it is optional. A server refuses a limit above its model's, so the
 * default is sent only to a model that is known to take it. */
bool model_takes_output_limit(const struct config *config);

/* Appends the configured model as a JSON string, in the gateway's spelling if there is one. */
void model_put_id(struct buffer *out, const struct config *config);

#endif
