#include "model/provider/chat/chat.h"

#define NO_INDEX UINT64_MAX

static uint64_t index_of(yyjson_val *fragment)
{
    uint64_t index = NO_INDEX;
    json_to_number(json_get(fragment, "index"), &index);
    return index;
}

/* Whether the brackets of the call's input have closed. Reads each byte once, however often it is
 * asked. */
static bool has_whole_input(struct block *call)
{
    struct slice text = text_stream_text(&call->body);
    struct brackets *seen = &call->brackets;
    while (seen->read < text.len) {
        char byte = text.ptr[seen->read++];
        if (byte == '\\') byte = text.ptr[seen->read++];
        if (seen->after_backslash) {
            seen->after_backslash = false;
        } else if (byte == '"') {
            seen->in_string = !seen->in_string;
        } else if (seen->in_string) {
            seen->after_backslash = byte == '\\';
        } else if (byte == '{' || (byte == '}' && seen->depth > 0)) {
            seen->depth = byte == '{' ? seen->depth + 1 : seen->depth - 1;
            seen->closed = seen->depth == 0;
        }
    }
    return seen->closed;
}

/* Some servers give every call the same index, and no id or the same one. */
static bool begins_another(struct block *call, yyjson_val *fragment)
{
    yyjson_val *function = json_get(fragment, "function");
    struct slice name = json_get_string(function, "name");
    struct slice so_far = text_stream_text(&call->body);
    if (name.len == 0 || call->name.len == 0) return false;
    if (!slice_equals(name, call->name)) return so_far.len == 0 || has_whole_input(call);
    bool is_placeholder = json_get_string(fragment, "id").len > 0 && slice_is(so_far, "{}");
    return slice_starts_with(json_get_string(function, "arguments"), "{") && !is_placeholder &&
           has_whole_input(call);
}

/* Some send a call once more, whole, after its fragments. It must not run twice. */
static bool repeats(struct decoder *decoder, struct block *call, yyjson_val *fragment)
{
    struct arena *scratch = &decoder->scratch;
    yyjson_val *function = json_get(fragment, "function");
    if (json_get_string(fragment, "id").len == 0 || call->name.len == 0 ||
        !slice_equals(json_get_string(function, "name"), call->name) || !has_whole_input(call)) {
        return false;
    }
    yyjson_val *again = json_parse(scratch, json_get_string(function, "arguments"));
    if (!yyjson_is_obj(again)) return false;
    yyjson_val *input =
        json_parse(scratch, decoder_unescape(decoder, text_stream_text(&call->body)));
    return input != NULL && slice_equals(JOIN(scratch, input), JOIN(scratch, again));
}

/* The call that a fragment names, or NULL. */
static struct block *find_call(struct decoder *decoder, yyjson_val *fragment)
{
    struct slice id = json_get_string(fragment, "id");
    uint64_t index = index_of(fragment);
    yyjson_val *function = json_get(fragment, "function");
    bool is_named = json_get_string(function, "name").len > 0;
    struct block *latest = NULL;
    for (size_t i = decoder->block_count; i-- > 0;) {
        struct block *call = &decoder->blocks[i];
        if (call->kind != BLOCK_CALL) continue;
        if (latest == NULL) latest = call;
        bool same_index = index == NO_INDEX || call->index == NO_INDEX || call->index == index;
        bool same_id =
            id.len == 0 || slice_equals(call->id, id) || (call->id.len == 0 && !is_named);
        if (same_index && same_id) return call;
    }
    /* Without a name it cannot be a call of its own. Some servers give each fragment a new id. */
    bool continues = !is_named && latest != NULL && latest->index == index &&
                     latest->name.len > 0 && json_get_string(function, "arguments").len > 0;
    return continues ? latest : NULL;
}

