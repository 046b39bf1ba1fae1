#include "model/context/sent_request.h"

#include "model/provider/model.h"

#define WITHHELD "[withheld]"

/* Every provider's body ends with its list of messages. */
#define BODY_END "]}"

/* SR2. Only numbers, flags and the members among `shown` keep their values. */
static void put_masked(struct buffer *out, yyjson_val *object, const char *shown)
{
    buffer_comma(out);
    PUT(out, "{");
    JSON_EACH_MEMBER (key, object) {
        yyjson_val *value = json_member(key);
        buffer_comma(out);
        if ((yyjson_is_str(value) || yyjson_is_ctn(value)) &&
            !slice_is_among(json_string(key), shown)) {
            PUT(out, key, ":\"" WITHHELD "\"");
        } else {
            PUT(out, key, ":", value);
        }
    }
    PUT(out, "}");
}

static void mask_settings(struct model_settings *settings, struct arena *arena)
{
    if (settings->extra_body != NULL) {
        struct buffer masked = buffer_in(arena);
        put_masked(&masked, settings->extra_body, "model");
        settings->extra_body = json_parse(arena, buffer_slice(&masked));
    }
    if (settings->provider_tools != NULL) {
        struct buffer masked = buffer_in(arena);
        PUT(&masked, "[");
        JSON_EACH (tool, settings->provider_tools) put_masked(&masked, tool, "type name");
        PUT(&masked, "]");
        settings->provider_tools = json_parse(arena, buffer_slice(&masked));
    }
}

static struct slice body_of(struct arena *arena, const struct request *request)
{
    struct buffer body = buffer_in(arena);
    request->provider->write_request(&body, request);
    return buffer_slice(&body);
}

struct record sent_request_record(struct arena *arena, const struct request *request,
                                  bool is_private)
{
    struct request bare = *request;
    bare.message_count = 0;
    if (is_private) bare.instructions = slice_of(WITHHELD);
    mask_settings(&bare.settings, arena);

    /* These change how messages are written. */
    const uint32_t *facts = request->facts.of;
    return (struct record){
        .kind = RECORD_REQUEST_SETTINGS,
        .notes = JOIN(arena, "{\"provider\":\"", request->provider->name,
                      "\",\"model\":", quoted(request->config->model),
                      facts[NO_CACHE_MARKS] ? ",\"no_cache_marks\":true" : "",
                      facts[NO_EMPTY_CONTENT] ? ",\"no_empty_content\":true" : "",
                      facts[NO_PAST_REASONING] ? ",\"no_past_reasoning\":true}" : "}"),
        .payload = body_of(arena, &bare)};
}

void sent_request_apply(struct sent_request *sent, struct arena *scratch,
                        const struct record *record)
{
    struct context *context = &sent->context;
    if (!record_is(record->kind, IS_CONTEXT)) return;
    size_t count = context->count;
    sent->provider_before_reply = context->provider;
    context_apply(context, scratch, record);
    bool is_reply = record->kind == RECORD_REPLY_MESSAGE && context->count > count;
    sent->reply_at = is_reply ? record->position : 0;
    if (record->kind == RECORD_REWRITTEN) sent->settings = sent->notes = NO_SLICE;
    if (record->kind != RECORD_REQUEST_SETTINGS) return;
    sent->settings = arena_keep(&context->arena, record->payload);
    sent->notes = arena_keep(&context->arena, record->notes);
}

void sent_request_drop_reply(struct sent_request *sent, uint64_t position)
{
    if (sent->reply_at != position) return;
    sent->context.count--;
    sent->is_answered = true;
    if (sent->provider_before_reply == NULL) return;
    sent->context.provider = sent->provider_before_reply;
}

/* The body with `count` messages, less its end. */
static struct slice open_body(struct arena *scratch, struct request *request, size_t count)
{
    request->message_count = count;
    return slice_without(body_of(scratch, request), BODY_END);
}

void sent_request_put(struct buffer *out, struct arena *scratch, const struct sent_request *sent)
{
    const struct context *context = &sent->context;
    yyjson_val *notes = json_parse(scratch, sent->notes);
    const struct provider *provider = provider_find(json_get_string(notes, "provider"));
    if (provider == NULL) provider = context->provider;
    if (sent->is_summary || provider == NULL ||
        (context->provider != NULL && context->provider != provider)) {
        PUT(out, "{\"provider\":null,\"body\":null,\"notes\":[\"",
            sent->is_summary ? "The transcript that is sent for a summary is not stored."
                             : "The journal does not have this request yet, or never will.",
            "\"]}");
        return;
    }

    struct config config = {.provider = provider, .model = json_get_string(notes, "model")};
    config.known_model = model_find(config.model);
    struct request request = {&config, provider, .messages = context->messages};
    request.facts.of[NO_CACHE_MARKS] = json_get_true(notes, "no_cache_marks");
    request.facts.of[NO_EMPTY_CONTENT] = json_get_true(notes, "no_empty_content");
    request.facts.of[NO_PAST_REASONING] = json_get_true(notes, "no_past_reasoning");
    struct slice empty = open_body(scratch, &request, 0);
    struct slice messages = slice_from(open_body(scratch, &request, context->count), empty.len);

    bool has_settings = slice_ends_with(sent->settings, BODY_END);
    struct slice head = slice_without(sent->settings, BODY_END);
    if (!has_settings) {
        size_t key_at = empty.len;
        while (empty.ptr[key_at - 1] != ',') key_at--;
        head = JOIN(scratch, "{", slice_from(empty, key_at));
    }
    bool needs_comma = messages.len > 0 && !slice_ends_with(head, "[");
    PUT(out, "{\"provider\":\"", provider->name, "\",\"body\":\"", escaped(head),
        needs_comma ? "," : "", escaped(messages), BODY_END "\",\"notes\":[");
    const char *const said[] = {
        has_settings ? NULL : "The journal has only the messages of this request.",
        slice_contains(head, WITHHELD)
            ? "Text that may hold a credential or a turn's context is withheld."
            : NULL,
        sent->is_answered
            ? NULL
            : "It had no reply, so any shortening or change of settings for it may be missing.",
    };
    for (size_t i = 0; i < COUNT_OF(said); i++) {
        if (said[i] == NULL) continue;
        buffer_comma(out);
        PUT(out, "\"", said[i], "\"");
    }
    PUT(out, "]}");
}
