#include "provider/responses/responses.h"

#include "provider/content.h"
#include "provider/model.h"

enum { LONGEST_CACHE_KEY = 64, FEWEST_OUTPUT_TOKENS = 16 };

static const struct builtin builtins[] = {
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

const struct builtin *responses_builtin(struct slice type)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (slice_is(type, builtins[i].type)) return &builtins[i];
    }
    return NULL;
}

static void put_tools(struct buffer *out, const struct request *request)
{
    if (request->tool_count == 0) return;
    PUT(out, ",\"tools\":[");
    for (size_t i = 0; i < request->tool_count; i++) {
        const struct tool *tool = &request->tools[i];
        /* Behind a gateway there may be a model that has only functions. */
        bool raw = tool->raw_field != NULL && !request->config->gateway;
        buffer_comma(out);
        PUT(out, raw ? "{\"type\":\"custom\"" : "{\"type\":\"function\"", ",\"name\":\"",
            tool->name, "\",\"description\":\"", tool->description, "\"");
        if (!raw) PUT(out, ",\"parameters\":", tool->parameters, ",\"strict\":false");
        PUT(out, "}");
    }
    PUT(out, "]");
}

void responses_put_settings(struct buffer *out, const struct request *request)
{
    const struct config *config = request->config;
    struct slice cache_key = {request->cache_key.ptr,
                              MIN(request->cache_key.len, LONGEST_CACHE_KEY)};
    PUT(out, "\"model\":");
    model_put_id(out, config);
    PUT(out,
        ",\"store\":false,\"include\":[\"reasoning.encrypted_content\"],\"prompt_cache_key\":\"",
        cache_key, "\"");
    if (model_takes_output_limit(config)) {
        PUT(out, ",\"max_output_tokens\":", MAX(model_output_tokens(config), FEWEST_OUTPUT_TOKENS));
    }
    if (config->thinking != THINKING_DEFAULT) {
        PUT(out, ",\"reasoning\":{\"effort\":\"", thinking_name(config->thinking),
            config->thinking == THINKING_NONE ? "\"}" : "\",\"summary\":\"auto\"}");
    }
    if (request->instructions.len > 0)
        PUT(out, ",\"instructions\":\"", request->instructions, "\"");
    put_tools(out, request);
}

static void put_parts(struct buffer *out, const struct message *message)
{
    const char *label = content_failure_label(message);
    PUT(out, "[");
    for (size_t i = 0; i < message->part_count; i++) {
        const struct part *part = &message->parts[i];
        buffer_comma(out);
        if (part_is_image(part)) {
            PUT(out, "{\"type\":\"input_image\",\"detail\":\"auto\",\"image_url\":");
            content_put_image_url(out, part);
            PUT(out, "}");
        } else {
            PUT(out, "{\"type\":\"input_text\",\"text\":\"", label, lent(part->data), "\"}");
            label = "";
        }
    }
    PUT(out, "]");
}

static void put_builtin_result(struct buffer *out, const struct builtin *builtin,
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
    const struct builtin *builtin = responses_builtin(message->call_kind);
    if (builtin != NULL) {
        put_builtin_result(out, builtin, message);
        return;
    }
    PUT(out, "{\"type\":\"", message->call_kind.len > 0 ? "custom_tool" : "function",
        "_call_output\",\"call_id\":\"", message->call_id, "\",\"output\":");
    if (content_has_images(message)) {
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
    PUT(out, "{\"stream\":true,");
    responses_put_settings(out, request);
    responses_put_input(out, request, 0);
    PUT(out, "}");
}