static void read_call(struct decoder *decoder, yyjson_val *fragment)
{
    yyjson_val *function = json_get(fragment, "function");
    struct slice id = json_get_string(fragment, "id");
    struct slice name = json_get_string(function, "name");
    yyjson_val *arguments = json_get(function, "arguments");
    if (id.len + name.len + yyjson_get_len(arguments) == 0) return;
    struct block *call = find_call(decoder, fragment);
    decoder->repeatable &= name.len == 0 && !yyjson_is_obj(arguments);
    if (call != NULL && repeats(decoder, call, fragment)) return;
    if (call == NULL || begins_another(call, fragment)) {
        call = decoder_open(decoder, BLOCK_CALL, index_of(fragment));
    }
    if (call == NULL) return;

    if (call->id.len == 0) call->id = decoder_keep(decoder, id);
    if (call->name.len == 0) call->name = decoder_keep(decoder, name);
    /* Gemini signs its calls here. */
    yyjson_val *extra = json_get(fragment, "extra_content");
    if (json_present(extra) && call->json.len == 0) call->json = decoder_keep_json(decoder, extra);
    if (yyjson_is_obj(arguments)) {
        struct slice json = JOIN(&decoder->scratch, arguments);
        text_stream_add(&call->body, json, (struct halves){0});
        decoder->kept += json.len;
    }
    decoder_stream(decoder, &call->body, function, "arguments");
}

/* Adjacent fragments of one type and index are one detail. `shown` if its text came twice. */
static void read_detail(struct decoder *decoder, yyjson_val *fragment, bool shown)
{
    struct slice type = json_get_string(fragment, "type");
    const char *key = chat_detail_key(type);
    struct slice signature =
        JOIN(&decoder->scratch, escaped(json_get_string(fragment, "signature")));
    struct block *detail = NULL;
    for (size_t i = decoder->block_count; i-- > 0 && detail == NULL;) {
        if (decoder->blocks[i].kind == BLOCK_REASONING) detail = &decoder->blocks[i];
    }
    bool continues = key != NULL && detail != NULL && slice_equals(detail->name, type) &&
                     detail->index == index_of(fragment) &&
                     (detail->signature.len == 0 || json_get_string(fragment, key).len == 0);
    if (!continues) {
        detail = decoder_open(decoder, BLOCK_REASONING, index_of(fragment));
        if (detail == NULL) return;
        detail->name = decoder_keep(decoder, type);
        detail->json = decoder_keep_json(decoder, fragment);
    }
    if (signature.len > 0) detail->signature = decoder_keep(decoder, signature);
    detail->body.echo = shown ? NULL : &decoder->reasoning.text;
    if (key != NULL) decoder_stream(decoder, &detail->body, fragment, key);
    decoder->repeatable = false;
}

static void read_reasoning(struct decoder *decoder, yyjson_val *delta)
{
    static const char *const keys[] = {"reasoning_content", "reasoning"};
    bool shown = false;
    for (size_t i = 0; i < COUNT_OF(keys) && !shown; i++) {
        shown = decoder_stream(decoder, &decoder->reasoning, delta, keys[i]);
        if (shown) decoder->reasoning_key = keys[i];
    }
    JSON_EACH (fragment, json_get(delta, "reasoning_details")) {
        if (yyjson_is_obj(fragment)) read_detail(decoder, fragment, shown);
    }
}

static void read_delta(struct decoder *decoder, yyjson_val *delta)
{
    read_reasoning(decoder, delta);
    decoder_stream(decoder, &decoder->text, delta, "content");
    decoder_stream(decoder, &decoder->refusal, delta, "refusal");
    /* Mistral sends parts. */
    JSON_EACH (part, json_get(delta, "content")) {
        decoder_stream(decoder, &decoder->text, part, "text");
        decoder_stream(decoder, &decoder->reasoning, part, "thinking");
        JSON_EACH (thought, json_get(part, "thinking")) {
            decoder_stream(decoder, &decoder->reasoning, thought, "text");
        }
    }
    JSON_EACH (fragment, json_get(delta, "tool_calls")) read_call(decoder, fragment);
    JSON_EACH (annotation, json_get(delta, "annotations")) {
        size_t before = decoder->citations.len;
        buffer_comma(&decoder->citations);
        PUT(&decoder->citations, annotation);
        decoder->kept += decoder->citations.len - before;
        decoder->repeatable = false;
    }
}

