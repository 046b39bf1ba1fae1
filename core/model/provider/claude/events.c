#include "model/provider/claude/claude.h"

#include "model/provider/content.h"
enum block_kind claude_block_kind(yyjson_val *block)
{
    struct slice type = json_get_string(block, "type");
    if (slice_is(type, "text")) return BLOCK_TEXT;
    if (slice_is(type, "thinking") || slice_is(type, "redacted_thinking")) return BLOCK_REASONING;
    return slice_is(type, "tool_use") ? BLOCK_CALL : BLOCK_OTHER;
}

/* A later count replaces an earlier one, unless it is zeros that only fill the fields.
 * `input_tokens` leaves out the cached part. */
static void read_usage(struct usage *usage, yyjson_val *counts)
{
    static const char *const keys[] = {"input_tokens", "cache_read_input_tokens",
                                       "cache_creation_input_tokens"};
    uint64_t uncached = usage->input - usage->cache_read - usage->cache_write;
    uint64_t *const parts[] = {&uncached, &usage->cache_read, &usage->cache_write};
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++) sum += json_get_number(counts, keys[i]);
    for (size_t i = 0; i < COUNT_OF(keys) && sum > 0; i++) {
        json_to_number(json_get(counts, keys[i]), parts[i]);
    }
    usage_update(&usage->output, counts, "output_tokens");
    usage_update(&usage->reasoning, json_get(counts, "output_tokens_details"), "thinking_tokens");
    usage->input = uncached + usage->cache_read + usage->cache_write;
}

static void read_stop(struct decoder *decoder, yyjson_val *holder)
{
    struct reply *reply = &decoder->reply;
    struct slice reason = json_get_string(holder, "stop_reason");
    if (slice_is(reason, "max_tokens") || slice_is(reason, "model_context_window_exceeded")) {
        reply->outcome = OUTCOME_MAX_TOKENS;
        reply->filled_window = !slice_is(reason, "max_tokens");
    } else if (slice_is(reason, "pause_turn") || slice_is(reason, "compaction")) {
        reply->outcome = OUTCOME_PAUSE;
    } else if (slice_is(reason, "refusal")) {
        reply->outcome = OUTCOME_REFUSAL;
        reply->failure.message =
            decoder_keep(decoder, json_get_string(json_get(holder, "stop_details"), "explanation"));
    } else if (slice_is(reason, "schema_enforcement_failed") ||
               slice_is(reason, "server_timeout")) {
        struct slice message = JOIN(&decoder->arena, "the provider gave up on the reply: ", reason);
        decoder_fail(decoder, (struct failure){FAILURE_TRANSIENT, message});
    }
}

static void read_signature(struct decoder *decoder, struct block *block, yyjson_val *holder)
{
    struct slice signature = json_get_string(holder, "signature");
    if (signature.len == 0) return;
    block->signature = decoder_keep(decoder, JOIN(&decoder->scratch, escaped(signature)));
}

static void open_block(struct decoder *decoder, uint64_t index, yyjson_val *start, bool whole)
{
    enum block_kind kind = claude_block_kind(start);
    struct block *block = decoder_open(decoder, kind, index);
    if (block == NULL) return;
    block->closed = whole;
    block->json = decoder_keep_json(decoder, start);
    if (kind == BLOCK_TEXT) {
        block->body.echo = &decoder->text.text;
        decoder_stream(decoder, &block->body, start, "text");
    } else if (kind == BLOCK_REASONING) {
        block->body.echo = &decoder->reasoning.text;
        decoder_stream(decoder, &block->body, start, "thinking");
        read_signature(decoder, block, start);
    } else if (kind == BLOCK_OTHER) {
        block->id = decoder_keep(decoder, json_get_string(start, "tool_use_id"));
        block->name = decoder_keep(decoder, json_get_string(start, "type"));
    }
}

