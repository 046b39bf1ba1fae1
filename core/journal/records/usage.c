#include "journal/records/usage.h"

void usage_add(struct usage *total, const struct usage *more)
{
    total->input += more->input;
    total->cache_read += more->cache_read;
    total->cache_write += more->cache_write;
    total->output += more->output;
    total->reasoning += more->reasoning;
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
        ",\"reasoning_tokens\":", usage->reasoning, "}");
}

struct usage usage_read(yyjson_val *json)
{
    return (struct usage){
        .input = json_get_number(json, "input_tokens"),
        .cache_read = json_get_number(json, "cache_read_tokens"),
        .cache_write = json_get_number(json, "cache_write_tokens"),
        .output = json_get_number(json, "output_tokens"),
        .reasoning = json_get_number(json, "reasoning_tokens"),
    };
}
