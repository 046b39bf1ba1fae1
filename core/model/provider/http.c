#include "model/provider/http.h"

static size_t copied_size(struct slice bytes, bool lends)
{
    return lends && bytes.len >= SHORTEST_LOAN ? 0 : bytes.len;
}

static size_t estimate_size(const struct request *request, bool lends)
{
    enum { OVERHEAD = 80 };
    size_t size = request->instructions.len + 8 * OVERHEAD;
    for (size_t i = 0; i < request->tool_count; i++) {
        size += request->tools[i].description.len + request->tools[i].parameters.len + 2 * OVERHEAD;
    }
    for (size_t i = 0; i < request->message_count; i++) {
        const struct message *message = &request->messages[i];
        size += copied_size(message->stored, lends) + message->call_id.len + OVERHEAD;
        for (size_t j = 0; j < message->part_count; j++) {
            size += copied_size(message->parts[j].data, lends) + OVERHEAD;
        }
    }
    return size;
}

void http_post(struct bridge *bridge, struct host_wait *wait, const struct request *request)
{
    const struct provider *provider = request->provider;
    struct buffer loans = buffer_in(&bridge->scratch);
    struct buffer body = buffer_on_heap(&bridge->heap);
    if (bridge->takes_spans) body.loans = &loans;
    buffer_reserve(&body, estimate_size(request, bridge->takes_spans));
    provider->write_request(&body, request);

    bool as_spans = loans.len > 0;
    struct slice head =
        JOIN(&bridge->scratch, "{\"op\":\"http_start\",", as_spans ? "\"spans\":true," : "",
             "\"endpoint\":", quoted(provider_url(&bridge->scratch, request)),
             ",\"headers\":[[\"content-type\",\"application/json\"],"
             "[\"accept\",\"text/event-stream\"]",
             provider->headers, "]", request->turn, "}");
    bridge_dispatch(bridge, wait, head, as_spans ? buffer_spans(&body) : buffer_slice(&body));
    buffer_free(&body);
}
