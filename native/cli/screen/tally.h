/* tally.h: what a turn has used, on one line. */
#ifndef CAIRN_CLI_SCREEN_TALLY_H
#define CAIRN_CLI_SCREEN_TALLY_H

#include "base/json.h"

/* As the conversation's latest request left it. Each is 0 if it is not known. */
struct context_use {
    uint64_t tokens;
    uint64_t window;
};

struct tally {
    yyjson_val *usage;
    struct context_use context;
    struct slice duration;
    struct slice model;
};

void tally_put_tokens(struct buffer *out, yyjson_val *usage, bool with_cached);
void tally_put_cost(struct buffer *out, double dollars);

/* Safe text. Where it would not fit in `columns`, the parts that matter least are left out. */
struct slice tally_describe(struct arena *arena, const struct tally *tally, size_t columns);

#endif
