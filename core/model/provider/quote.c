#include "model/provider/quote.h"

enum { SHORTEST_KEY = 20, SHORTEST_SECRET = 8, SEARCHED_BYTES = 4096 };

static bool is_alphanumeric(char byte)
{
    return (uint8_t)((byte | 0x20) - 'a') < 26 || (uint8_t)(byte - '0') < 10;
}

/* How the keys of well-known servers begin, and where a URL would carry one. */
static bool looks_like_key(struct slice word)
{
    static const char *const starts[] = {"sk-", "gsk_", "xai-",    "vck_",  "AIza",
                                         "eyJ", "key=", "apikey=", "token="};
    for (size_t at = 0; at < word.len; at++) {
        if (at > 0 && is_alphanumeric(word.ptr[at - 1])) continue;
        for (size_t i = 0; i < COUNT_OF(starts); i++) {
            if (slice_starts_with(slice_from(word, at), starts[i])) return true;
        }
    }
    return slice_contains(word, "://") && slice_contains(word, "@");
}

/* A long run of both letters and digits, unless it is the id of a request or a part of one. */
static bool looks_random(struct slice word)
{
    static const char *const ids[] = {"req_", "resp_", "msg_", "rs_", "fc_", "call_", "toolu_"};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        if (slice_contains(word, ids[i])) return false;
    }
    for (size_t at = 0, run = 0, digits = 0; at < word.len; at++) {
        run = is_alphanumeric(word.ptr[at]) ? run + 1 : 0;
        digits = run > 0 ? digits + is_digit(word.ptr[at]) : 0;
        if (run >= SHORTEST_KEY && digits > 0 && digits < run) return true;
    }
    return false;
}

uint32_t quote_fingerprint(struct slice secret)
{
    uint32_t hash = 0x811c9dc5;
    for (size_t i = 0; i < secret.len; i++) hash = (hash ^ (uint8_t)secret.ptr[i]) * 0x01000193;
    return hash;
}

/* The length of the longest secret that `text` begins with, or 0. */
static size_t secret_at(struct slice text, yyjson_val *secrets)
{
    uint64_t longest = 0;
    JSON_EACH (secret, secrets) {
        uint64_t length = 0;
        uint64_t fingerprint = 0;
        json_to_number(yyjson_arr_get(secret, 0), &length);
        json_to_number(yyjson_arr_get(secret, 1), &fingerprint);
        if (length >= SHORTEST_SECRET && length > longest && length <= text.len &&
            quote_fingerprint((struct slice){text.ptr, as_size(length)}) == fingerprint) {
            longest = length;
        }
    }
    return as_size(longest);
}

struct slice quote_without_secrets(struct arena *arena, struct slice text, yyjson_val *secrets)
{
    struct buffer out = buffer_in(arena);
    while (text.len > 0 && out.len < SEARCHED_BYTES) {
        size_t length = secret_at(text, secrets);
        struct slice byte = {text.ptr, 1};
        PUT(&out, length > 0 ? slice_of("[redacted]") : byte);
        text = slice_from(text, MAX_OF(length, 1));
    }
    return buffer_slice(&out);
}

void quote_put(struct buffer *out, const char *separator, struct slice text, bool about_key)
{
    for (bool after_bearer = false; text.len > 0;) {
        struct slice word = {text.ptr, 0};
        while (word.len < text.len && (uint8_t)text.ptr[word.len] > ' ') word.len++;
        text = slice_from(text, word.len + 1);
        if (word.len == 0) continue;
        bool is_long = word.len >= SHORTEST_KEY && !slice_contains(word, "://");
        bool hidden =
            looks_like_key(word) || (is_long && (about_key || after_bearer || looks_random(word)));
        PUT(out, separator, hidden ? slice_of("[hidden]") : word);
        after_bearer = slice_contains(word, "Bearer");
        separator = " ";
    }
}
