#include "model/provider/model.h"

#include "model/provider/model_table.h"
#include "model/provider/provider.h"

enum { LONGEST_ID = 64, DEFAULT_OUTPUT_TOKENS = 32000 };

#define LEVEL(name) (1 << THINKING_##name)
#define LEVELS(first, last) (2 * LEVEL(last) - LEVEL(first))
#define EFFORT THINKS_BY_EFFORT
#define BUDGET THINKS_BY_BUDGET
#define NEVER THINKS_NEVER
#define PRICE(dollars) (uint32_t)((dollars) * 1e6 + 0.5)
#define ROW(ids, window, output, levels, style, in, out, read, write) \
    {ids, window, output, levels, style, {PRICE(in), PRICE(out), PRICE(read), PRICE(write)}},

static const struct model models[] = {MODEL_TABLE(ROW)};
static const struct model unknown_model = {"", .levels = LEVELS(NONE, MAX)};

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
        id.len = MIN_OF(id.len, pattern.len);
    }
    return slice_equals(pattern, id);
}

/* `us.anthropic.claude-x-20251001-v1:0`, `claude-x@20251001` and `anthropic/claude-x:beta` are all
 * `claude-x`, and `ft:gpt-x:team::abc` is `gpt-x`. */
static struct slice bare_name(struct slice id)
{
    struct slice name = id;
    while (id.len > 0) name = slice_split(&id, '/');
    for (struct slice rest = name; rest.len > 0;) {
        if (slice_is_among(slice_split(&rest, '.'), "anthropic openai")) name = rest;
    }
    if (slice_starts_with(name, "ft:")) name = slice_from(name, strlen("ft:"));
    name.len = MIN_OF(slice_find(name, 0, ':'), slice_find(name, 0, '@'));
    static const char *const suffixes[] = {"[1m]", "-v1", "-v2", "-fast", "-batch", "-latest"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) name = slice_without(name, suffixes[i]);
    return without_date(name);
}

const struct model *model_find(struct slice id)
{
    struct slice name = bare_name(id);
    char dashed[LONGEST_ID];
    name.len = MIN_OF(name.len, sizeof dashed);
    for (size_t i = 0; i < name.len; i++) dashed[i] = name.ptr[i] == '.' ? '-' : name.ptr[i];
    name.ptr = dashed;

    for (size_t i = 0; i < COUNT_OF(models); i++) {
        for (struct slice rest = slice_of(models[i].ids); rest.len > 0;) {
            if (matches(slice_split(&rest, ' '), name)) return &models[i];
        }
    }
    return &unknown_model;
}

/* The lower of two limits, where 0 is none. */
static uint64_t lower_limit(uint64_t a, uint64_t b)
{
    return a == 0 || b == 0 ? MAX_OF(a, b) : MIN_OF(a, b);
}

uint64_t model_window(const struct config *config, const struct facts *facts)
{
    uint64_t window = lower_limit(config->context_window, facts->of[FACT_WINDOW]);
    return window > 0 ? window : config->known_model->window;
}

uint64_t model_output_tokens(const struct config *config, const struct facts *facts,
                             unsigned doublings)
{
    /* Thinking counts against the limit. */
    doublings += (config->thinking >= THINKING_HIGH) + (config->thinking >= THINKING_XHIGH);
    uint64_t wanted = config->limits.output_tokens;
    if (wanted == 0) wanted = (uint64_t)DEFAULT_OUTPUT_TOKENS << doublings;
    return lower_limit(wanted, lower_limit(config->known_model->output, facts->of[FACT_OUTPUT]));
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
