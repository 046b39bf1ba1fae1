#include "model/provider/stream/delta_template.h"

#include "base/text.h"

/* Members that change from one delta to the next, and that no decoder reads. */
static bool is_noise(struct slice key)
{
    return slice_is(key, "sequence_number") || slice_is(key, "obfuscation") ||
           slice_is(key, "item_id") || slice_is(key, "created") || slice_is(key, "p");
}

static size_t skip_spaces(struct slice event, size_t at)
{
    while (at < event.len && (uint8_t)event.ptr[at] <= ' ') at++;
    return at;
}

/* Where the closing quote of a valid string stands. */
static size_t string_end(struct slice event, size_t at)
{
    while (event.ptr[at] != '"') at += event.ptr[at] == '\\' ? 2 : 1;
    return at;
}

static size_t digits_end(struct slice event, size_t at)
{
    while (at < event.len && is_digit(event.ptr[at])) at++;
    return at;
}

/* With an escape outside the holes, a key could be spelled in two ways. */
static bool add_fixed(struct delta_template *template, struct slice event, size_t start, size_t end)
{
    size_t len = end - start;
    if (len > sizeof template->fixed - template->fixed_len) return false;
    memcpy(template->fixed + template->fixed_len, event.ptr + start, len);
    template->fixed_len += len;
    return memchr(event.ptr + start, '\\', len) == NULL;
}

bool delta_template_make(struct delta_template *template, struct slice event, const char *key)
{
    template->fixed_len = template->hole_count = 0;
    size_t copied = 0;
    size_t texts = 0;
    size_t end =
        0; /* Of the outermost object. Claude pads events with spaces ahead of its brace. */
    for (size_t at = 0; at < event.len; at++) {
        if (event.ptr[at] == '}') end = at;
        if (event.ptr[at] != '"') continue;
        struct slice name = {event.ptr + at + 1, string_end(event, at + 1) - at - 1};
        at += name.len + 1;
        size_t colon = skip_spaces(event, at + 1);
        bool is_text = slice_is(name, key);
        if (event.ptr[colon] != ':' || (!is_text && !is_noise(name))) continue;

        size_t start = skip_spaces(event, colon + 1);
        bool is_string = event.ptr[start] == '"';
        if (!is_string && (is_text || !is_digit(event.ptr[start]))) continue;
        start += is_string;
        if (template->hole_count == COUNT_OF(template->holes) ||
            !add_fixed(template, event, copied, start)) {
            return false;
        }
        template->holes[template->hole_count++] = (struct hole){
            (uint16_t)template->fixed_len,
            is_text     ? HOLE_TEXT
            : is_string ? HOLE_STRING
                        : HOLE_NUMBER,
        };
        texts += is_text;
        copied = is_string ? string_end(event, start) : digits_end(event, start);
        at = is_string ? copied : copied - 1;
    }
    while (end > copied && event.ptr[end - 1] == ' ') end--;
    return texts == 1 && add_fixed(template, event, copied, end);
}

/* Where the run of valid characters and one-letter escapes from `at` ends. */
static size_t plain_string_end(struct slice event, size_t at)
{
    while (at < event.len) {
        uint8_t byte = (uint8_t)event.ptr[at];
        size_t len = byte >= ' ' && byte != '"';
        if (byte >= 0x80) {
            len = text_character_length(slice_from(event, at));
        } else if (byte == '\\') {
            len = at + 1 < event.len && memchr("n\"\\trbf", event.ptr[at + 1], 7) != NULL ? 2 : 0;
        }
        if (len == 0) break;
        at += len;
    }
    return at;
}

struct slice delta_template_fit(const struct delta_template *template, struct slice event)
{
    struct slice text = NO_SLICE;
    size_t at = 0;
    size_t matched = 0;
    for (size_t i = 0;; i++) {
        const struct hole *hole = &template->holes[i];
        size_t len = (i < template->hole_count ? hole->at : template->fixed_len) - matched;
        if (len > event.len - at || memcmp(event.ptr + at, template->fixed + matched, len) != 0) {
            return NO_SLICE;
        }
        matched += len;
        at += len;
        if (i == template->hole_count) break;

        size_t start = at;
        at = hole->kind == HOLE_NUMBER ? digits_end(event, at) : plain_string_end(event, at);
        if (hole->kind == HOLE_TEXT) text = (struct slice){event.ptr + start, at - start};
        if (hole->kind == HOLE_NUMBER &&
            (at == start || (event.ptr[start] == '0' && at > start + 1))) {
            return NO_SLICE;
        }
    }
    while (at < event.len && event.ptr[at] == ' ') at++;
    if (at == event.len || event.ptr[at++] != '}') return NO_SLICE;
    while (at < event.len && event.ptr[at] == ' ') at++;
    return at == event.len ? text : NO_SLICE;
}
