#include "provider/quote.h"

enum { SHORTEST_KEY = 20 };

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

void quote_put(struct buffer *out, const char *separator, struct slice text, bool about_key)
{
    for (bool after_bearer = false; text.len > 0;) {
        struct slice word = {text.ptr, 0};
        while (word.len < text.len && (uint8_t)text.ptr[word.len] > ' ') word.len++;
        text = slice_from(text, word.len + 1);
        if (word.len == 0) continue;
        bool is_long = word.len >= SHORTEST_KEY && !slice_contains(word, "://");
        bool hidden = looks_like_key(word) || (is_long && (about_key || after_bearer));
        PUT(out, separator, hidden ? slice_of("[hidden]") : word);
        after_bearer = slice_contains(word, "Bearer");
        separator = " ";
    }
}
