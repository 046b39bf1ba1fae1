#include "model/provider/price.h"

#include "base/text.h"
#include "model/provider/model.h"

/* Both keep a request's cost within 64 bits, whatever a server reports. */
enum { MOST_PRICE = 10000, MOST_TOKENS = 100000000, SHOWN_MODEL_BYTES = 256 };

static const char *const price_names[PRICE_COUNT] = {"input", "output", "cache_read",
                                                     "cache_write"};

/* A cache price that is left out is that of input. */
static struct prices read_prices(struct fields *config, yyjson_val *model)
{
    struct fields fields =
        fields_open(config->arena, json_member(model),
                    JOIN(config->arena, "prices[",
                         quoted(text_head(json_string(model), SHOWN_MODEL_BYTES)), "]"),
                    "input output cache_read cache_write");
    struct prices prices = {.is_known = true};
    for (size_t i = 0; i < PRICE_COUNT; i++) {
        yyjson_val *value = json_get(fields.object, price_names[i]); /* NaN arrives as null. */
        double dollars = json_to_double(value);
        bool is_absent = value == NULL && i >= PRICE_CACHE_READ;
        if (!is_absent && (!yyjson_is_raw(value) || dollars < 0 || dollars > MOST_PRICE)) {
            fields_refuse(&fields, price_names[i],
                          JOIN(config->arena,
                               "must be the dollars for a million tokens, from 0 to ", MOST_PRICE));
        }
        prices.of[i] = is_absent ? prices.of[PRICE_INPUT] : billionths_of(dollars / 1000);
    }
    fields_merge(config, &fields);
    return prices;
}

void price_configure(struct config *config, struct fields *fields)
{
    const uint32_t *listed = config->known_model->prices;
    config->prices.is_known = listed[PRICE_INPUT] > 0;
    for (size_t i = 0; i < PRICE_COUNT; i++) {
        config->prices.of[i] = listed[listed[i] > 0 ? i : PRICE_INPUT];
    }
    JSON_EACH_MEMBER (model, fields_object(fields, "prices", SIZE_MAX)) {
        struct prices given = read_prices(fields, model);
        if (slice_equals(json_string(model), config->model)) config->prices = given;
    }
    if (config->limits.cost > 0 && !config->prices.is_known) {
        fields_refuse(fields, "limits.cost",
                      JOIN(fields->arena, "needs the price of ", quoted(config->model),
                           ": add it to `prices`"));
    }
}

struct usage price_usage(const struct config *config, const struct usage *tokens)
{
    uint64_t cached = tokens->cache_read + tokens->cache_write;
    const uint64_t counts[PRICE_COUNT] = {tokens->input - MIN_OF(cached, tokens->input),
                                          tokens->output, tokens->cache_read, tokens->cache_write};
    uint64_t trillionths = 0;
    for (size_t i = 0; i < PRICE_COUNT; i++) {
        trillionths += MIN_OF(counts[i], MOST_TOKENS) * config->prices.of[i];
    }
    struct usage usage = *tokens;
    usage.cost = (trillionths + 500) / 1000;
    usage.is_unpriced = !config->prices.is_known;
    return usage;
}
