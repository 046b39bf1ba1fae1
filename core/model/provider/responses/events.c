/* Deltas are for show. History comes from `output_item.done`, whose ciphertext is the whole one,
 * and items are matched by `output_index`, since some servers change ids between events. */
#include "model/provider/responses/responses.h"

#include "model/provider/body.h"
#include "model/provider/failure.h"

enum block_kind responses_item_kind(yyjson_val *item)
{
    struct slice type = json_get_string(item, "type");
    if (slice_is(type, "message")) return BLOCK_TEXT;
    if (slice_is(type, "reasoning")) return BLOCK_REASONING;
    if (slice_is(type, "function_call") || slice_is(type, "custom_tool_call")) return BLOCK_CALL;
    bool client_runs = responses_builtin(type) != NULL &&
                       json_get_string(item, "call_id").len > 0 &&
                       !json_get_is(item, "execution", "server");
    return client_runs ? BLOCK_CALL : BLOCK_OTHER;
}

void responses_put_text(struct buffer *out, yyjson_val *parts, const char *key)
{
    JSON_EACH (part, parts) PUT(out, escaped(json_get_string(part, key)));
}

/* llama.cpp gives no item an index and ends them all at the end, so only their kinds differ. */
static struct block *find_open(struct decoder *decoder, enum block_kind kind, uint64_t index)
{
    for (size_t i = decoder->block_count; i-- > 0;) {
        struct block *block = &decoder->blocks[i];
        if (block->index == index && block->kind == kind && !block->closed) return block;
    }
    return NULL;
}

static struct block *open_item(struct decoder *decoder, enum block_kind kind, uint64_t index)
{
    struct block *block = find_open(decoder, kind, index);
    if (block != NULL) return block;
    block = decoder_open(decoder, kind, index);
    if (block != NULL && kind == BLOCK_TEXT) block->body.echo = &decoder->text.text;
    if (block != NULL && kind == BLOCK_REASONING) block->body.echo = &decoder->reasoning.text;
    return block;
}

/* Adds the end of `whole` that no delta brought. */
static void catch_up(struct text_stream *stream, struct slice whole)
{
    text_stream_settle(stream);
    struct slice streamed = text_stream_text(stream);
    if (whole.len > streamed.len &&
        slice_equals(streamed, (struct slice){whole.ptr, streamed.len})) {
        text_stream_add_escaped(stream, slice_from(whole, streamed.len));
    }
}

static void close_item(struct decoder *decoder, uint64_t index, yyjson_val *item)
{
    struct slice json = JOIN(&decoder->scratch, item);
    struct block *block = decoder_find(decoder, index);
    if (block != NULL && block->closed && slice_equals(block->json, json)) {
        decoder->altered = true;
        return;
    }
    block = open_item(decoder, responses_item_kind(item), index);
    if (block == NULL) return;
    block->closed = true;
    block->json = decoder_keep(decoder, json);
    decoder->kept -=
        MIN_OF(block->body.text.len, json.len - 1); /* Its deltas were counted already. */

    struct buffer whole = buffer_in(&decoder->scratch);
    if (block->kind == BLOCK_TEXT) {
        responses_put_text(&whole, json_get(item, "content"), "refusal");
        catch_up(&decoder->refusal, buffer_slice(&whole));
        whole.len = 0;
    } else if (block->kind == BLOCK_REASONING) {
        responses_put_text(&whole, json_get(item, "summary"), "text");
    } else {
        return;
    }
    if (whole.len == 0) responses_put_text(&whole, json_get(item, "content"), "text");
    catch_up(&block->body, buffer_slice(&whole));
}

static void read_delta(struct decoder *decoder, struct slice type, yyjson_val *event)
{
    enum block_kind kind = BLOCK_OTHER;
    if (slice_is(type, "output_text.delta")) kind = BLOCK_TEXT;
    if (slice_starts_with(type, "reasoning")) kind = BLOCK_REASONING;
    uint64_t index = json_get_number(event, "output_index");
    struct block *block =
        kind != BLOCK_OTHER ? open_item(decoder, kind, index) : decoder_find(decoder, index);

    struct text_stream *stream = NULL;
    if (slice_is(type, "refusal.delta")) {
        stream = &decoder->refusal;
    } else if (block != NULL && (kind != BLOCK_OTHER || block->body.echo == NULL)) {
        stream = &block->body; /* For a call this only counts as progress. */
    }
    if (stream != NULL) decoder->repeatable = decoder_stream(decoder, stream, event, "delta");
}

static void read_usage(struct usage *usage, yyjson_val *counts)
{
    yyjson_val *input = json_get(counts, "input_tokens_details");
    *usage = (struct usage){
        .input = json_get_number(counts, "input_tokens"),
        .cache_read = json_get_number(input, "cached_tokens"),
        .cache_write = json_get_number(input, "cache_write_tokens"),
        .output = json_get_number(counts, "output_tokens"),
        .reasoning = json_get_number(json_get(counts, "output_tokens_details"), "reasoning_tokens"),
    };
}

