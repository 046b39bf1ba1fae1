#include "journal/records/usage.h"

enum { BILLION = 1000000000, MOST_DOLLARS = 1000000 };

uint64_t billionths_of(double dollars)
{
    return dollars > 0 ? (uint64_t)(MIN_OF(dollars, MOST_DOLLARS) * BILLION + 0.5) : 0;
}

void usage_put_dollars(struct buffer *out, uint64_t billionths)
{
    PUT(out, billionths / BILLION);
    size_t point = out->len;
    PUT(out, BILLION + billionths % BILLION); /* Its leading 1 keeps the zeros after the point. */
    out->ptr[point] = '.';
    while (out->ptr[out->len - 1] == '0') out->len--;
    if (out->len == point + 1) out->len = point;
}

void usage_add(struct usage *total, const struct usage *more)
{
    total->input += more->input;
    total->cache_read += more->cache_read;
    total->cache_write += more->cache_write;
    total->output += more->output;
    total->reasoning += more->reasoning;
    total->cost += more->cost;
    total->is_unpriced |= more->is_unpriced;
}

void usage_update(uint64_t *count, yyjson_val *counts, const char *key)
{
    uint64_t number = json_get_number(counts, key);
    if (number > 0) *count = number;
}

void usage_put(struct buffer *out, const struct usage *usage)
{
    PUT(out, "\"usage\":{\"input_tokens\":", usage->input,
        ",\"cache_read_tokens\":", usage->cache_read,
        ",\"cache_write_tokens\":", usage->cache_write, ",\"output_tokens\":", usage->output,
        ",\"reasoning_tokens\":", usage->reasoning, ",\"cost\":");
    if (usage->is_unpriced) {
        PUT(out, "null");
    } else {
        usage_put_dollars(out, usage->cost);
    }
    PUT(out, "}");
}

struct usage usage_read(yyjson_val *json)
{
    yyjson_val *cost = json_get(json, "cost");
    return (struct usage){
        .input = json_get_number(json, "input_tokens"),
        .cache_read = json_get_number(json, "cache_read_tokens"),
        .cache_write = json_get_number(json, "cache_write_tokens"),
        .output = json_get_number(json, "output_tokens"),
        .reasoning = json_get_number(json, "reasoning_tokens"),
        .cost = billionths_of(json_to_double(cost)),
        .is_unpriced = json != NULL && !yyjson_is_raw(cost),
    };
}
