#include "model/provider/chat/chat.h"

#include "base/text.h"
#include "model/provider/call.h"
#include "model/provider/edit.h"

/* A server takes back the ids that it makes, and some carry a name or a signature in them. */
#define ID_PUNCTUATION ".:|/+="
enum { LONGEST_ID = 256, LONGEST_OPENAI_ID = 40 };

const char *chat_detail_key(struct slice type)
{
    if (slice_is(type, "reasoning.text")) return "text";
    return slice_is(type, "reasoning.summary") ? "summary" : NULL;
}

static void put_opening(struct buffer *out, struct slice text)
{
    PUT(out, CHAT_OPENING);
    if (text.len > 0) {
        PUT(out, "\"", text, "\"");
    } else {
        PUT(out, "null");
    }
}

/* Leaves the call's object open. */
static void put_call(struct buffer *out, struct arena *scratch, const struct reply_call *call,
                     struct slice escaped_arguments, bool first)
{
    PUT(out, first ? ",\"tool_calls\":[" : ",", "{\"id\":", quoted(call->id),
        ",\"type\":\"function\",\"function\":{\"name\":\"", call_stored_name(scratch, call->name),
        "\",\"arguments\":\"", escaped_arguments, "\"}");
}

/* Some servers send `{}` for arguments that are yet to come, or once more after them. */
static struct slice without_placeholder(struct slice arguments)
{
    if (slice_starts_with(arguments, "{}{")) arguments = slice_from(arguments, 2);
    if (arguments.len > 3 && slice_is(slice_from(arguments, arguments.len - 3), "}{}")) {
        arguments.len -= 2;
    }
    return arguments;
}

static void assemble_call(struct decoder *decoder, const struct block *block, bool is_last)
{
    const struct config *config = decoder->request->config;
    struct slice arguments = without_placeholder(text_stream_text(&block->body));
    bool is_empty = text_is_blank(arguments);
    yyjson_val *input = json_parse(
        &decoder->scratch, is_empty ? slice_of("{}") : decoder_unescape(decoder, arguments));
    if (is_last && decoder->reply.outcome == OUTCOME_MAX_TOKENS && (is_empty || input == NULL)) {
        decoder->reply.cut_call = true;
        return;
    }
    struct reply_call call = {.id = block->id, .name = block->name};
    call_set_input(&call, &decoder->arena, input, config->limits.nesting);
    /* Local servers parse past arguments, and refuse a history with any that are not an object. */
    if (is_empty || call.malformed) arguments = call.input;

    size_t longest = chat_is_openai(config->model) ? LONGEST_OPENAI_ID : LONGEST_ID;
    const struct reply_call *added =
        decoder_add_call(decoder, call, call_id_fits(call.id, longest, ID_PUNCTUATION));
    put_call(&decoder->stored, &decoder->scratch, added, arguments, decoder->reply.call_count == 1);
    PUT(&decoder->stored, block->json.len > 0 ? ",\"extra_content\":" : "", block->json, "}");
}

static void assemble_calls(struct decoder *decoder)
{
    size_t end = decoder_takes_calls(decoder) ? decoder->block_count : 0;
    while (end > 0 && decoder->blocks[end - 1].kind != BLOCK_CALL) end--;
    for (size_t i = 0; i < end; i++) {
        if (decoder->blocks[i].kind == BLOCK_CALL)
            assemble_call(decoder, &decoder->blocks[i], i + 1 == end);
    }
    if (decoder->reply.call_count > 0) PUT(&decoder->stored, "]");
}

/* Text goes back unsigned only in a format that is known to have no signatures. */
static bool lacks_signature(const struct block *block, yyjson_val *detail)
{
    if (!slice_is(block->name, "reasoning.text") || block->signature.len > 0) return false;
    yyjson_val *format = json_get(detail, "format");
    return format == NULL || slice_starts_with(json_string(format), "anthropic");
}

static void assemble_reasoning(struct decoder *decoder)
{
    struct buffer *out = &decoder->stored;
    bool has_details = false;
    for (size_t i = 0; i < decoder->block_count; i++) {
        const struct block *block = &decoder->blocks[i];
        if (block->kind != BLOCK_REASONING) continue;
        has_details = true;
        yyjson_val *detail = json_parse(&decoder->scratch, block->json);
        if (block->body.repaired || lacks_signature(block, detail)) continue;

        struct edits edits = {0};
        if (block->body.text.len > 0) {
            edit_text(&edits, chat_detail_key(block->name), text_stream_text(&block->body));
        }
        if (block->signature.len > 0) edit_text(&edits, "signature", block->signature);
        PUT(out, decoder->reply.bound ? "," : ",\"reasoning_details\":[");
        edits_apply(out, detail, &edits);
        decoder->reply.bound = true;
    }
    if (decoder->reply.bound) PUT(out, "]");
    if (!has_details && decoder->reasoning_key != NULL) {
        PUT(out, ",\"", decoder->reasoning_key, "\":\"", text_stream_text(&decoder->reasoning),
            "\"");
    }
}

void chat_assemble(struct decoder *decoder)
{
    struct buffer *out = &decoder->stored;
    struct slice text = text_stream_text(&decoder->text);
    struct slice refusal = text_stream_text(&decoder->refusal);
    put_opening(out, text);
    if (refusal.len > 0) PUT(out, ",\"refusal\":\"", refusal, "\"");
    assemble_calls(decoder);
    if (decoder->citations.len > 0) {
        struct slice list = JOIN(&decoder->scratch, "[", buffer_slice(&decoder->citations), "]");
        decoder_add_citations(decoder, json_parse(&decoder->scratch, list));
    }
    if (text_is_blank(text) && refusal.len == 0 && decoder->reply.call_count == 0) {
        out->len = 0;
        return;
    }
    assemble_reasoning(decoder);
    PUT(out, "}");
}

/* Reasoning in the clear is bound to nothing, and DeepSeek needs it beside its calls. */
void chat_unbind(struct buffer *out, struct arena *scratch, struct slice stored)
{
    yyjson_val *message = json_parse(scratch, stored);
    struct edits edits = {0};
    edit_remove(&edits, "reasoning_details");
    if (yyjson_is_obj(message)) edits_apply(out, message, &edits);
}

struct plain_reply chat_read_plain(struct arena *arena, struct slice stored)
{
    struct plain_builder plain = plain_begin(arena);
    yyjson_val *message = json_parse(arena, stored);
    PUT(&plain.text, escaped(json_get_string(message, "content")),
        escaped(json_get_string(message, "refusal")));
    JSON_EACH (call, json_get(message, "tool_calls")) {
        yyjson_val *function = json_get(call, "function");
        plain_add_call(&plain, json_get_string(call, "id"), json_get_string(function, "name"),
                       json_parse(arena, json_get_string(function, "arguments")));
    }
    return plain_end(&plain);
}

void chat_write_plain(struct buffer *out, struct arena *scratch, const struct plain_reply *reply)
{
    if (text_is_blank(reply->text) && reply->call_count == 0) return;
    put_opening(out, reply->text);
    for (size_t i = 0; i < reply->call_count; i++) {
        const struct reply_call *call = &reply->calls[i];
        put_call(out, scratch, call, JOIN(scratch, escaped(call->input)), i == 0);
        PUT(out, "}");
    }
    PUT(out, reply->call_count > 0 ? "]}" : "}");
}