static void read_error(struct decoder *decoder, yyjson_val *holder)
{
    struct slice code = json_get_string(failure_details(holder), "code");
    decoder_fail_with(decoder, holder);
    decoder->lost_thread = slice_is(code, "previous_response_not_found") ||
                           slice_is(code, "websocket_connection_limit_reached");
    if (decoder->lost_thread) decoder->reply.failure.kind = FAILURE_TRANSIENT;
}

static bool is_open_call(struct decoder *decoder, uint64_t index, yyjson_val *item)
{
    struct block *block = find_open(decoder, BLOCK_CALL, index);
    yyjson_val *added = block != NULL ? json_parse(&decoder->scratch, block->json) : NULL;
    return added != NULL &&
           slice_equals(json_get_string(added, "call_id"), json_get_string(item, "call_id"));
}

/* Azure may give a reasoning item its ciphertext only in the last event. */
static void adopt_ciphertext(struct decoder *decoder, uint64_t index, yyjson_val *item)
{
    struct block *block = decoder_find(decoder, index);
    if (block == NULL || block->kind != BLOCK_REASONING ||
        json_get_string(item, "encrypted_content").len == 0) {
        return;
    }
    yyjson_val *known = json_parse(&decoder->scratch, block->json);
    if (block->closed && json_get_string(known, "encrypted_content").len > 0) return;
    block->json = decoder_keep_json(decoder, item);
    block->closed = true;
}

/* For a server that sends no `output_item.done`, or none for a call. */
static void adopt_output(struct decoder *decoder, yyjson_val *output)
{
    bool has_closed = false;
    for (size_t i = 0; i < decoder->block_count; i++) has_closed |= decoder->blocks[i].closed;
    uint64_t index = 0;
    JSON_EACH (item, output) {
        if (decoder->ended) return;
        if (!has_closed || is_open_call(decoder, index, item)) close_item(decoder, index, item);
        adopt_ciphertext(decoder, index++, item);
    }
}

/* llama.cpp and Ollama call a reply completed even if they cut it. */
static bool has_met_limit(const struct decoder *decoder)
{
    const struct request *request = decoder->request;
    const struct usage *usage = &decoder->reply.usage;
    return usage->output > 0 && (usage->output == body_output_limit(request) ||
                                 usage->input + usage->output == request->facts.of[FACT_WINDOW]);
}

static void read_ending(struct decoder *decoder, struct slice type, yyjson_val *response)
{
    struct reply *reply = &decoder->reply;
    read_usage(&reply->usage, json_get(response, "usage"));
    if (slice_is(type, "failed") || json_get_is(response, "status", "failed")) {
        /* Azure gives the cause in an event after this one. A socket would not end without it. */
        decoder->has_failed = true;
        if (json_present(json_get(response, "error")) || decoder->request->config->subscription) {
            read_error(decoder, response);
        }
        return;
    }
    adopt_output(decoder, json_get(response, "output"));
    if (decoder->ended) return;
    decoder->server_stores = json_get_true(response, "store");
    if (slice_is(type, "incomplete") || json_get_is(response, "status", "incomplete")) {
        bool filtered =
            json_get_is(json_get(response, "incomplete_details"), "reason", "content_filter");
        reply->outcome = filtered ? OUTCOME_REFUSAL : OUTCOME_MAX_TOKENS;
    } else if (has_met_limit(decoder)) {
        reply->outcome = OUTCOME_MAX_TOKENS;
    } else {
        if (yyjson_is_false(json_get(response, "end_turn"))) reply->outcome = OUTCOME_PAUSE;
        decoder->response_id = JOIN(&decoder->arena, escaped(json_get_string(response, "id")));
    }
    decoder_finish(decoder);
}

void responses_read_event(struct decoder *decoder, yyjson_val *event)
{
    struct slice type = json_get_string(event, "type");
    if (!slice_starts_with(type, "response.")) {
        bool is_error = slice_is(type, "error") || json_present(json_get(event, "error"));
        if (is_error) read_error(decoder, event);
        return;
    }
    type = slice_from(type, strlen("response."));
    yyjson_val *item = json_get(event, "item");
    uint64_t index = json_get_number(event, "output_index");
    if (slice_ends_with(type, ".delta")) {
        read_delta(decoder, type, event);
    } else if (slice_is(type, "output_item.added")) {
        struct block *block = open_item(decoder, responses_item_kind(item), index);
        if (block != NULL) block->json = decoder_keep_json(decoder, item);
    } else if (slice_is(type, "output_item.done")) {
        close_item(decoder, index, item);
    } else if (slice_is(type, "completed") || slice_is(type, "incomplete") ||
               slice_is(type, "failed") || slice_is(type, "done")) {
        read_ending(decoder, type, json_get(event, "response"));
    } else if (slice_is(type, "error")) {
        read_error(decoder, event);
    }
}
