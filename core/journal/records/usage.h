/* usage.h: the tokens and the cost of a request or a turn, as events give them. */
#ifndef CAIRN_JOURNAL_RECORDS_USAGE_H
#define CAIRN_JOURNAL_RECORDS_USAGE_H

#include "base/json.h"

struct usage {
    uint64_t input; /* The whole prompt, its cached part included. */
    uint64_t cache_read;
    uint64_t cache_write;
    uint64_t output;
    uint64_t reasoning;
    uint64_t cost;    /* In billionths of a US dollar, of the requests whose price is known. */
    bool is_unpriced; /* That of some request is not. */
};

/* The nearest whole number of billionths, up to a million dollars. */
uint64_t billionths_of(double dollars);

/* Appends them as a JSON number of dollars, exactly. */
void usage_put_dollars(struct buffer *out, uint64_t billionths);

void usage_add(struct usage *total, const struct usage *more);

/* Sets `*count` from the member `key`, unless that is absent or zero. */
void usage_update(uint64_t *count, yyjson_val *counts, const char *key);

/* Appends the member `"usage":{...}`, whose value usage_read takes. */
void usage_put(struct buffer *out, const struct usage *usage);
struct usage usage_read(yyjson_val *json);

#endif
