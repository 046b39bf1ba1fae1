#include "cli/screen/tally.h"

#include <stdio.h>

#include "cli/screen/legible.h"

/* Each has all that those after it have. */
enum detail { WITH_MODEL, WITH_CACHED, WITH_TOKENS, WITH_DURATION, LEAST_DETAIL };

enum { MODEL_COLUMNS = 60 };

static void begin_part(struct buffer *out)
{
    if (out->len > 0) PUT(out, " · ");
}

void tally_put_tokens(struct buffer *out, yyjson_val *usage, bool with_cached)
{
    uint64_t cached = with_cached ? json_get_number(usage, "cache_read_tokens") : 0;
    put_count(out, json_get_number(usage, "input_tokens"));
    PUT(out, " tokens in");
    if (cached > 0) PUT(out, " (");
    if (cached > 0) put_count(out, cached);
    PUT(out, cached > 0 ? " cached), " : ", ");
    put_count(out, json_get_number(usage, "output_tokens"));
    PUT(out, " out");
}

void tally_put_cost(struct buffer *out, double dollars)
{
    char text[32];
    snprintf(text, sizeof text, "$%.*f", dollars > 0 && dollars < 1 ? 4 : 2, dollars);
    PUT(out, strcmp(text, "$0.0000") == 0 ? "<$0.0001" : text);
}

static void put_context(struct buffer *out, struct context_use context)
{
    PUT(out, "context ");
    if (context.window == 0) {
        put_count(out, context.tokens);
        return;
    }
    uint64_t percent = context.tokens * 100 / context.window;
    PUT(out, percent == 0 ? "<" : "", MAX_OF(percent, 1), "%");
}

static void put_tally(struct buffer *out, const struct tally *tally, enum detail detail)
{
    yyjson_val *cost = json_get(tally->usage, "cost");
    if (detail <= WITH_TOKENS) tally_put_tokens(out, tally->usage, detail <= WITH_CACHED);
    if (json_present(cost)) {
        begin_part(out);
        tally_put_cost(out, json_to_double(cost));
    }
    if (tally->context.tokens > 0) {
        begin_part(out);
        put_context(out, tally->context);
    }
    if (detail <= WITH_DURATION && tally->duration.len > 0) {
        begin_part(out);
        PUT(out, tally->duration);
    }
    if (detail <= WITH_MODEL && tally->model.len > 0) {
        begin_part(out);
        put_brief(out, tally->model, MODEL_COLUMNS);
    }
}

struct slice tally_describe(struct arena *arena, const struct tally *tally, size_t columns)
{
    for (enum detail detail = WITH_MODEL;; detail++) {
        struct buffer out = buffer_in(arena);
        put_tally(&out, tally, detail);
        if (detail == LEAST_DETAIL || columns_of(buffer_slice(&out)) <= columns)
            return buffer_slice(&out);
    }
}
