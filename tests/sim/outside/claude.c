/* Anthropic's Messages. Thinking is signed over all that precedes it, so a request whose prefix
 * has changed by one byte, apart from cache marks, is refused. */
#include "base/text.h"
#include "sim/outside/dialect.h"

static uint64_t fold(uint64_t hash, yyjson_val *value)
{
    JSON_EACH (item, value) hash = fold(hash, item);
    JSON_EACH_MEMBER (key, value) {
        if (slice_is(json_string(key), "cache_control")) continue;
        hash = fold(fold(hash, key), json_member(key));
    }
    return hash * 31 + slice_hash(json_string(value));
}

static struct slice sign(uint64_t binding, struct slice thinking)
{
    return TEXT("signed", binding ^ slice_hash(thinking));
}

static void check_block(struct pairing *pairing, yyjson_val *block, uint64_t binding)
{
    if (json_get_is(block, "type", "tool_result")) {
        pairing_result(pairing, json_get_string(block, "tool_use_id"));
    } else if (json_get_is(block, "type", "tool_use")) {
        REQUIRE(yyjson_is_obj(json_get(block, "input")), "history: a call's input is no object");
        pairing_call(pairing, json_get_string(block, "id"));
    } else if (json_get_is(block, "type", "thinking")) {
        REQUIRE(slice_equals(json_get_string(block, "signature"),
                             sign(binding, json_get_string(block, "thinking"))),
                "history: thinking or what precedes it has changed: ", block);
    } else if (!json_get_is(block, "type", "image")) {
        REQUIRE(!text_is_blank(TEXT(escaped(json_get_string(block, "text")))),
                "history: a block is blank: ", block);
    }
}

static uint64_t check(yyjson_val *request, yyjson_val *messages)
{
    struct pairing pairing = {.count = 0};
    uint64_t binding = fold(fold(0, json_get(request, "tools")), json_get(request, "system"));
    REQUIRE(json_get_is(yyjson_arr_get_first(messages), "role", "user") &&
                json_get_is(yyjson_arr_get_last(messages), "role", "user"),
            "history: it must begin and end with the user");
    JSON_EACH (message, messages) {
        yyjson_val *blocks = json_get(message, "content");
        bool is_user = json_get_is(message, "role", "user");
        REQUIRE(yyjson_arr_size(blocks) > 0, "history: a message is empty");
        if (!is_user) pairing_settle(&pairing);
        JSON_EACH (block, blocks) check_block(&pairing, block, binding);
        if (is_user) pairing_settle(&pairing);
        binding = fold(binding, message);
    }
    return binding;
}

static void add_block(struct stream *stream, size_t index, struct slice start, const char *delta,
                      struct slice text, struct slice signature)
{
    struct slice before =
        TEXT("{\"type\":\"content_block_delta\",\"index\":", index, ",\"delta\":");
    stream_add(stream, TEXT("{\"type\":\"content_block_start\",\"index\":", index,
                            ",\"content_block\":", start, "}"));
    stream_add_deltas(stream, TEXT(before, delta), text, "}}");
    if (signature.len > 0) {
        stream_add(stream, TEXT(before, "{\"type\":\"signature_delta\",\"signature\":",
                                quoted(signature), "}}"));
    }
    stream_add(stream, TEXT("{\"type\":\"content_block_stop\",\"index\":", index, "}"));
}

static void write(struct stream *stream, const struct speech *speech, uint64_t binding)
{
    size_t index = 0;
    stream_add(stream, TEXT("{\"type\":\"message_start\",\"message\":{\"role\":\"assistant\","
                            "\"content\":[],\"usage\":{\"input_tokens\":",
                            speech->input_tokens, "}}}"));
    if (speech->thinking.len > 0) {
        add_block(stream, index++, slice_of("{\"type\":\"thinking\",\"thinking\":\"\"}"),
                  "{\"type\":\"thinking_delta\",\"thinking\":", speech->thinking,
                  sign(binding, speech->thinking));
    }
    if (speech->text.len > 0) {
        add_block(stream, index++, slice_of("{\"type\":\"text\",\"text\":\"\"}"),
                  "{\"type\":\"text_delta\",\"text\":", speech->text, NO_SLICE);
    }
    for (const struct spoken_call *call = speech->calls; call->name != NULL; call++) {
        add_block(stream, index++,
                  TEXT("{\"type\":\"tool_use\",\"id\":\"", call->id, "\",\"name\":\"", call->name,
                       "\",\"input\":{}}"),
                  "{\"type\":\"input_json_delta\",\"partial_json\":", call->input, NO_SLICE);
    }
    static const char *const reasons[] = {"end_turn", "tool_use", "max_tokens", "refusal"};
    stream->stop = stream->count;
    stream_add(stream, TEXT("{\"type\":\"message_delta\",\"delta\":{\"stop_reason\":\"",
                            reasons[speech->ending], "\"},\"usage\":{\"output_tokens\":20}}"));
    stream_add(stream, slice_of("{\"type\":\"message_stop\"}"));
}

const struct dialect claude_dialect = {"/messages", "messages", check, write};
