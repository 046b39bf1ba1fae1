#include "model/provider/fallbacks.h"

#include "model/provider/model.h"
#include "model/provider/price.h"
#include "model/provider/provider.h"

/* The nearest level that the model has. A model that cairn knows nothing of, at another service,
 * may refuse any. */
static enum thinking nearest_level(const struct config *fallback)
{
    const struct model *model = fallback->known_model;
    enum thinking level = fallback->thinking;
    if (level == THINKING_DEFAULT || model->style == THINKS_NEVER ||
        !(model_is_known(fallback) || fallback->is_first_service)) {
        return THINKING_DEFAULT;
    }
    while (level > THINKING_NONE && !model_allows(model, level)) level--;
    while (!model_allows(model, level)) level++;
    return level;
}

static void read_fallback(struct config *config, struct fields *fields, yyjson_val *json)
{
    struct fields entry = fields_open(
        fields->arena, json,
        JOIN(fields->arena, "fallbacks[", (unsigned)config->fallback_count, "]"), SERVICE_FIELDS);
    struct config *fallback = &config->fallbacks[config->fallback_count++];
    *fallback = *config;
    fallback->arena = (struct arena){0};
    fallback->fallback = config->fallback_count;
    fallback->context_window = 0;
    fallback->subscription = false;
    fields_require(&entry, "model");
    fields_require(&entry, "provider");
    config_read_service(fallback, &config->arena, &entry);
    provider_choose(fallback, &entry);
    fields_merge(fields, &entry);

    fallback->is_first_service = fallback->provider == config->provider &&
                                 slice_equals(fallback->endpoint, config->endpoint);
    fallback->subscription = config->subscription && fallback->is_first_service;
    fallback->known_model = model_find(fallback->model);
    fallback->thinking = nearest_level(fallback);
    price_configure(fallback, fields);
}

void fallbacks_configure(struct config *config, struct fields *fields, bool host_takes_them)
{
    yyjson_val *list = fields_value(fields, "fallbacks");
    size_t count = yyjson_arr_size(list);
    if (list != NULL && (!yyjson_is_arr(list) || count > MOST_FALLBACKS)) {
        fields_refuse(fields, "fallbacks",
                      JOIN(fields->arena, "must be a list of at most ", MOST_FALLBACKS));
    } else if (count > 0 && !host_takes_them) {
        /* It would send the first model's key to each of them. */
        fields_refuse(fields, "fallbacks", slice_of("is not supported by this host"));
    } else if (count > 0) {
        config->fallbacks = ARENA_ARRAY(&config->arena, struct config, count);
        JSON_EACH (json, list) read_fallback(config, fields, json);
    }
}
