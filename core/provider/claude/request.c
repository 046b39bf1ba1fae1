#include "provider/claude/claude.h"

#include "base/text.h"
#include "provider/content.h"
#include "provider/model.h"

#define CACHE_MARK ",\"cache_control\":{\"type\":\"ephemeral\"}"

enum { SMALLEST_BUDGET = 1024 };

static void put_thinking(struct buffer *out, const struct config *config, uint64_t max_tokens)
{
    enum thinking level = config->thinking;
    if (level == THINKING_DEFAULT) return;
    if (level == THINKING_NONE) {
        PUT(out, ",\"thinking\":{\"type\":\"disabled\"}");
    } else if (!model_find(config->model)->budgeted) {
        PUT(out, ",\"thinking\":{\"type\":\"adaptive\",\"display\":\"summarized\"},",
            "\"output_config\":{\"effort\":\"", thinking_name(level), "\"}");
    } else if (max_tokens > SMALLEST_BUDGET) {
        /* 2,048 tokens at low, doubling with each level, and a quarter is left for the answer. */
        uint64_t budget = MIN(UINT64_C(2048) << (level - THINKING_LOW), max_tokens / 4 * 3);
        PUT(out,
            ",\"thinking\":{\"type\":\"enabled\",\"budget_tokens\":", MAX(budget, SMALLEST_BUDGET),
            "}");
    }
}

/* One mark covers both, so that sessions with the same settings share a cache entry. */
static void put_tools_and_system(struct buffer *out, const struct request *request)
{
    bool has_system = !text_is_blank(request->instructions);
    /* Otherwise the server holds a call's input back, and a long one looks like a stall. */
    bool eager = slice_contains(request->config->model, "claude-");
    for (size_t i = 0; i < request->tool_count; i++) {
        const struct tool *tool = &request->tools[i];
        bool is_last = i + 1 == request->tool_count;
        PUT(out, i == 0 ? ",\"tools\":[" : ",", "{\"name\":\"", tool->name, "\",\"description\":\"",
            tool->description, "\",\"input_schema\":", tool->parameters,
            eager ? ",\"eager_input_streaming\":true" : "",
            is_last && !has_system ? CACHE_MARK : "", is_last ? "}]" : "}");
    }
    if (has_system) {
        PUT(out, ",\"system\":[{\"type\":\"text\",\"text\":\"", request->instructions,
            "\"" CACHE_MARK "}]");
    }
}

static void put_parts(struct buffer *out, const struct message *message, bool marked)
{
    PUT(out, "[");
    for (size_t i = 0; i < message->part_count; i++) {
        const struct part *part = &message->parts[i];
        buffer_comma(out);
        if (part_is_image(part)) {
            PUT(out, "{\"type\":\"image\",\"source\":{\"type\":\"base64\",\"media_type\":\"",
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
    PUT(out, "{\"type\":\"tool_result\",\"tool_use_id\":\"", message->call_id,
        message->failed ? "\",\"is_error\":true,\"content\":" : "\",\"content\":");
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
        bool marked = i + 1 == this_end || i + 1 == last_end;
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
    uint64_t max_tokens = model_output_tokens(request->config);
    PUT(out, "{\"model\":");
    model_put_id(out, request->config);
    PUT(out, ",\"max_tokens\":", max_tokens, ",\"stream\":true");
    put_thinking(out, request->config, max_tokens);
    put_tools_and_system(out, request);
    put_messages(out, request);
    PUT(out, "}");
}
