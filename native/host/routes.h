/* routes.h: where an agent's model and each of its fallbacks are asked. */
#ifndef CAIRN_HOST_ROUTES_H
#define CAIRN_HOST_ROUTES_H

#include "host/service.h"

struct route {
    struct service service;
    struct slice model;
};

/* The first is the model's. The `fallback` of a request, or else 0, is the index of its route. */
struct routes {
    struct route *items;
    size_t count;
};

/* Reads `provider`, `model`, `base_url`, `api_key`, `headers`, `fallbacks` and `drive` from the
 * object `settings`, and ignores the rest. Returns why they cannot be met, or nothing. The routes
 * last as long as `arena`. */
struct slice routes_choose(struct routes *routes, struct arena *arena, yyjson_val *settings);

/* Appends the members of a config that say what is asked where, with no comma at either end. */
void routes_put_config(struct buffer *out, const struct routes *routes);

#endif
