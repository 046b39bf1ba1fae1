/* OpenAI's Chat Completions. */
#include "sim/outside/dialect.h"

#define DELTA "{\"choices\":[{\"index\":0,\"delta\":{"

static uint64_t check(yyjson_val *request, yyjson_val *messages)
{
    (void)request;
    struct pairing pairing = {.count = 0};
    REQUIRE(!json_get_is(yyjson_arr_get_last(messages), "role", "assistant"),
            "history: it ends with the assistant");
    JSON_EACH (message, messages) {
        yyjson_val *calls = json_get(message, "tool_calls");
        REQUIRE(yyjson_get_len(calls != NULL ? calls : json_get(message, "content")) > 0,
                "history: a message is empty: ", message);
        if (json_get_is(message, "role", "tool")) {
            pairing_result(&pairing, json_get_string(message, "tool_call_id"));
        } else {
            pairing_settle(&pairing);
        }
        JSON_EACH (call, calls) {
            REQUIRE(yyjson_is_obj(parse(json_get_string(json_get(call, "function"), "arguments"))),
                    "history: a call's arguments are no object: ", call);
            pairing_call(&pairing, json_get_string(call, "id"));
        }
    }
    pairing_settle(&pairing);
    return 0;
}

static void write(struct stream *stream, const struct speech *speech, uint64_t binding)
{
    (void)binding;
    stream_add(stream, slice_of(DELTA "\"role\":\"assistant\"}}]}"));
    stream_add_deltas(stream, slice_of(DELTA "\"reasoning_content\":"), speech->thinking, "}}]}");
    stream_add_deltas(stream, slice_of(DELTA "\"content\":"), speech->text, "}}]}");
    for (size_t i = 0; speech->calls[i].name != NULL; i++) {
        const struct spoken_call *call = &speech->calls[i];
        struct slice start = TEXT(DELTA "\"tool_calls\":[{\"index\":", i);
        stream_add(stream, TEXT(start, ",\"id\":\"", call->id,
                                "\",\"type\":\"function\",\"function\":{\"name\":\"", call->name,
                                "\",\"arguments\":\"\"}}]}}]}"));
        stream_add_deltas(stream, TEXT(start, ",\"function\":{\"arguments\":"), call->input,
                          "}}]}}]}");
    }
    static const char *const reasons[] = {"stop", "tool_calls", "length", "content_filter"};
    stream->stop = stream->count;
    stream_add(stream, TEXT(DELTA "},\"finish_reason\":\"", reasons[speech->ending], "\"}]}"));
    stream_add(stream, TEXT("{\"choices\":[],\"usage\":{\"prompt_tokens\":", speech->input_tokens,
                            ",\"completion_tokens\":20}}"));
    stream_add(stream, slice_of("[DONE]"));
}

const struct dialect chat_dialect = {"/chat/completions", "messages", check, write};
