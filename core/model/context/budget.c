#include "model/context/budget.h"

#include "model/provider/model.h"

enum { TOOL_OVERHEAD_BYTES = 64, LEAST_TEXT_BYTES = 1000, GUESSED_WINDOW = 128000 };

#define RECENT_SHARE 0.25
#define UNSEEN_SHARE 0.75
/* With more than this after a cut, the next would follow at once. */
#define KEPT_SHARE 0.65
/* Less than this is not worth losing, or asking for a summary of. */
#define NEGLIGIBLE_SHARE 0.2

static void mix(struct prefix *prefix, struct slice text)
{
    prefix->fingerprint = prefix->fingerprint * 1099511628211U ^ slice_hash(text);
    prefix->bulk.bytes += text.len;
}

static void settle(struct prefix *prefix)
{
    prefix->fingerprint = prefix->fingerprint >> 16 | 1; /* Exact as a JSON number. */
    prefix->bulk.tokens = prefix->bulk.bytes / BYTES_PER_TOKEN;
}

struct prefix prefix_make(struct slice model, struct slice instructions, const struct tool *tools,
                          size_t tool_count)
{
    struct prefix prefix = {.instructions = instructions, .tools = tools, .tool_count = tool_count};
    mix(&prefix, model);
    mix(&prefix, instructions);
    for (size_t i = 0; i < tool_count; i++) {
        mix(&prefix, tools[i].name);
        mix(&prefix, tools[i].description);
        mix(&prefix, tool_sent_parameters(&tools[i]));
        prefix.bulk.bytes += TOOL_OVERHEAD_BYTES;
    }
    settle(&prefix);
    return prefix;
}

bool prefix_has_tool(const struct prefix *prefix, struct slice name)
{
    for (size_t i = 0; i < prefix->tool_count; i++) {
        if (slice_equals(prefix->tools[i].name, name)) return true;
    }
    return false;
}

void prefix_add(struct prefix *prefix, struct slice text)
{
    mix(prefix, text);
    settle(prefix);
}

/* A prefix that takes nearly everything still leaves a little, and the provider decides. */
static uint64_t room_after(uint64_t whole, uint64_t taken)
{
    return MAX_OF(whole - MIN_OF(taken, whole), whole / 8 + 1);
}

struct bulk budget_for(const struct context *context, const struct config *config,
                       const struct facts *facts, const struct prefix *prefix, struct bulk ceiling)
{
    uint64_t window = model_window(config, facts);
    if (window == 0) window = GUESSED_WINDOW;
    uint64_t reserve = MIN_OF(model_output_tokens(config, facts, 0), window / 4) + window / 20;
    struct bulk budget = {
        .tokens = room_after(window, reserve + prefix->bulk.tokens),
        .bytes = room_after(config->limits.request_bytes, prefix->bulk.bytes),
    };
    /* The provider's last count shows how far off the guesses are. */
    if (context->tokens > 0) {
        double scale = (double)context->bulk.tokens / (double)context->tokens;
        budget.tokens = (uint64_t)((double)budget.tokens * MIN_OF(scale, 4.0)) + 1;
    }
    if (ceiling.tokens > 0) budget.tokens = MIN_OF(budget.tokens, ceiling.tokens);
    if (ceiling.bytes > 0) budget.bytes = MIN_OF(budget.bytes, ceiling.bytes);
    return budget;
}

double budget_share(struct bulk budget, struct bulk bulk)
{
    double of_tokens = (double)bulk.tokens / (double)budget.tokens;
    double of_bytes = (double)bulk.bytes / (double)budget.bytes;
    return MAX_OF(of_tokens, of_bytes);
}

double budget_share_of(struct bulk budget, const struct context *context, size_t start, size_t end)
{
    struct bulk total = {0};
    for (size_t i = start; i < end; i++) {
        struct bulk bulk = message_bulk(&context->messages[i]);
        total.tokens += bulk.tokens;
        total.bytes += bulk.bytes;
    }
    return budget_share(budget, total);
}

size_t budget_text_bytes(struct bulk budget, double share)
{
    uint64_t whole = MIN_OF(budget.tokens * BYTES_PER_TOKEN, budget.bytes);
    return as_size(MAX_OF((uint64_t)((double)whole * share), LEAST_TEXT_BYTES));
}

/* The model has yet to see the results that end at `end`, so they stay, however shortened. */
static void squeeze_last_round(struct rewrite_plan *rewrite_plan, struct bulk budget,
                               const struct context *context, size_t end, double allowance)
{
    size_t first = context_unproven(context);
    size_t after = first;
    while (after < end && context->messages[after].role == ROLE_RESULT) after++;
    if (first < 2 || after == first) return;
    /* Only results can be shortened. The prompts of cancelled turns may follow them. */
    double fixed = budget_share_of(budget, context, first - 1, first) +
                   budget_share_of(budget, context, after, end);
    if (fixed > allowance) return;
    rewrite_plan->from = first - 1;
    if (budget_share_of(budget, context, first - 1, end) <= allowance) return;
    rewrite_plan->result_bytes = budget_text_bytes(budget, allowance - fixed) / (after - first) + 1;

    double image_share = 0;
    for (size_t i = first; i < end; i++) {
        for (size_t j = 0; j < context->messages[i].part_count; j++) {
            struct message alone = {.parts = &context->messages[i].parts[j], .part_count = 1};
            if (alone.parts->media_type.len == 0) continue;
            image_share += budget_share(budget, message_bulk(&alone));
        }
    }
    if (image_share > allowance) rewrite_plan->images = REACH_UNPROVEN;
}

/* How many of the last PDFs before message `end` take no more than `allowance`. */
static size_t count_pdfs_within(struct bulk budget, const struct context *context, size_t end,
                                double allowance)
{
    size_t count = 0;
    while (end-- > 0) {
        for (size_t i = context->messages[end].part_count; i-- > 0;) {
            struct message alone = {.parts = &context->messages[end].parts[i], .part_count = 1};
            if (!part_is_pdf(alone.parts)) continue;
            allowance -= budget_share(budget, message_bulk(&alone));
            if (allowance < 0) return count;
            count++;
        }
    }
    return count;
}

struct rewrite_plan budget_cut(struct bulk budget, const struct context *context, size_t inputs,
                               double reserved)
{
    size_t end = context->count - inputs;
    struct rewrite_plan rewrite_plan = {.from = end, .inputs = inputs};
    double left = 1 - budget_share_of(budget, context, end, context->count);
    if (left <= 0) return rewrite_plan;

    double allowance = left * RECENT_SHARE;
    double share = 0;
    for (size_t i = end; i > 1; i--) {
        share += budget_share_of(budget, context, i - 1, i);
        if (share > allowance) break;
        if (context->messages[i - 1].role != ROLE_RESULT) rewrite_plan.from = i - 1;
    }
    if (rewrite_plan.from > context_unproven(context)) {
        squeeze_last_round(&rewrite_plan, budget, context, end,
                           MAX_OF(left * UNSEEN_SHARE - reserved, allowance));
    }
    bool squeezed = rewrite_plan.result_bytes > 0;
    if (squeezed &&
        budget_share_of(budget, context, 0, rewrite_plan.from) < left * NEGLIGIBLE_SHARE) {
        rewrite_plan.from = 0;
    }
    double kept = budget_share_of(budget, context, rewrite_plan.from, end) + reserved;
    rewrite_plan.pdfs =
        count_pdfs_within(budget, context, rewrite_plan.from, left * KEPT_SHARE - kept);
    return rewrite_plan;
}
