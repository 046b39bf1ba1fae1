#include "model/provider/provider.h"

#include "model/provider/chat/chat.h"
#include "model/provider/claude/claude.h"
#include "model/provider/model.h"
#include "model/provider/price.h"
#include "model/provider/responses/responses.h"

static const struct provider providers[] = {
    {
        .name = "claude",
        .default_model = "claude-opus-5-5",
        .unbind = claude_unbind,
        .read_plain = claude_read_plain,
        .write_plain = claude_write_plain,
        .path = "",
        .headers = ",[\"anthropic-version\",\"2023-06-01\"]",
        .needs_output_limit = true,
        .write_request = claude_write_request,
        .read_event = claude_read_event,
        .assemble = claude_assemble,
    },
    {
        .name = "codex",
        .default_model = "gpt-6.1-sol",
        .unbind = responses_unbind,
        .read_plain = responses_read_plain,
        .write_plain = responses_write_plain,
        .path = "/responses",
        .headers = "",
        .write_request = responses_write_request,
        .read_event = responses_read_event,
        .assemble = responses_assemble,
    },
    {
        .name = "chat",
        .unbind = chat_unbind,
        .read_plain = chat_read_plain,
        .write_plain = chat_write_plain,
        .path = "/chat/completions",
        .headers = "",
        .ends_with_done = true,
        .write_request = chat_write_request,
        .read_event = chat_read_event,
        .assemble = chat_assemble,
    },
};

const struct provider *provider_find(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(providers); i++) {
        if (slice_is(name, providers[i].name)) return &providers[i];
    }
    return NULL;
}

void provider_choose(struct config *config, struct fields *fields)
{
    unsigned place = fields_choice(fields, "provider", "claude codex chat");
    config->provider = &providers[place > 0 ? place - 1 : 0];
    if (config->provider->default_model == NULL) {
        fields_require(fields, "model");
    } else if (config->model.len == 0) {
        config->model = slice_of(config->provider->default_model);
    }
    if (config->subscription && strcmp(config->provider->name, "codex") != 0) {
        fields_refuse(
            fields, "subscription",
            slice_of("selects the WebSocket of the codex provider, and has no other use"));
    }
}

struct slice provider_configure(struct config *config, struct fields *fields)
{
    provider_choose(config, fields);
    if (fields->error.len > 0) return fields->error;

    const struct model *model = config->known_model = model_find(config->model);
    price_configure(config, fields);
    if (fields->error.len > 0) return fields->error;
    if (model->style == THINKS_NEVER && config->thinking == THINKING_NONE) {
        config->thinking = THINKING_DEFAULT;
    }
    if (config->thinking == THINKING_DEFAULT || model_allows(model, config->thinking)) {
        return NO_SLICE;
    }

    struct buffer error = buffer_in(&config->arena);
    PUT(&error, config->model, " has no thinking level \"", thinking_name(config->thinking), "\"");
    const char *separator = "; it has ";
    for (enum thinking level = THINKING_NONE; level <= THINKING_MAX; level++) {
        if (!model_allows(model, level)) continue;
        PUT(&error, separator, thinking_name(level));
        separator = ", ";
    }
    return buffer_slice(&error);
}

const struct provider *provider_in_use(const struct config *config, const struct facts *facts)
{
    return facts->of[NO_RESPONSES_API] ? provider_find(slice_of("chat")) : config->provider;
}

struct slice provider_url(struct arena *arena, const struct request *request)
{
    struct slice query = request->config->endpoint;
    struct slice base = slice_split(&query, '?');
    const char *path = request->provider->path;
    for (size_t i = 0; i < COUNT_OF(providers) && *path != '\0'; i++) {
        base = slice_without(slice_without(base, "/"), providers[i].path);
    }
    return JOIN(arena, base, path, query.len > 0 ? "?" : "", query);
}