static void read_finish(struct decoder *decoder, struct slice reason)
{
    if (reason.len == 0 || decoder->ended) return;
    decoder->may_end = true;
    if (slice_is(reason, "length") || slice_is(reason, "model_length")) {
        decoder->reply.outcome = OUTCOME_MAX_TOKENS;
        decoder->reply.filled_window = slice_is(reason, "model_length");
    } else if (slice_is(reason, "content_filter")) {
        decoder->reply.outcome = OUTCOME_REFUSAL;
    } else if (slice_contains(reason, "error") || slice_is(reason, "abort") ||
               slice_is(reason, "insufficient_system_resource") ||
               slice_contains(reason, "MALFORMED_FUNCTION_CALL")) {
        struct slice message = JOIN(&decoder->arena, "the provider gave up on the reply: ", reason);
        decoder_fail(decoder, (struct failure){FAILURE_TRANSIENT, message});
    }
}

/* The counts may come in several events. */
static void read_usage(struct usage *usage, yyjson_val *counts)
{
    if (!yyjson_is_obj(counts)) return;
    yyjson_val *prompt = json_get(counts, "prompt_tokens_details");
    usage_update(&usage->input, counts, "prompt_tokens");
    usage_update(&usage->cache_read, counts, "cached_tokens");
    usage_update(&usage->cache_read, counts, "prompt_cache_hit_tokens");
    usage_update(&usage->cache_read, prompt, "cached_tokens");
    usage_update(&usage->cache_write, prompt, "cache_write_tokens");
    usage_update(&usage->output, counts, "completion_tokens");
    usage_update(&usage->reasoning, json_get(counts, "completion_tokens_details"),
                 "reasoning_tokens");
    /* Some leave the cached part out of the prompt. */
    if (usage->cache_read > usage->input) usage->input += usage->cache_read;
    /* xAI and Gemini count reasoning in the total, and not in the completion. */
    uint64_t total = json_get_number(counts, "total_tokens");
    if (usage->input > 0 && total > usage->input + usage->output) {
        if (usage->reasoning == 0) usage->reasoning = total - usage->input - usage->output;
        usage->output = total - usage->input;
    }
}

/* [DONE] may follow an error, and would make a cut reply look whole. */
static bool is_error(yyjson_val *event)
{
    if (json_present(json_get(event, "error")) || json_get_is(event, "object", "error") ||
        yyjson_arr_size(json_get(event, "errors")) > 0) {
        return true;
    }
    bool complains =
        json_get_string(event, "message").len > 0 || json_present(json_get(event, "detail"));
    return complains && json_get(event, "choices") == NULL && json_get(event, "usage") == NULL;
}

void chat_read_event(struct decoder *decoder, yyjson_val *event)
{
    yyjson_val *choice = yyjson_arr_get_first(json_get(event, "choices"));
    read_usage(&decoder->reply.usage, json_get(json_get(event, "x_groq"), "usage"));
    read_usage(&decoder->reply.usage, json_get(choice, "usage"));
    read_usage(&decoder->reply.usage, json_get(event, "usage"));
    decoder->reply.from_ollama |= json_get_is(event, "system_fingerprint", "fp_ollama");
    if (is_error(event)) {
        decoder_fail_with(decoder, event);
    } else if (json_present(json_get(choice, "error"))) {
        decoder_fail_with(decoder, choice);
    } else if (index_of(choice) == 0 || index_of(choice) == NO_INDEX) {
        /* A proxy that cannot stream sends one event, with the whole message. */
        yyjson_val *delta = json_get(choice, "delta");
        bool is_whole = !json_present(delta) && decoder->kept == 0;
        decoder->repeatable = !is_whole;
        read_delta(decoder, is_whole ? json_get(choice, "message") : delta);
        read_finish(decoder, json_get_string(choice, "finish_reason"));
    }
}
