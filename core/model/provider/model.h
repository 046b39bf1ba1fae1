/* model.h: what cairn knows of each model. Any other id is accepted, and asked for nothing that
 * the config did not ask for. */
#ifndef CAIRN_MODEL_PROVIDER_MODEL_H
#define CAIRN_MODEL_PROVIDER_MODEL_H

#include "model/config/config.h"
#include "model/provider/profile.h"

enum thinking_style { THINKS_BY_EFFORT, THINKS_BY_BUDGET, THINKS_NEVER };

/* A row of model_table.h. */
struct model {
    const char *ids;
    uint32_t window;              /* 0 for a model that is not in the table. */
    uint32_t output;              /* 0 if not known. */
    uint8_t levels;               /* A bit for each enum thinking. */
    uint8_t style;                /* An enum thinking_style. */
    uint32_t prices[PRICE_COUNT]; /* As in struct prices. */
};

/* Takes the ids of Bedrock, Vertex and gateways too, and dated or fine-tuned ones. Never NULL. */
const struct model *model_find(struct slice id);

static inline bool model_allows(const struct model *model, enum thinking level)
{
    return (model->levels >> level & 1) != 0;
}

static inline bool model_is_known(const struct config *config)
{
    return config->known_model->window > 0;
}

/* The lower of the configured window and the learned one, else the table's. 0 if none is known. */
uint64_t model_window(const struct config *config, const struct facts *facts);

/* `limits.output_tokens`, or without it a default that follows the effort and is doubled so many
 * times. Never more than the model's own limit. */
uint64_t model_output_tokens(const struct config *config, const struct facts *facts,
                             unsigned doublings);

/* Appends the configured model as a JSON string, in the gateway's spelling if there is one. */
void model_put_id(struct buffer *out, const struct config *config);

#endif
