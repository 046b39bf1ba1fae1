#include "model/provider/responses/responses.h"

#include "model/output/format.h"
#include "model/provider/body.h"
#include "model/provider/content.h"
#include "model/provider/model.h"

enum { LONGEST_CACHE_KEY = 64, FEWEST_OUTPUT_TOKENS = 16 };

static const struct builtin_call builtins[] = {
    {"apply_patch_call", "apply_patch", "operation",
     "\"apply_patch_call_output\",\"status\":\"failed\",\"output\":\"%\""},
    {"shell_call", "shell", "action",
     "\"shell_call_output\",\"output\":[{\"stdout\":\"\",\"stderr\":\"%\","
     "\"outcome\":{\"type\":\"exit\",\"exit_code\":1}}]"},
    {"local_shell_call", "local_shell", "action", "\"local_shell_call_output\",\"output\":\"%\""},
    {"computer_call", "computer", "action",
     "\"computer_call_output\",\"output\":{\"type\":\"computer_screenshot\"}"},
    {"tool_search_call", "tool_search", "arguments",
     "\"tool_search_output\",\"execution\":\"client\",\"tools\":[]"},
};

const struct builtin_call *responses_builtin(struct slice type)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (slice_is(type, builtins[i].type)) return &builtins[i];
    }
    return NULL;
}

/* Behind a gateway there may be a model that has only functions. */
static bool takes_raw_input(const struct request *request, const struct tool *tool)
{
    return tool->raw_field != NULL && !request->config->gateway &&
           request->config->known_model->style != THINKS_NEVER &&
           !request->facts.of[NO_CUSTOM_TOOLS];
}

static void put_tool_choice(struct buffer *out, const struct request *request)
{
    const struct model_settings *settings = &request->settings;
    if (settings->one_call) BODY_PUT(out, request, "parallel_tool_calls", "false");
    if (settings->tool_choice == CHOICE_UNSET || !body_key(out, request, "tool_choice")) return;
    if (settings->tool_choice != CHOICE_NAMED) {
        PUT(out, body_choice_word(settings->tool_choice));
        return;
    }
    const char *lead = "{\"type\":"; /* For a tool of the provider's. */
    for (const struct tool *tool = request->tools; tool < request->tools + request->tool_count;
         tool++) {
        if (!slice_equals(tool->name, settings->forced_tool)) continue;
        lead = takes_raw_input(request, tool) ? "{\"type\":\"custom\",\"name\":"
                                              : "{\"type\":\"function\",\"name\":";
    }
    PUT(out, lead, quoted(settings->forced_tool), "}");
}

static void put_tools(struct buffer *out, const struct request *request)
{
    if (!body_open_tools(out, request)) return;
    for (size_t i = 0; i < request->tool_count; i++) {
        const struct tool *tool = &request->tools[i];
        bool raw = takes_raw_input(request, tool);
        buffer_comma(out);
        PUT(out, raw ? "{\"type\":\"custom\"" : "{\"type\":\"function\"", ",\"name\":\"",
            tool->name, "\",\"description\":\"", tool->description, "\"");
        if (!raw) {
            PUT(out, ",\"parameters\":", tool_sent_parameters(tool),
                request->facts.of[NO_STRICT] ? "" : ",\"strict\":false");
        }
        PUT(out, "}");
    }
    PUT(out, "]");
    put_tool_choice(out, request);
}

