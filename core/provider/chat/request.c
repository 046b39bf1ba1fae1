#include "provider/chat/chat.h"

#include "provider/content.h"
#include "provider/model.h"

bool chat_is_openai(struct slice model)
{
    bool o_series =
        model.len > 1 && model.ptr[0] == 'o' && model.ptr[1] >= '1' && model.ptr[1] <= '9';
    return o_series || (slice_starts_with(model, "gpt-") && !slice_starts_with(model, "gpt-oss"));
}

static void put_settings(struct buffer *out, const struct config *config)
{
    PUT(out, "\"model\":");
    model_put_id(out, config);
    PUT(out, ",\"stream\":true");
    /* Mistral counts usage unasked, and is reported to refuse the field. */
    if (!slice_contains(config->endpoint, ".mistral.ai/")) {
        PUT(out, ",\"stream_options\":{\"include_usage\":true}");
    }
    if (model_takes_output_limit(config)) {
        PUT(out, chat_is_openai(config->model) ? ",\"max_completion_tokens\":" : ",\"max_tokens\":",
            model_output_tokens(config));
    }
    if (config->thinking != THINKING_DEFAULT) {
        PUT(out, ",\"reasoning_effort\":\"", thinking_name(config->thinking), "\"");
    }
}

static void put_tools(struct buffer *out, const struct request *request)
{
    for (size_t i = 0; i < request->tool_count; i++) {
        const struct tool *tool = &request->tools[i];
        PUT(out, i == 0 ? ",\"tools\":[" : ",", "{\"type\":\"function\",\"function\":{\"name\":\"",
            tool->name, "\",\"description\":\"", tool->description,
            "\",\"parameters\":", tool->parameters, i + 1 == request->tool_count ? "}}]" : "}}");
    }
}

static void put_part(struct buffer *out, const struct part *part)
{
    buffer_comma(out);
    if (part_is_image(part)) {
        PUT(out, "{\"type\":\"image_url\",\"image_url\":{\"url\":");
        content_put_image_url(out, part);
        PUT(out, "}}");
    } else {
        PUT(out, "{\"type\":\"text\",\"text\":\"", lent(part->data), "\"}");
    }
}

static void put_user(struct buffer *out, const struct message *message)
{
    if (content_is_one_text(message)) {
        PUT(out, "{\"role\":\"user\",\"content\":\"", lent(message->parts[0].data), "\"}");
        return;
    }
    PUT(out, "{\"role\":\"user\",\"content\":[");
    for (size_t i = 0; i < message->part_count; i++) put_part(out, &message->parts[i]);
    PUT(out, "]}");
}

static void put_result(struct buffer *out, const struct message *message)
{
    PUT(out, "{\"role\":\"tool\",\"tool_call_id\":\"", message->call_id, "\",\"content\":\"");
    size_t start = out->len;
    content_put_texts(out, message);
    if (content_has_images(message)) {
        PUT(out, out->len > start ? "\\n" : "", "[The images are in the next user message.]");
    }
    PUT(out, "\"}");
}

/* Tool messages take no images, so those of a round follow it as the user's. */
static void put_result_images(struct buffer *out, const struct message *first,
                              const struct message *end)
{
    PUT(out, ",{\"role\":\"user\",\"content\":[");
    for (const struct message *result = first; result < end; result++) {
        if (!content_has_images(result)) continue;
        buffer_comma(out);
        PUT(out, "{\"type\":\"text\",\"text\":\"Images from tool call ", result->call_id, ":\"}");
        for (size_t i = 0; i < result->part_count; i++) {
            if (part_is_image(&result->parts[i])) put_part(out, &result->parts[i]);
        }
    }
    PUT(out, "]}");
}

/* Writes the results that start at `first`, and returns the message after them. */
static const struct message *put_round(struct buffer *out, const struct request *request,
                                       const struct message *first)
{
    const struct message *end = request->messages + request->message_count;
    const struct message *next = first;
    bool has_images = false;
    for (; next < end && next->role == ROLE_RESULT; next++) {
        buffer_comma(out);
        put_result(out, next);
        has_images |= content_has_images(next);
    }
    /* Mistral refuses a user's message straight after a tool's. */
    bool user_follows = has_images || (next < end && next->role == ROLE_USER);
    struct slice model = request->config->model;
    if (user_follows && (slice_contains(model, "stral") || slice_contains(model, "xtral"))) {
        PUT(out, ",{\"role\":\"assistant\",\"content\":\"I have the results.\"}");
    }
    if (has_images) put_result_images(out, first, next);
    return next;
}

void chat_write_request(struct buffer *out, const struct request *request)
{
    PUT(out, "{");
    put_settings(out, request->config);
    put_tools(out, request);
    PUT(out, ",\"messages\":[");
    if (request->instructions.len > 0) {
        PUT(out, "{\"role\":\"system\",\"content\":\"", request->instructions, "\"}");
    }
    for (size_t i = 0; i < request->message_count;) {
        const struct message *message = &request->messages[i++];
        if (message->role == ROLE_RESULT) {
            i = (size_t)(put_round(out, request, message) - request->messages);
            continue;
        }
        buffer_comma(out);
        if (message->role == ROLE_USER) put_user(out, message);
        if (message->role == ROLE_REPLY) PUT(out, lent(message->stored));
    }
    PUT(out, "]}");
}
