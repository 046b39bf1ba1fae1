/* Most scripts define no function except callbacks, and js/script/body.ts leaves those as they are.
 * That rule costs more than such a script does, so this finds them by their text. In
 * any doubt, such as the word "class" in a string, a script is not plain. */
#include "../globals/text.h"
#include "cell.h"

static bool is_name_part(char byte)
{
    return is_ascii_letter(byte) || is_ascii_digit(byte) || byte == '_' || byte == '$';
}

static bool drop_suffix(struct span *text, const char *suffix)
{
    size_t length = strlen(suffix);
    if (text->len < length || memcmp(text->ptr + text->len - length, suffix, length) != 0)
        return false;
    text->len -= length;
    return true;
}

/* Drops the name characters at its end, and any of `others`. Gives whether there were any. */
static bool drop_names(struct span *text, const char *others)
{
    size_t length = text->len;
    while (text->len > 0 && (is_name_part(text->ptr[text->len - 1]) ||
                             byte_is_among(text->ptr[text->len - 1], others))) {
        text->len--;
    }
    return text->len < length;
}

/* Whether what follows `before` is an argument of a call, or an item of a list. */
static bool opens_argument(struct span before)
{
    drop_suffix(&before, " ");
    if (drop_suffix(&before, ",")) return true;
    return drop_suffix(&before, "(") && !drop_suffix(&before, "await") && drop_names(&before, "");
}

/* `before` ends at an arrow. What this passes over can begin or end no comment or string. */
static bool is_callback(struct span before)
{
    drop_suffix(&before, " ");
    bool has_list = drop_suffix(&before, ")");
    drop_names(&before, has_list ? " ,:.[]{}" : "");
    if (has_list && !drop_suffix(&before, "(")) return false;
    drop_suffix(&before, " ");
    drop_suffix(&before, "async");
    return opens_argument(before);
}

bool script_is_plain(struct span code)
{
    for (size_t end = 1; end <= code.len; end++) {
        if (!byte_is_among(code.ptr[end - 1], "ns`~(>c")) continue;
        struct span text = {code.ptr, end};
        if (drop_suffix(&text, "=>")) {
            if (!is_callback(text)) return false;
        } else if (drop_suffix(&text, "async")) {
            if (!opens_argument(text)) return false;
        } else if (drop_suffix(&text, "function") || drop_suffix(&text, "class") ||
                   drop_suffix(&text, "```") || drop_suffix(&text, "~~~") ||
                   drop_suffix(&text, ">(")) {
            return false;
        }
    }
    return true;
}
