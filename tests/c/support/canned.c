#include "support/canned.h"

#define EVENT(json) "data: {\"type\":" json "}\n\n"
#define BLOCK(index, json)                                                             \
    EVENT("\"content_block_start\",\"index\":" #index ",\"content_block\":{" json "}") \
    EVENT("\"content_block_stop\",\"index\":" #index)
#define CALL(index, name) \
    BLOCK(index, "\"type\":\"tool_use\",\"id\":\"" name "\",\"name\":\"" name "\",\"input\":{}")
#define REPLY(blocks, reason)                                                    \
    EVENT("\"message_start\",\"message\":{}")                                    \
    blocks EVENT("\"message_delta\",\"delta\":{\"stop_reason\":\"" reason "\"}") \
        EVENT("\"message_stop\"")

static const char calls[] = REPLY(CALL(0, "look") CALL(1, "delete"), "tool_use");
static const char answer[] = REPLY(BLOCK(0, "\"type\":\"text\",\"text\":\"Done.\""), "end_turn");

bool is_strict_json(struct slice text)
{
    yyjson_doc *document = yyjson_read(text.ptr, text.len, YYJSON_READ_NUMBER_AS_RAW);
    yyjson_doc_free(document);
    return document != NULL;
}

static bool is_to_model(const struct test_request *request)
{
    return json_get_is(request->json, "op", "http_start");
}

void canned_serve(struct test_host *host, const struct test_request *request)
{
    CHECK(host->context == NULL || request->json != NULL);
    CHECK(host->context == NULL || request->body.len == 0 || is_strict_json(request->body));
    if (json_get_is(request->json, "op", "tool_call")) {
        host_answer(host, request->id, "{\"ok\":\"Seen.\"}");
    } else if (is_to_model(request) &&
               slice_contains(JOIN(&host->arena, request->json), "anthropic-version")) {
        size_t earlier = 0;
        for (const struct test_request *other = host->requests; other != request;
             other = other->next) {
            earlier += is_to_model(other);
        }
        host_answer(host, request->id, "{\"ok\":{\"status\":200}}");
        host_answer_bytes(host, request->id, slice_of(earlier == 0 ? calls : answer));
    } else {
        host_answer(host, request->id,
                    "{\"error\":{\"detail\":\"not here\",\"kind\":\"configuration\"}}");
    }
}

yyjson_val *strict_command(struct test_host *host, struct slice json)
{
    host->context = host;
    host->events.len = 0;
    yyjson_val *reply = host_command(host, json);
    CHECK(is_strict_json(host->reply));
    CHECK(is_strict_json(JOIN(&host->arena, "[", buffer_slice(&host->events), "]")));
    CHECK(json_get(reply, "ok") != NULL || json_get_string(reply, "error").len > 0);
    return reply;
}

void canned_exercise(struct test_host *host, bool code_mode,
                     yyjson_val *(*command)(struct test_host *host, struct slice json))
{
    static const char *const commands[] = {
        "{\"scopes\":{}}",
        "{\"page\":{\"scope\":\"main\",\"after\":0,\"limit\":100}}",
        "{\"page\":{\"scope\":\"main\",\"after\":1030,\"limit\":3,\"request_id\":\"r1\"}}",
        "{\"turn\":{\"scope\":\"main\",\"request_id\":\"r1\"}}",
        "{\"turn\":{\"scope\":\"main\",\"latest\":true}}",
        "{\"export\":{\"scope\":\"main\"}}",
        "{\"messages\":{\"scope\":\"main\"}}",
        "{\"messages\":{\"scope\":\"main\",\"limit\":1}}",
        "{\"usage\":{\"scope\":\"main\"}}",
        "{\"fork\":{\"scope\":\"main\",\"to\":\"fork\"}}",
        "{\"steer\":{\"id\":\"s\",\"prompt\":\"And this.\"}}",
        "{\"submit\":{\"scope\":\"main\",\"request_id\":\"new\",\"prompt\":\"Go on.\"}}",
        "{\"submit\":{\"scope\":\"main\",\"request_id\":\"short\",\"compact\":true}}",
        "{\"drive\":{}}",
    };
    struct arena *arena = &host->arena;
    command(host, JOIN(arena,
                       "{\"open\":{\"scope\":\"main\",\"endpoint\":\"http://canned.invalid\","
                       "\"subagents\":true,\"tools\":[{\"name\":\"look\",\"replay\":\"safe\"},"
                       "{\"name\":\"pay\"},{\"name\":\"delete\",\"approval\":true}],\"code_mode\":",
                       code_mode, "}}"));
    for (size_t i = 0; i < COUNT_OF(commands); i++) command(host, slice_of(commands[i]));

    for (unsigned round = 0; round < 3; round++) {
        yyjson_val *pending = command(host, slice_of("{\"pending\":{\"scope\":\"main\"}}"));
        yyjson_val *view = yyjson_arr_get_first(json_get(pending, "ok"));
        yyjson_val *approval = yyjson_arr_get_first(json_get(view, "approvals"));
        if (approval != NULL) {
            command(host, JOIN(arena, "{\"approve\":{\"scope\":\"main\",\"approved\":true,",
                               "\"call_id\":", json_get(approval, "call_id"), "}}"));
        } else if (round == 1) {
            command(host, JOIN(arena, "{\"cancel\":{\"scope\":\"main\",\"request_id\":",
                               json_get(json_get(view, "report"), "request_id"), "}}"));
        }
        command(host, slice_of("{\"drive\":{}}"));
    }
    command(host, slice_of("{\"close\":{}}"));
}
