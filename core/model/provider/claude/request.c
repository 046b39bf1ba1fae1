#include "model/provider/claude/claude.h"

#include "base/text.h"
#include "model/output/format.h"
#include "model/provider/body.h"
#include "model/provider/content.h"
#include "model/provider/model.h"

#define CACHE_MARK ",\"cache_control\":{\"type\":\"ephemeral\"}"

enum { SMALLEST_BUDGET = 1024 };

static void put_thinking(struct buffer *out, const struct request *request)
{
    enum thinking level = request->config->thinking;
    uint64_t max_tokens = request->output_tokens;
    if (level == THINKING_DEFAULT) return;
    if (level == THINKING_NONE) {
        BODY_PUT(out, request, "thinking", "{\"type\":\"disabled\"}");
    } else if (request->config->known_model->style != THINKS_BY_BUDGET) {
        BODY_PUT(out, request, "thinking", "{\"type\":\"adaptive\"",
                 request->facts.of[NO_THINKING_DISPLAY] ? "}" : ",\"display\":\"summarized\"}");
    } else if (max_tokens > SMALLEST_BUDGET) {
        /* 2,048 tokens at low, doubling with each level, and a quarter is left for the answer. */
        uint64_t budget = MIN_OF(UINT64_C(2048) << (level - THINKING_LOW), max_tokens / 4 * 3);
        BODY_PUT(out, request, "thinking",
                 "{\"type\":\"enabled\",\"budget_tokens\":", MAX_OF(budget, SMALLEST_BUDGET), "}");
    }
}

static void put_output_config(struct buffer *out, const struct request *request)
{
    struct arena scratch = {.heap = out->heap};
    enum thinking level = request->config->thinking;
    bool has_effort =
        level > THINKING_NONE && request->config->known_model->style != THINKS_BY_BUDGET;
    struct slice binding = output_binding(&scratch, request);
    if ((has_effort || binding.len > 0) && body_key(out, request, "output_config")) {
        PUT(out, "{");
        if (has_effort) PUT(out, "\"effort\":\"", thinking_name(level), "\"");
        if (binding.len > 0)
            PUT(out, has_effort ? "," : "",
                "\"format\":{\"type\":\"json_schema\",\"schema\":", binding, "}");
        PUT(out, "}");
    }
    arena_free(&scratch);
}

static void put_tool_choice(struct buffer *out, const struct request *request)
{
    static const char *const types[] = {[CHOICE_AUTO] = "auto",
                                        [CHOICE_NONE] = "none",
                                        [CHOICE_REQUIRED] = "any",
                                        [CHOICE_NAMED] = "tool"};
    const struct model_settings *settings = &request->settings;
    if (settings->tool_choice == CHOICE_UNSET || !body_key(out, request, "tool_choice")) return;
    PUT(out, "{\"type\":\"", types[settings->tool_choice], "\"");
    if (settings->tool_choice == CHOICE_NAMED)
        PUT(out, ",\"name\":", quoted(settings->forced_tool));
    PUT(out, settings->one_call ? ",\"disable_parallel_tool_use\":true}" : "}");
}

/* One mark covers both, so that sessions with the same settings share a cache entry. */
static void put_tools_and_system(struct buffer *out, const struct request *request)
{
    bool has_system = !text_is_blank(request->instructions) || request->settings.output != NULL;
    const char *mark = request->facts.of[NO_CACHE_MARKS] ? "" : CACHE_MARK;
    /* Otherwise the server holds a call's input back, and a long one looks like a stall. */
    bool eager =
        slice_contains(request->config->model, "claude-") && !request->facts.of[NO_EAGER_INPUT];
    if (body_open_tools(out, request)) {
        for (size_t i = 0; i < request->tool_count; i++) {
            const struct tool *tool = &request->tools[i];
            buffer_comma(out);
            PUT(out, "{\"name\":\"", tool->name, "\",\"description\":\"", tool->description,
                "\",\"input_schema\":", tool_sent_parameters(tool),
                eager ? ",\"eager_input_streaming\":true" : "",
                i + 1 == request->tool_count && !has_system ? mark : "", "}");
        }
        PUT(out, "]");
        put_tool_choice(out, request);
    }
    if (has_system) {
        PUT(out, ",\"system\":[{\"type\":\"text\",\"text\":\"");
        output_put_instructions(out, request);
        PUT(out, "\"", mark, "}]");
    }
}

