#include "host/routes.h"

#include "base/fields.h"
#include "host/system.h"

/* NULL if absent. */
static const char *read_text(struct fields *fields, const char *key)
{
    struct slice text = fields_text(fields, key);
    if (slice_find(text, 0, '\0') < text.len) fields_refuse(fields, key, slice_of("holds a NUL"));
    return fields_value(fields, key) != NULL ? c_string(fields->arena, text) : NULL;
}

static struct service_wishes read_wishes(struct fields *fields, bool sends_nothing)
{
    struct service_wishes wishes = {.sends_nothing = sends_nothing};
    wishes.provider = read_text(fields, "provider");
    wishes.model = arena_keep(fields->arena, fields_text(fields, "model"));
    wishes.base_url = read_text(fields, "base_url");
    wishes.key = read_text(fields, "api_key");
    if (wishes.base_url != NULL && wishes.base_url[0] == '\0') wishes.base_url = NULL;
    return wishes;
}

static struct slice add_fallback(struct routes *routes, struct arena *arena, yyjson_val *settings,
                                 const struct service_wishes *first)
{
    struct slice name = JOIN(arena, "fallbacks[", routes->count - 1, "]");
    struct fields fields = fields_open(arena, settings, name, "model provider base_url api_key");
    fields_require(&fields, "model");
    struct service_wishes wishes = read_wishes(&fields, first->sends_nothing);
    if (fields.error.len > 0) return fields.error;
    struct route *route = &routes->items[routes->count++];
    route->model = wishes.model;
    struct slice error =
        service_choose_fallback(&route->service, arena, wishes, &routes->items[0].service, first);
    return error.len > 0 ? JOIN(arena, name, ": ", error) : NO_SLICE;
}

struct slice routes_choose(struct routes *routes, struct arena *arena, yyjson_val *settings)
{
    struct fields fields = {arena, settings};
    yyjson_val *fallbacks = fields_value(&fields, "fallbacks");
    struct service_wishes wishes = read_wishes(&fields, !fields_flag(&fields, "drive", true));
    wishes.headers = fields_value(&fields, "headers");
    if (fallbacks != NULL && !yyjson_is_arr(fallbacks))
        fields_refuse(&fields, "fallbacks", slice_of("must be a list"));
    *routes = (struct routes){ARENA_ARRAY(arena, struct route, yyjson_arr_size(fallbacks) + 1), 1};
    if (fields.error.len > 0) return fields.error;

    routes->items[0].model = wishes.model;
    struct slice error = service_choose(&routes->items[0].service, arena, wishes);
    JSON_EACH (fallback, fallbacks) {
        if (error.len == 0) error = add_fallback(routes, arena, fallback, &wishes);
    }
    return error;
}

static void put_route(struct buffer *out, const struct route *route)
{
    const struct service *service = &route->service;
    PUT(out, "\"provider\":\"", service->provider, "\",\"endpoint\":", quoted(service->endpoint));
    if (service->gateway) PUT(out, ",\"gateway\":\"vercel\"");
    if (route->model.len > 0) PUT(out, ",\"model\":", quoted(route->model));
}

void routes_put_config(struct buffer *out, const struct routes *routes)
{
    put_route(out, &routes->items[0]);
    for (size_t i = 1; i < routes->count; i++) {
        PUT(out, i == 1 ? ",\"fallbacks\":[{" : ",{");
        put_route(out, &routes->items[i]);
        PUT(out, i + 1 == routes->count ? "}]" : "}");
    }
}
