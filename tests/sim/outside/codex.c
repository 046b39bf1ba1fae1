/* OpenAI's Responses, over HTTP or a socket. */
#include "sim/outside/dialect.h"

static uint64_t check(yyjson_val *request, yyjson_val *items)
{
    (void)request;
    struct pairing pairing = {.count = 0};
    bool after_reasoning = false;
    bool in_reply = false;
    JSON_EACH (item, items) {
        struct slice type = json_get_string(item, "type");
        bool is_result = slice_contains(type, "_output");
        bool is_input = is_result || json_get_is(item, "role", "user");
        REQUIRE(!after_reasoning || !is_input, "history: reasoning lacks its following item");
        if (is_result) {
            pairing_result(&pairing, json_get_string(item, "call_id"));
        } else if (is_input || !in_reply) {
            pairing_settle(&pairing);
        }
        if (slice_is(type, "function_call")) {
            REQUIRE(yyjson_is_obj(parse(json_get_string(item, "arguments"))),
                    "history: a call's arguments are no object: ", item);
            pairing_call(&pairing, json_get_string(item, "call_id"));
        }
        after_reasoning = slice_is(type, "reasoning");
        in_reply = !is_input;
    }
    REQUIRE(yyjson_arr_size(items) > 0 && !in_reply, "history: it ends with the assistant");
    pairing_settle(&pairing);
    return 0;
}

/* `start` lacks its closing brace, and `rest` is what the finished item adds. */
static void add_item(struct stream *stream, size_t index, struct slice start, const char *delta,
                     struct slice text, struct slice rest)
{
    struct slice at = TEXT("\",\"output_index\":", index);
    struct slice item = TEXT(start, ",", rest, "}");
    stream_add(stream,
               TEXT("{\"type\":\"response.output_item.added", at, ",\"item\":", start, "}}"));
    stream_add_deltas(stream, TEXT("{\"type\":\"response.", delta, at, ",\"delta\":"), text, "}");
    stream_add(stream, TEXT("{\"type\":\"response.output_item.done", at, ",\"item\":", item, "}"));
    stream->items = TEXT(stream->items, ",", item);
}

static void write(struct stream *stream, const struct speech *speech, uint64_t binding)
{
    (void)binding;
    size_t index = 0;
    stream_add(stream, slice_of("{\"type\":\"response.created\",\"response\":{}}"));
    if (speech->thinking.len > 0) {
        add_item(stream, index++, slice_of("{\"type\":\"reasoning\""),
                 "reasoning_summary_text.delta", speech->thinking,
                 TEXT("\"summary\":[{\"type\":\"summary_text\",\"text\":", quoted(speech->thinking),
                      "}],\"encrypted_content\":\"sealed\""));
    }
    if (speech->searches) {
        add_item(stream, index++, slice_of("{\"type\":\"web_search_call\""), "", NO_SLICE,
                 slice_of("\"action\":{\"query\":\"it\"}"));
    }
    if (speech->text.len > 0) {
        add_item(stream, index++, slice_of("{\"type\":\"message\",\"role\":\"assistant\""),
                 "output_text.delta", speech->text,
                 TEXT("\"content\":[{\"type\":\"output_text\",\"text\":", quoted(speech->text),
                      speech->searches ? ",\"annotations\":[{\"url\":\"there\"}]}]" : "}]"));
    }
    for (const struct spoken_call *call = speech->calls; call->name != NULL; call++) {
        bool is_cut = speech->ending == ENDS_CUT && call[1].name == NULL;
        add_item(stream, index++,
                 TEXT("{\"type\":\"function_call\",\"call_id\":\"", call->id, "\",\"name\":\"",
                      call->name, "\""),
                 "function_call_arguments.delta", call->input,
                 TEXT("\"arguments\":", quoted(call->input), ",\"status\":\"",
                      is_cut ? "incomplete\"" : "completed\""));
    }
    static const char *const reasons[] = {NULL, NULL, "max_output_tokens", "content_filter"};
    const char *reason = reasons[speech->ending];
    stream->stop = stream->count;
    stream_add(stream, TEXT("{\"type\":\"response.", reason != NULL ? "incomplete" : "completed",
                            "\",\"response\":{\"id\":\"", speech->mark->label,
                            "\",\"incomplete_details\":{\"reason\":\"",
                            reason != NULL ? reason : "", "\"},\"usage\":{\"input_tokens\":",
                            speech->input_tokens, ",\"output_tokens\":20}}}"));
}

const struct dialect codex_dialect = {"/responses", "input", check, write};
