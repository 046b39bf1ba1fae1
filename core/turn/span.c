#include "turn/span.h"

#include "base/text.h"
#include "model/context/content.h"
#include "model/provider/provider.h"

enum { ID_DIGITS = 16, CONTENT_BYTES = 16384 };

struct slice span_id(const struct driver *driver, const char *family, struct slice key)
{
    struct arena *scratch = &driver->bridge->scratch;
    uint64_t hash = slice_hash(JOIN(scratch, family, key, driver->turn->span)) | 1U; /* Never 0. */
    char *digits = arena_alloc(scratch, ID_DIGITS);
    for (size_t i = 0; i < ID_DIGITS; i++, hash /= 16) digits[i] = "0123456789abcdef"[hash % 16];
    return (struct slice){digits, ID_DIGITS};
}

struct slice span_describe(const struct driver *driver, const struct span *span)
{
    struct buffer out = buffer_in(&driver->bridge->scratch);
    PUT(&out, ",\"span\":\"", span->id, "\",\"name\":\"", span->operation,
        span->subject.len > 0 ? " " : "", escaped(span->subject), "\",\"time\":", span->time);
    PUT(&out, ",\"attributes\":{\"cairn.request_id\":\"", driver->turn->request_id, "\"",
        span->attributes, "}");
    return buffer_slice(&out);
}

void span_start(const struct driver *driver, const struct span *span)
{
    static const char *const kinds[] = {"", ",\"client\":true", ",\"lasting\":true"};
    bridge_notify(driver->bridge,
                  JOIN(&driver->bridge->scratch, "{\"op\":\"span_start\",\"scope\":",
                       quoted(buffer_slice(&driver->scope->name)), ",\"parent\":\"", span->parent,
                       "\"", kinds[span->kind], span_describe(driver, span), "}"),
                  NO_SLICE);
}

void span_end(const struct driver *driver, struct slice id, uint64_t time, struct slice attributes,
              struct failing_record error)
{
    struct buffer out = buffer_in(&driver->bridge->scratch);
    PUT(&out, "{\"op\":\"span_end\",\"scope\":", quoted(buffer_slice(&driver->scope->name)),
        ",\"span\":\"", id, "\",\"time\":", time, ",\"attributes\":{", slice_from(attributes, 1));
    if (error.kind.len > 0) {
        /* The text of an error may quote a prompt or a result. */
        bool shows_text = driver->bridge->traces_content && error.error.len > 0;
        buffer_comma(&out);
        PUT(&out, "\"error.type\":", quoted(error.kind),
            "},\"error\":", quoted(shows_text ? error.error : error.kind), "}");
    } else {
        PUT(&out, "}}");
    }
    bridge_notify(driver->bridge, buffer_slice(&out), NO_SLICE);
}

void span_put_model(struct buffer *out, const struct config *model)
{
    /* The conventions name the API here, and `server.address` tells who serves it. */
    bool is_claude = strcmp(model->provider->name, "claude") == 0;
    PUT(out, ",\"gen_ai.provider.name\":\"", is_claude ? "anthropic" : "openai",
        "\",\"gen_ai.request.model\":", quoted(model->model));
}

void span_put_server(struct buffer *out, struct slice url)
{
    uint64_t port = slice_is(slice_split(&url, '/'), "https:") ? 443 : 80;
    url = slice_from(url, 1);
    for (const char *end = "/?#"; *end != '\0'; end++) url.len = slice_find(url, 0, *end);
    while (slice_contains(url, "@")) slice_split(&url, '@');
    bool is_ipv6 = slice_find(url, 0, ']') < url.len;
    url = slice_from(url, is_ipv6);
    struct slice host = slice_split(&url, is_ipv6 ? ']' : ':');
    if (url.len > 0) slice_to_number(slice_from(url, is_ipv6), &port);
    PUT(out, ",\"server.address\":", quoted(host), ",\"server.port\":", port);
}

void span_put_usage(struct buffer *out, const struct usage *usage)
{
    if (usage->input + usage->output == 0) return; /* The server did not count. */
    PUT(out, ",\"gen_ai.usage.input_tokens\":", usage->input,
        ",\"gen_ai.usage.cache_read.input_tokens\":", usage->cache_read,
        ",\"gen_ai.usage.cache_creation.input_tokens\":", usage->cache_write,
        ",\"gen_ai.usage.output_tokens\":", usage->output,
        ",\"gen_ai.usage.reasoning.output_tokens\":", usage->reasoning);
    if (usage->is_unpriced) return;
    PUT(out, ",\"cairn.usage.cost\":");
    usage_put_dollars(out, usage->cost);
}

void span_put_json(const struct driver *driver, struct buffer *out, const char *name,
                   struct slice json)
{
    if (!driver->bridge->traces_content) return;
    PUT(out, ",\"", name, "\":\"");
    text_put_json_clipped(out, json, CONTENT_BYTES);
    PUT(out, "\"");
}

/* The text is clipped inside the message, so that the attribute stays JSON. */
static void put_message(const struct driver *driver, struct buffer *out, const char *name,
                        struct slice members, struct slice text)
{
    struct buffer json = buffer_in(&driver->bridge->scratch);
    PUT(&json, "[{", members, ",\"parts\":[");
    if (text.len > 0) {
        PUT(&json, "{\"type\":\"text\",\"content\":\"");
        text_put_clipped(&json, text, CONTENT_BYTES);
        PUT(&json, "\"}");
    }
    PUT(&json, "]}]");
    PUT(out, ",\"", name, "\":", quoted(buffer_slice(&json)));
}

void span_put_prompt(const struct driver *driver, struct buffer *out, struct slice prompt)
{
    if (!driver->bridge->traces_content || prompt.len == 0) return;
    struct content content = content_of_prompt(&driver->bridge->scratch, prompt, UINT64_MAX);
    struct buffer text = buffer_in(&driver->bridge->scratch);
    for (const struct part *part = content.parts; part < content.parts + content.count; part++) {
        if (text.len > 0) PUT(&text, "\\n");
        if (part_is_media(part)) {
            PUT(&text, "[", part->media_type, "]");
        } else {
            text_put_clipped(&text, part->data, CONTENT_BYTES);
        }
    }
    put_message(driver, out, "gen_ai.input.messages", slice_of("\"role\":\"user\""),
                buffer_slice(&text));
}

void span_put_answer(const struct driver *driver, struct buffer *out, struct slice text,
                     const char *finish_reason)
{
    if (!driver->bridge->traces_content) return;
    put_message(driver, out, "gen_ai.output.messages",
                JOIN(&driver->bridge->scratch, "\"role\":\"assistant\",\"finish_reason\":\"",
                     finish_reason, "\""),
                text);
}
