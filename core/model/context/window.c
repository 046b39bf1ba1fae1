#include "model/context/window.h"

enum {
    SMALLEST_SILENT_WINDOW = 2048,
    TEMPLATE_TOKENS = 16, /* By which counts of the same text may differ. */
    LONG_TOKEN_BYTES = 5,
};

/* No tokenizer joins words, so escaped `text` has at least this many tokens. */
static uint64_t fewest_tokens(struct slice text)
{
    uint64_t words = 0;
    bool in_word = false;
    for (size_t i = 0; i < text.len; i++) {
        bool is_space = text.ptr[i] == ' ' || text.ptr[i] == '\\';
        i += text.ptr[i] == '\\';
        words += !is_space && !in_word;
        in_word = !is_space;
    }
    return MIN_OF(words, text.len / LONG_TOKEN_BYTES);
}

static uint64_t fewest_tokens_from(const struct context *context, size_t first)
{
    uint64_t tokens = 0;
    for (size_t i = first; i < context->count; i++) {
        const struct message *message = &context->messages[i];
        for (const struct part *part = message->parts; part < message->parts + message->part_count;
             part++) {
            if (part->media_type.len == 0) tokens += fewest_tokens(part->data);
        }
    }
    return tokens;
}

/* At a user's message, many templates drop the reasoning since the one before. */
static uint64_t droppable_tokens(const struct context *context, size_t unproven)
{
    uint64_t bytes = 0;
    if (context->messages[context->count - 1].role != ROLE_USER) return 0;
    for (size_t i = unproven; i > 0 && context->messages[i - 1].role != ROLE_USER; i--) {
        struct slice stored = context->messages[i - 1].stored;
        bool reasons =
            slice_contains(stored, "\"reasoning") || slice_contains(stored, "\"thinking");
        if (reasons && i < unproven) bytes += stored.len;
    }
    return bytes / 2;
}

static bool is_near_multiple(uint64_t tokens, uint64_t step)
{
    return (tokens + 2) % step <= 4;
}

static uint64_t power_of_two_from(uint64_t tokens)
{
    uint64_t power = SMALLEST_SILENT_WINDOW;
    while (power < tokens) power *= 2;
    return power;
}

bool window_count_is_short(const struct context *context, const struct prefix *prefix,
                           uint64_t counted, bool is_suspect)
{
    uint64_t bytes = prefix->bulk.bytes + context->bulk.bytes;
    if (counted == 0) return false;
    /* A message that is too long by itself is cut to the window exactly. */
    bool is_exact = power_of_two_from(counted) - counted <= 2;
    if (is_exact && (is_suspect || bytes > counted * (LONG_TOKEN_BYTES + 1))) return true;

    uint64_t before = context->counted_prefix == prefix->fingerprint ? context->counted_input : 0;
    size_t first = before > 0 ? context_unproven(context) : 0;
    /* A stranger may fill the field with a constant, or with a low estimate. */
    bool could_be_cut = before > 0 ? before != counted : counted >= SMALLEST_SILENT_WINDOW / 2;
    if (!is_suspect && !could_be_cut) return false;
    uint64_t added = fewest_tokens_from(context, first);
    uint64_t fewest = before - MIN_OF(before, droppable_tokens(context, first)) +
                      (is_suspect ? added : added / 2);
    uint64_t slack = TEMPLATE_TOKENS + (is_suspect ? 0 : counted / 50);
    return fewest >= SMALLEST_WINDOW / 2 && counted + slack < fewest;
}

bool window_surely_fits(const struct context *context, const struct prefix *prefix, uint64_t known)
{
    uint64_t window = known > 0 ? known : SMALLEST_SILENT_WINDOW;
    return prefix->bulk.tokens + context->bulk.tokens <= window / 4 * 3;
}

uint64_t window_guess(const struct context *context, uint64_t counted, uint64_t known)
{
    uint64_t fitted = MAX_OF(counted, context->counted_input);
    uint64_t guess = power_of_two_from(fitted);
    return known == 0 || guess < known ? guess : MAX_OF(MIN_OF(counted, known), known / 4 * 3);
}

bool window_cut_reply(const struct usage *usage, bool model_is_known)
{
    uint64_t total = usage->input + usage->output;
    if (usage->input == 0 || total + 2 < SMALLEST_WINDOW) return false;
    /* People set round limits, so whichever count is round has met one. */
    if (usage->output > 0 && (usage->output % 256 == 0 || usage->output % 500 == 0)) return false;
    return !model_is_known || is_near_multiple(total, SMALLEST_WINDOW);
}
