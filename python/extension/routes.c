/* choose_routes: native/host/routes.h, for a host that sends the requests itself. */
#include "extension.h"

#include "host/head.h"
#include "host/routes.h"

static void put_route(struct buffer *out, const struct service *service)
{
    PUT(out, "{\"query\":", quoted(service->query), ",\"headers\":{");
    struct slice lines = service->headers;
    for (struct slice name, value; head_next(&lines, &name, &value);) {
        buffer_comma(out);
        PUT(out, quoted(name), ":", quoted(value));
    }
    PUT(out, "},\"keys\":[");
    for (struct slice rest = service->secrets; rest.len > 0;) {
        struct slice key = slice_split(&rest, '\n');
        buffer_comma(out);
        PUT(out, quoted(key));
    }
    PUT(out, "],\"secrets\":");
    service_put_secrets(out, service);
    PUT(out, "}");
}

static PyObject *choose(struct arena *arena, void *settings)
{
    struct routes routes;
    struct slice error =
        routes_choose(&routes, arena, json_parse(arena, *(struct slice *)settings));
    if (error.len > 0) return raise_text(PyExc_ValueError, error);
    struct buffer out = buffer_in(arena);
    PUT(&out, "{\"config\":{");
    routes_put_config(&out, &routes);
    PUT(&out, "},\"routes\":[");
    for (size_t i = 0; i < routes.count; i++) {
        buffer_comma(&out);
        put_route(&out, &routes.items[i].service);
    }
    PUT(&out, "]}");
    return PyBytes_FromStringAndSize(buffer_slice(&out).ptr, (Py_ssize_t)out.len);
}

PyObject *choose_routes(PyObject *module, PyObject *settings)
{
    (void)module;
    char *json = NULL;
    Py_ssize_t length = 0;
    if (PyBytes_AsStringAndSize(settings, &json, &length) != 0) return NULL;
    return with_arena(choose, &(struct slice){json, (size_t)length});
}