static void put_parts(struct buffer *out, const struct message *message, bool marked)
{
    PUT(out, message->failed && content_has_media(message)
                 ? "[{\"type\":\"text\",\"text\":\"Error: the call failed.\"}"
                 : "[");
    for (size_t i = 0; i < message->part_count; i++) {
        const struct part *part = &message->parts[i];
        buffer_comma(out);
        if (part_is_media(part)) {
            PUT(out,
                part_is_pdf(part) ? "{\"type\":\"document\",\"title\":\"" : "{\"type\":\"image",
                part->name, "\",\"source\":{\"type\":\"base64\",\"media_type\":\"",
                part->media_type, "\",\"data\":\"", lent(part->data), "\"}");
        } else {
            PUT(out, "{\"type\":\"text\",\"text\":\"", lent(part->data), "\"");
        }
        PUT(out, marked && i + 1 == message->part_count ? CACHE_MARK "}" : "}");
    }
    PUT(out, "]");
}

static void put_result(struct buffer *out, const struct message *message, bool marked)
{
    /* A result with the flag may hold only text, so one with media says it in words. */
    bool is_error = message->failed && !content_has_media(message);
    PUT(out, "{\"type\":\"tool_result\",\"tool_use_id\":\"", message->call_id,
        is_error ? "\",\"is_error\":true,\"content\":" : "\",\"content\":");
    if (content_is_one_text(message)) {
        PUT(out, "\"", lent(message->parts[0].data), "\"");
    } else {
        put_parts(out, message, false);
    }
    PUT(out, marked ? CACHE_MARK "}" : "}");
}

/* The number of messages up to the last one before `end` that is, or is not, a reply. */
static size_t count_through(const struct request *request, size_t end, bool reply)
{
    while (end > 0 && (request->messages[end - 1].role == ROLE_REPLY) != reply) end--;
    return end;
}

/* One mark writes the cache at the end of this request. Another reads it at the end of the one
 * before, since a mark looks back only 20 blocks and a round of calls can have more. */
static void put_messages(struct buffer *out, const struct request *request)
{
    size_t count = request->message_count;
    size_t this_end = count_through(request, count, false);
    size_t last_end = count_through(request, count_through(request, this_end, true), false);
    PUT(out, ",\"messages\":[");
    for (size_t i = 0; i < count; i++) {
        const struct message *message = &request->messages[i];
        bool marked =
            (i + 1 == this_end || i + 1 == last_end) && !request->facts.of[NO_CACHE_MARKS];
        buffer_comma(out);
        switch (message->role) {
        case ROLE_USER:
            PUT(out, "{\"role\":\"user\",\"content\":");
            put_parts(out, message, marked);
            PUT(out, "}");
            break;
        case ROLE_REPLY:
            PUT(out, "{\"role\":\"assistant\",\"content\":", lent(message->stored), "}");
            break;
        case ROLE_RESULT:
            if (i == 0 || message[-1].role != ROLE_RESULT)
                PUT(out, "{\"role\":\"user\",\"content\":[");
            put_result(out, message, marked);
            if (i + 1 == count || message[1].role != ROLE_RESULT) PUT(out, "]}");
            break;
        }
    }
    PUT(out, "]");
}

void claude_write_request(struct buffer *out, const struct request *request)
{
    PUT(out, "{");
    body_put_common(out, request);
    BODY_PUT(out, request, "max_tokens", request->output_tokens);
    PUT(out, ",\"stream\":true");
    put_thinking(out, request);
    put_output_config(out, request);
    put_tools_and_system(out, request);
    put_messages(out, request);
    PUT(out, "}");
}