void responses_put_settings(struct buffer *out, const struct request *request)
{
    const struct config *config = request->config;
    const struct facts *facts = &request->facts;
    struct slice cache_key = {request->cache_key.ptr,
                              MIN_OF(request->cache_key.len, LONGEST_CACHE_KEY)};
    body_put_common(out, request);
    BODY_PUT(out, request, "store", "false");
    if (config->known_model->style != THINKS_NEVER && !facts->of[NO_ENCRYPTED_REASONING]) {
        BODY_PUT(out, request, "include", "[\"reasoning.encrypted_content\"]");
    }
    if (!facts->of[NO_CACHE_KEY]) BODY_PUT(out, request, "prompt_cache_key", "\"", cache_key, "\"");
    if (request->output_tokens > 0) {
        BODY_PUT(out, request, "max_output_tokens",
                 MAX_OF(request->output_tokens, FEWEST_OUTPUT_TOKENS));
    }
    if (config->thinking != THINKING_DEFAULT) {
        bool summarises = config->thinking != THINKING_NONE && !facts->of[NO_REASONING_SUMMARY];
        BODY_PUT(out, request, "reasoning", "{\"effort\":\"", thinking_name(config->thinking),
                 summarises ? "\",\"summary\":\"auto\"}" : "\"}");
    }
    if (request->instructions.len > 0 || request->settings.output != NULL) {
        PUT(out, ",\"instructions\":\"");
        output_put_instructions(out, request);
        PUT(out, "\"");
    }
    output_put_openai_format(out, request, "text", "{\"format\":{\"type\":\"json_schema\",");
    put_tools(out, request);
}

static void put_parts(struct buffer *out, const struct message *message)
{
    const char *label = content_failure_label(message);
    PUT(out, "[");
    for (size_t i = 0; i < message->part_count; i++) {
        const struct part *part = &message->parts[i];
        buffer_comma(out);
        if (part_is_pdf(part)) {
            PUT(out, "{\"type\":\"input_file\",");
            content_put_file(out, part);
            PUT(out, "}");
        } else if (part_is_media(part)) {
            PUT(out, "{\"type\":\"input_image\",\"detail\":\"auto\",\"image_url\":");
            content_put_data_url(out, part);
            PUT(out, "}");
        } else {
            PUT(out, "{\"type\":\"input_text\",\"text\":\"", label, lent(part->data), "\"}");
            label = "";
        }
    }
    PUT(out, "]");
}

static void put_builtin_result(struct buffer *out, const struct builtin_call *builtin,
                               const struct message *message)
{
    struct slice after = slice_of(builtin->answer);
    const char *id_key = slice_is(message->call_kind, "local_shell_call") ? "id" : "call_id";
    PUT(out, "{\"", id_key, "\":\"", message->call_id, "\",\"type\":", slice_split(&after, '%'));
    if (after.len > 0) content_put_texts(out, message);
    PUT(out, after, "}");
}

static void put_result(struct buffer *out, const struct message *message)
{
    const struct builtin_call *builtin = responses_builtin(message->call_kind);
    if (builtin != NULL) {
        put_builtin_result(out, builtin, message);
        return;
    }
    PUT(out, "{\"type\":\"", message->call_kind.len > 0 ? "custom_tool" : "function",
        "_call_output\",\"call_id\":\"", message->call_id, "\",\"output\":");
    if (content_has_media(message)) {
        put_parts(out, message);
        PUT(out, "}");
    } else {
        PUT(out, "\"");
        content_put_texts(out, message);
        PUT(out, "\"}");
    }
}

void responses_put_input(struct buffer *out, const struct request *request, size_t first)
{
    PUT(out, ",\"input\":[");
    for (size_t i = first; i < request->message_count; i++) {
        const struct message *message = &request->messages[i];
        buffer_comma(out);
        switch (message->role) {
        case ROLE_USER:
            PUT(out, "{\"type\":\"message\",\"role\":\"user\",\"content\":");
            put_parts(out, message);
            PUT(out, "}");
            break;
        case ROLE_REPLY:
            PUT(out, lent(json_inside(message->stored)));
            break;
        case ROLE_RESULT:
            put_result(out, message);
            break;
        }
    }
    PUT(out, "]");
}

void responses_write_request(struct buffer *out, const struct request *request)
{
    PUT(out, "{\"stream\":true");
    responses_put_settings(out, request);
    responses_put_input(out, request, 0);
    PUT(out, "}");
}
