#include "model/provider/profile.h"

#include "model/output/format.h"
#include "model/provider/failure.h"
#include "model/provider/provider.h"

enum { LAPSE_MS = 24 * 60 * 60 * 1000, LEAST_TOKENS = 512 };

#define LIMIT_NAMES "max_tokens|max_completion_tokens|max_output_tokens"

static const struct {
    const char *name;
    const char *providers; /* Whose requests have the thing. */
    const char *signs;     /* How refusals name it. */
    const char *effect;
} table[FACT_COUNT] = {
    [FACT_ANSWERED] = {"answered"},
    [FACT_WINDOW] = {"window"},
    [FACT_LISTS_WINDOW] = {"lists_window"},
    [FACT_TRUNCATES] = {"truncates"},
    [FACT_ODD_COUNTS] = {"odd_counts"},
    [FACT_OUTPUT] = {"output", .effect = "the output limit is lowered to the model's"},
    [NO_RESPONSES_API] = {"no_responses_api", "codex",
                          "not support the responses api|unknown endpoint",
                          "the server has no Responses API, so Chat Completions is used"},
    [NO_TOOLS] = {"no_tools", "claude codex chat",
                  "not support tools|support tool use|tool calling' is not supported",
                  "the model takes no tools, so it can only chat"},
    [NO_ENCRYPTED_REASONING] = {"no_include", "codex", "'include|encrypted content is not supp",
                                "`include` is left out"},
    [NO_REASONING_SUMMARY] = {"no_summary", "codex",
                              "reasoning.summary|reasoning summaries|'reasoning','summary'",
                              "`reasoning.summary` is left out"},
    [NO_CACHE_KEY] = {"no_cache_key", "codex", "prompt_cache_key",
                      "`prompt_cache_key` is left out"},
    [NO_CUSTOM_TOOLS] = {"no_custom_tools", "codex", "'custom'|custom tool",
                         "`exec` is offered as a function"},
    [NO_STRICT] = {"no_strict", "codex", "strict'", "`strict` is left out"},
    [NO_STREAM_OPTIONS] = {"no_stream_options", "chat", "stream_options|include_usage",
                           "`stream_options` is left out"},
    [NO_PAST_REASONING] = {"no_past_reasoning", "chat",
                           "reasoning_content|reasoning_details|'reasoning'|.reasoning",
                           "earlier reasoning is not sent back"},
    [NO_EMPTY_CONTENT] = {"no_empty_content", "chat", "must be non-empty|.text: field required",
                          "a reply without text is sent back with null"},
    [NO_EAGER_INPUT] = {"no_eager_input", "claude", "eager_input_streaming",
                        "`eager_input_streaming` is left out"},
    [NO_CACHE_MARKS] = {"no_cache_marks", "claude", "cache_control|prompt caching",
                        "`cache_control` is left out"},
    [NO_THINKING_DISPLAY] = {"no_display", "claude", ".display|'display'",
                             "`thinking.display` is left out"},
    [OTHER_LIMIT_NAME] = {"other_limit_name", "chat", LIMIT_NAMES,
                          "the output limit is sent under its other name"},
    [NO_OUTPUT_LIMIT] = {"no_output_limit", "codex chat", LIMIT_NAMES, "no output limit is sent"},
    [REFUSED_SCHEMA] =
        {"refused_schema", "claude codex chat",
         "invalid schema|format.schema|schemas contain|too complex|grammar|schema conversion",
         "the schema of `output` was refused, so the model is only told it"},
    [NO_STRUCTURED_OUTPUT] =
        {"no_structured_output", "claude codex chat",
         "response_format|response format|text.format|'text'|'format'|output_config|"
         "output format|json_schema|structured output|json mode|mime type",
         "structured output was refused, so the model is only told the schema"},
};

const char *fact_name(enum fact fact)
{
    return table[fact].name;
}

const char *fact_effect(enum fact fact)
{
    return table[fact].effect;
}

void profile_load(struct profile *profile, struct slice name, uint64_t value, uint64_t age_ms)
{
    for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
        if (!slice_is(name, table[fact].name)) continue;
        if (age_ms > LAPSE_MS && fact != FACT_ANSWERED) return; /* PR3 */
        profile->known.of[fact] = profile->saved.of[fact] = (uint32_t)MIN_OF(value, MOST_FACT);
        profile->window_is_old |= fact == FACT_WINDOW;
    }
}

void profile_end_trials(struct profile *profile)
{
    for (enum fact fact = FACT_OUTPUT; fact < FACT_COUNT; fact++) {
        profile->known.of[fact] = profile->saved.of[fact];
    }
}

