#include "provider/model.h"

#include "provider/provider.h"

enum {
    ANY = 0xFF,
    NO_NONE = ANY & ~(1 << THINKING_NONE),
    NO_XHIGH = ANY & ~(1 << THINKING_XHIGH),
    NO_MAX = ANY & ~(1 << THINKING_MAX),
    LONGEST_ID = 48,
};

/* A window that is not published is a low guess, which costs only an early summary. */
static const struct model models[] = {
    {"claude-fable-5-2 claude-fable-5-1 claude-fable-5 claude-opus-5-5 claude-sonnet-5-5", 1000000,
     128000, NO_NONE},
    {"claude-haiku-5-5 claude-opus-5 claude-sonnet-5 claude-opus-4-8 claude-opus-4-7", 1000000,
     128000, ANY},
    {"claude-opus-4-6 claude-sonnet-4-6", 1000000, 128000, NO_XHIGH},
    {"claude-haiku-4-5 claude-sonnet-4-5 claude-opus-4-5", 200000, 64000, ANY, .budgeted = true},
    {"claude-*", 200000, 0, ANY},
    {"gpt-6-astra gpt-6-2-astra gpt-6-1-sol", 922000, 128000, NO_NONE},
    {"gpt-6-2-sol", 272000, 0, NO_NONE},
    {"gpt-5-5 gpt-5-4 gpt-5-4-mini gpt-5-4-nano gpt-5-2", 272000, 128000, NO_MAX},
    {"gpt-5* gpt-6*", 272000, 0, ANY},
};

static const struct model unknown_model = {"", 128000, 0, ANY};

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* Both `-20251001` and `-2026-04-23`. */
static struct slice without_date(struct slice id)
{
    for (size_t at = 0; at + 9 <= id.len; at++) {
        struct slice rest = slice_from(id, at);
        if (slice_starts_with(rest, "-20") && (rest.len == 9 || rest.len == 11) &&
            is_digit(id.ptr[id.len - 1])) {
            return (struct slice){id.ptr, at};
        }
    }
    return id;
}

static bool matches(struct slice pattern, struct slice id)
{
    if (pattern.ptr[pattern.len - 1] == '*') {
        pattern.len--;
        id.len = MIN(id.len, pattern.len);
    }
    return slice_equals(pattern, id);
}

const struct model *model_find(struct slice id)
{
    struct slice name = id;
    while (id.len > 0) name = slice_split(&id, '/');
    if (name.len > 5 && slice_is(slice_from(name, name.len - 5), "-fast")) name.len -= 5;
    name = without_date(name);

    char dashed[LONGEST_ID];
    name.len = MIN(name.len, sizeof dashed);
    for (size_t i = 0; i < name.len; i++) dashed[i] = name.ptr[i] == '.' ? '-' : name.ptr[i];
    name.ptr = dashed;

    for (size_t i = 0; i < COUNT_OF(models); i++) {
        for (struct slice rest = slice_of(models[i].ids); rest.len > 0;) {
            if (matches(slice_split(&rest, ' '), name)) return &models[i];
        }
    }
    return &unknown_model;
}

uint64_t model_output_tokens(const struct config *config)
{
    uint64_t most = model_find(config->model)->output;
    return most > 0 ? MIN(most, config->limits.output_tokens) : config->limits.output_tokens;
}

bool model_takes_output_limit(const struct config *config)
{
#define INITIAL_LIMIT(name, initial, least) .name = (initial),
    const struct limits defaults = {LIMITS(INITIAL_LIMIT)};
#undef INITIAL_LIMIT
    return config->limits.output_tokens != defaults.output_tokens ||
           model_find(config->model)->output > 0;
}

void model_put_id(struct buffer *out, const struct config *config)
{
    struct slice id = config->model;
    bool respell = config->gateway && !slice_contains(id, "/");
    if (respell && slice_starts_with(id, "claude-")) {
        size_t start = out->len;
        PUT(out, "\"anthropic/", escaped(without_date(id)), "\"");
        for (char *at = out->ptr + start + 1; at < out->ptr + out->len - 1; at++) {
            if (*at == '-' && is_digit(at[-1]) && is_digit(at[1])) *at = '.';
        }
    } else if (respell && (slice_starts_with(id, "gpt-") ||
                           slice_is(slice_of(config->provider->name), "codex"))) {
        PUT(out, "\"openai/", escaped(id), "\"");
    } else {
        PUT(out, quoted(id));
    }
}