static void read_delta(struct decoder *decoder, struct block *block, yyjson_val *delta)
{
    static const char *const streamed_keys[] = {
        [BLOCK_OTHER] = "partial_json",
        [BLOCK_TEXT] = "text",
        [BLOCK_REASONING] = "thinking",
        [BLOCK_CALL] = "partial_json",
    };
    size_t extra_len = block->extra.len;
    struct slice type = json_get_string(delta, "type");
    if (slice_is(type, "signature_delta")) {
        read_signature(decoder, block, delta);
    } else if (slice_is(type, "citations_delta") && block->kind == BLOCK_TEXT) {
        buffer_comma(&block->extra);
        PUT(&block->extra, json_get(delta, "citation"));
    } else if (slice_is(type, "compaction_delta") && block->kind == BLOCK_OTHER) {
        block->extra.len = extra_len = 0;
        PUT(&block->extra, delta);
    } else {
        decoder->repeatable =
            decoder_stream(decoder, &block->body, delta, streamed_keys[block->kind]);
    }
    decoder->kept += block->extra.len - extra_len;
}

static void read_block_event(struct decoder *decoder, struct slice type, yyjson_val *event)
{
    uint64_t index = json_get_number(event, "index");
    struct block *block = decoder_find(decoder, index);
    bool is_open = block != NULL && !block->closed;
    if (slice_is(type, "content_block_start")) {
        open_block(decoder, index, json_get(event, "content_block"), false);
    } else if (slice_is(type, "content_block_stop") && is_open) {
        text_stream_settle(&block->body);
        block->closed = true;
    } else if (slice_is(type, "content_block_delta") && is_open) {
        read_delta(decoder, block, json_get(event, "delta"));
    } else if (slice_is(type, "content_block_delta")) {
        struct slice message = slice_of("the provider sent a delta for a block that is not open");
        decoder_fail(decoder, (struct failure){FAILURE_TRANSIENT, message});
    }
}

/* llama.cpp and Ollama drop a document from a request without a word, and answer all the same. They
 * take any name for a model, but a reply has the true one. */
static bool ignores_pdf(const struct request *request, struct slice model)
{
    const struct config *config = request->config;
    bool has_pdf = false;
    for (size_t i = 0; i < request->message_count; i++)
        has_pdf |= content_has_pdf(&request->messages[i]);
    return has_pdf && !slice_contains(model.len > 0 ? model : config->model, "claude") &&
           !config->gateway && !slice_contains(config->endpoint, "//openrouter.ai/");
}

static void read_start(struct decoder *decoder, yyjson_val *message)
{
    if (decoder->block_count > 0) {
        /* A proxy that retries by itself can join two replies. */
        struct slice cause = slice_of("the provider began its reply twice");
        decoder_fail(decoder, (struct failure){FAILURE_TRANSIENT, cause});
        return;
    }
    read_usage(&decoder->reply.usage, json_get(message, "usage"));
    if (ignores_pdf(decoder->request, json_get_string(message, "model"))) {
        struct slice cause = slice_of("the model is not Claude, and other servers of the Messages "
                                      "API ignore a PDF: attach its text, or use another provider");
        decoder_fail(decoder, (struct failure){FAILURE_INVALID, cause, .words = slice_of("pdf")});
        return;
    }
    JSON_EACH (block, json_get(message, "content")) {
        open_block(decoder, decoder->block_count, block, true);
    }
    read_stop(decoder, message);
}

void claude_read_event(struct decoder *decoder, yyjson_val *event)
{
    struct slice type = json_get_string(event, "type");
    if (slice_starts_with(type, "content_block_")) {
        read_block_event(decoder, type, event);
    } else if (slice_is(type, "message_start")) {
        read_start(decoder, json_get(event, "message"));
    } else if (slice_is(type, "message_delta")) {
        read_usage(&decoder->reply.usage, json_get(event, "usage"));
        read_stop(decoder, json_get(event, "delta"));
    } else if (slice_is(type, "message_stop")) {
        decoder_finish(decoder);
    } else if (slice_is(type, "error") || json_present(json_get(event, "error"))) {
        decoder_fail_with(decoder, event);
    }
}