/* Takes the next number in `*text`, which may have commas between its thousands. */
static uint64_t take_number(struct slice *text)
{
    size_t at = 0;
    uint64_t number = 0;
    while (at < text->len && !is_digit(text->ptr[at])) at++;
    for (; at < text->len; at++) {
        bool in_thousands =
            text->ptr[at] == ',' && at + 1 < text->len && is_digit(text->ptr[at + 1]);
        if (in_thousands) continue;
        if (!is_digit(text->ptr[at])) break;
        number = MIN_OF(number * 10 + (uint64_t)(text->ptr[at] - '0'), MOST_FACT);
    }
    *text = slice_from(*text, at);
    return number;
}

void profile_learn_window(struct profile *profile, const struct failure *failure)
{
    /* The window follows one of these. */
    static const char leads[] =
        "n_ctx|max_total_tokens|for model with|maximum context length|maximum prompt "
        "length|maximum model length|"
        "context size|context window limit|context length of|context length (|token limit|"
        "tokens allowed|limit of|> ";
    enum { MOST_GAP = 8 };
    /* A limit on the tokens of a minute, or on bytes, is no window. */
    if (failure->kind != FAILURE_CONTEXT || failure_says(failure, "request too large|bytes"))
        return;
    struct slice rest = failure_after(failure, leads);
    size_t gap = 0;
    while (gap < rest.len && !is_digit(rest.ptr[gap])) gap++;
    uint64_t window = take_number(&rest);
    if (gap > MOST_GAP || window < LEAST_TOKENS) return;
    profile->known.of[FACT_WINDOW] = (uint32_t)window;
    profile->known.of[FACT_LISTS_WINDOW] |= failure_says(failure, "n_ctx");
    profile->window_is_old = false;
}

/* The highest number in a refusal of the output limit that is below what was asked, or 0. */
static uint32_t output_cap_in(const struct failure *failure, uint64_t asked)
{
    uint64_t cap = 0;
    if (!failure_says(failure, LIMIT_NAMES "|maxoutputtokens|maximum tokens you requested"))
        return 0;
    for (struct slice rest = failure->words; rest.len > 0;) {
        uint64_t number = take_number(&rest);
        if (number >= LEAST_TOKENS && number < asked) cap = MAX_OF(cap, number);
    }
    return (uint32_t)cap;
}

static bool is_bound(const struct request *request)
{
    struct arena scratch = {.heap = request->config->arena.heap};
    bool has_binding = output_binding(&scratch, request).len > 0;
    arena_free(&scratch);
    return has_binding;
}

/* PR1 */
static bool is_optional(enum fact fact, const struct request *request)
{
    const struct config *config = request->config;
    switch (fact) {
    case NO_RESPONSES_API:
        return request->settings.provider_tools == NULL;
    case NO_TOOLS:
        return config->optional_tools && request->tool_count > 0;
    case OTHER_LIMIT_NAME:
        return request->output_tokens > 0;
    case NO_OUTPUT_LIMIT:
        return request->output_tokens > 0 && config->limits.output_tokens == 0;
    case REFUSED_SCHEMA:
    case NO_STRUCTURED_OUTPUT:
        return is_bound(request);
    default:
        return true;
    }
}

static bool is_about_route(const struct failure *failure)
{
    bool not_found =
        failure->status == 404 && failure->kind == FAILURE_CONFIGURATION &&
        (failure_says(failure, "/responses") || !failure_says(failure, "model|deploy"));
    return not_found || failure->status == 405 || failure->status == 501;
}

static bool is_named(enum fact fact, const struct failure *failure)
{
    if (fact == NO_RESPONSES_API && is_about_route(failure)) return true;
    bool is_refusal = failure->kind == FAILURE_INVALID || failure->kind == FAILURE_CONFIGURATION;
    return is_refusal && failure_says(failure, table[fact].signs);
}

bool profile_adapt(struct profile *profile, const struct request *request,
                   const struct failure *failure)
{
    uint32_t cap =
        failure->kind == FAILURE_INVALID ? output_cap_in(failure, request->output_tokens) : 0;
    if (cap > 0) {
        profile->known.of[FACT_OUTPUT] = cap;
        return true;
    }
    for (enum fact fact = FACT_OUTPUT + 1; fact < FACT_COUNT; fact++) {
        bool is_schema = fact == REFUSED_SCHEMA;
        if ((request->facts.of[fact] && !is_schema) || !is_named(fact, failure) ||
            !is_optional(fact, request) ||
            !slice_is_among(slice_of(request->provider->name), table[fact].providers)) {
            continue;
        }
        profile->known.of[fact] =
            is_schema ? output_fingerprint(request->config->arena.heap, request->settings.output)
                      : true;
        return true;
    }
    return false;
}
