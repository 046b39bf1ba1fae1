#include "model/provider/chat/chat.h"

#include "model/output/format.h"
#include "model/provider/body.h"
#include "model/provider/content.h"
#include "model/provider/edit.h"

bool chat_is_openai(struct slice model)
{
    bool o_series =
        model.len > 1 && model.ptr[0] == 'o' && model.ptr[1] >= '1' && model.ptr[1] <= '9';
    return o_series || (slice_starts_with(model, "gpt-") && !slice_starts_with(model, "gpt-oss"));
}

static void put_settings(struct buffer *out, const struct request *request)
{
    const struct config *config = request->config;
    body_put_common(out, request);
    PUT(out, ",\"stream\":true");
    /* Mistral counts usage unasked, and is reported to refuse the field. */
    if (!request->facts.of[NO_STREAM_OPTIONS] &&
        !slice_contains(config->endpoint, ".mistral.ai/")) {
        BODY_PUT(out, request, "stream_options", "{\"include_usage\":true}");
    }
    if (request->output_tokens > 0 && body_extra_output_limit(request) == 0) {
        bool is_newer = chat_is_openai(config->model) != (request->facts.of[OTHER_LIMIT_NAME] != 0);
        BODY_PUT(out, request, is_newer ? "max_completion_tokens" : "max_tokens",
                 request->output_tokens);
    }
    if (config->thinking != THINKING_DEFAULT) {
        BODY_PUT(out, request, "reasoning_effort", "\"", thinking_name(config->thinking), "\"");
    }
}

static void put_tools(struct buffer *out, const struct request *request)
{
    const struct model_settings *settings = &request->settings;
    if (!body_open_tools(out, request)) return;
    for (size_t i = 0; i < request->tool_count; i++) {
        const struct tool *tool = &request->tools[i];
        buffer_comma(out);
        PUT(out, "{\"type\":\"function\",\"function\":{\"name\":\"", tool->name,
            "\",\"description\":\"", tool->description,
            "\",\"parameters\":", tool_sent_parameters(tool), "}}");
    }
    PUT(out, "]");
    if (settings->one_call) BODY_PUT(out, request, "parallel_tool_calls", "false");
    if (settings->tool_choice == CHOICE_NAMED) {
        BODY_PUT(out, request, "tool_choice",
                 "{\"type\":\"function\",\"function\":{\"name\":", quoted(settings->forced_tool),
                 "}}");
    } else if (settings->tool_choice != CHOICE_UNSET) {
        BODY_PUT(out, request, "tool_choice", body_choice_word(settings->tool_choice));
    }
}

static void put_part(struct buffer *out, const struct part *part)
{
    buffer_comma(out);
    if (part_is_pdf(part)) {
        PUT(out, "{\"type\":\"file\",\"file\":{");
        content_put_file(out, part);
        PUT(out, "}}");
    } else if (part_is_media(part)) {
        PUT(out, "{\"type\":\"image_url\",\"image_url\":{\"url\":");
        content_put_data_url(out, part);
        PUT(out, "}}");
    } else {
        PUT(out, "{\"type\":\"text\",\"text\":\"", lent(part->data), "\"}");
    }
}

static void put_user(struct buffer *out, const struct message *message)
{
    if (!content_has_media(message)) { /* Not every server takes a list. */
        PUT(out, "{\"role\":\"user\",\"content\":\"");
        content_put_texts(out, message);
        PUT(out, "\"}");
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
    if (content_has_media(message)) {
        PUT(out, out->len > start ? "\\n" : "",
            content_has_pdf(message) ? "[The files are in the next user message.]"
                                     : "[The images are in the next user message.]");
    }
    PUT(out, "\"}");
}

/* Tool messages take no media, so those of a round follow it as the user's. */
static void put_result_media(struct buffer *out, const struct message *first,
                             const struct message *end)
{
    PUT(out, ",{\"role\":\"user\",\"content\":[");
    for (const struct message *result = first; result < end; result++) {
        if (!content_has_media(result)) continue;
        buffer_comma(out);
        PUT(out, "{\"type\":\"text\",\"text\":\"", content_has_pdf(result) ? "Files" : "Images",
            " from tool call ", result->call_id, ":\"}");
        for (size_t i = 0; i < result->part_count; i++) {
            if (part_is_media(&result->parts[i])) put_part(out, &result->parts[i]);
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
    bool has_media = false;
    for (; next < end && next->role == ROLE_RESULT; next++) {
        buffer_comma(out);
        put_result(out, next);
        has_media |= content_has_media(next);
    }
    /* Mistral refuses a user's message straight after a tool's. */
    bool user_follows = has_media || (next < end && next->role == ROLE_USER);
    struct slice model = request->config->model;
    if (user_follows && (slice_contains(model, "stral") || slice_contains(model, "xtral"))) {
        PUT(out, ",{\"role\":\"assistant\",\"content\":\"I have the results.\"}");
    }
    if (has_media) put_result_media(out, first, next);
    return next;
}

/* Replies are stored with `null` for no text, which Workers AI refuses. Bridges to Claude refuse
 * the empty string that all others take. */
static void put_reply(struct buffer *out, const struct request *request, struct slice stored)
{
    struct arena scratch = {.heap = out->heap};
    bool drops_null = slice_starts_with(stored, CHAT_OPENING "null") &&
                      !request->facts.of[NO_EMPTY_CONTENT] &&
                      !slice_contains(request->config->model, "claude");
    yyjson_val *parsed = request->facts.of[NO_PAST_REASONING] ? json_parse(&scratch, stored) : NULL;
    if (yyjson_is_obj(parsed)) {
        struct edits edits = {0};
        edit_remove(&edits, "reasoning");
        edit_remove(&edits, "reasoning_content");
        edit_remove(&edits, "reasoning_details");
        if (drops_null) edit_text(&edits, "content", NO_SLICE);
        edits_apply(out, parsed, &edits);
    } else if (drops_null) {
        PUT(out, CHAT_OPENING "\"\"", lent(slice_from(stored, strlen(CHAT_OPENING "null"))));
    } else {
        PUT(out, lent(stored));
    }
    arena_free(&scratch);
}

void chat_write_request(struct buffer *out, const struct request *request)
{
    PUT(out, "{");
    put_settings(out, request);
    output_put_openai_format(out, request, "response_format",
                             "{\"type\":\"json_schema\",\"json_schema\":{");
    put_tools(out, request);
    PUT(out, ",\"messages\":[");
    if (request->instructions.len > 0 || request->settings.output != NULL) {
        PUT(out, "{\"role\":\"system\",\"content\":\"");
        output_put_instructions(out, request);
        PUT(out, "\"}");
    }
    for (size_t i = 0; i < request->message_count;) {
        const struct message *message = &request->messages[i++];
        if (message->role == ROLE_RESULT) {
            i = (size_t)(put_round(out, request, message) - request->messages);
            continue;
        }
        buffer_comma(out);
        if (message->role == ROLE_USER) put_user(out, message);
        if (message->role == ROLE_REPLY) put_reply(out, request, message->stored);
    }
    PUT(out, "]}");
}
