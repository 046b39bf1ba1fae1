#include "base/json_scan.h"

#include "base/text.h"

static bool take(struct slice *rest, char byte)
{
    if (rest->len == 0 || rest->ptr[0] != byte) return false;
    *rest = (struct slice){rest->ptr + 1, rest->len - 1};
    return true;
}

static bool take_digits(struct slice *rest)
{
    size_t len = 0;
    while (len < rest->len && is_digit(rest->ptr[len])) len++;
    *rest = slice_from(*rest, len);
    return len > 0;
}

static bool take_number(struct slice *rest)
{
    take(rest, '-');
    if (!take(rest, '0') && !take_digits(rest)) return false;
    if (take(rest, '.') && !take_digits(rest)) return false;
    if (!take(rest, 'e') && !take(rest, 'E')) return true;
    if (!take(rest, '+')) take(rest, '-');
    return take_digits(rest);
}

/* The length of the escape at `at`, or 0. Surrogates are left to the parser. */
static size_t escape_length(struct slice text, size_t at)
{
    char letter = at + 1 < text.len ? text.ptr[at + 1] : '\0';
    if (letter != '\0' && strchr("\"\\/bfnrt", letter) != NULL) return 2;
    uint32_t unit = text_escaped_unit(text, at);
    bool is_character = (unit != 0 && !is_high_surrogate(unit) && !is_low_surrogate(unit)) ||
                        slice_starts_with(slice_from(text, at), "\\u0000");
    return is_character ? ESCAPE_BYTES : 0;
}

static bool take_string(struct slice *rest)
{
    if (!take(rest, '"')) return false;
    size_t at = 0;
    for (size_t len = 1; len > 0 && at < rest->len && rest->ptr[at] != '"'; at += len) {
        uint8_t byte = (uint8_t)rest->ptr[at];
        len = byte == '\\'   ? escape_length(*rest, at)
              : byte >= 0x80 ? text_character_length(slice_from(*rest, at))
                             : byte >= ' ';
    }
    *rest = slice_from(*rest, at);
    return take(rest, '"');
}

static bool take_scalar(struct slice *rest)
{
    char first = rest->len > 0 ? rest->ptr[0] : '\0';
    if (first == '"') return take_string(rest);
    if (first != 't' && first != 'f' && first != 'n') return take_number(rest);
    const char *word = first == 't' ? "true" : first == 'f' ? "false" : "null";
    bool is_word = slice_starts_with(*rest, word);
    *rest = slice_from(*rest, strlen(word));
    return is_word;
}

size_t json_scan(struct slice text)
{
    uint64_t objects =
        0; /* A bit for each open level, innermost lowest: whether it is an object. */
    size_t depth = 0;
    size_t deepest = 0;
    for (;;) {
        if ((objects & 1) && !(take_string(&text) && take(&text, ':'))) return 0;
        bool is_object = take(&text, '{');
        if (is_object || take(&text, '[')) {
            if (depth == JSON_SCAN_DEPTH) return 0;
            deepest = MAX_OF(deepest, depth + 1);
            if (!take(&text, is_object ? '}' : ']')) {
                objects = objects << 1 | is_object;
                depth++;
                continue;
            }
        } else if (!take_scalar(&text)) {
            return 0;
        }
        for (; depth > 0 && take(&text, (objects & 1) ? '}' : ']'); depth--) objects >>= 1;
        if (depth == 0) return text.len == 0 ? deepest : 0;
        if (!take(&text, ',')) return 0;
    }
}
