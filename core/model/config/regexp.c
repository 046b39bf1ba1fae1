#include "model/config/regexp.h"

#include "base/text.h"

enum { MOST_DEPTH = 32, LAST_CHARACTER = 0x10FFFF };

/* Each piece of the pattern maps the places in the text where it may begin to those where it can
 * end. Places are a sorted array of size_t in a heap buffer. Given none, a piece is only read. */
struct matcher {
    struct heap *heap;
    struct slice rest; /* Of the pattern. */
    struct slice text;
    int64_t fuel;
    unsigned depth;
    bool is_bad;
};

#define EACH_PLACE(place, places)                            \
    for (const size_t *(place) = (const void *)(places).ptr; \
         (places).len > 0 && (const char *)(place) < (places).ptr + (places).len; (place)++)

static struct buffer match_choices(struct matcher *m, struct slice from);

/* Returns whether it is new. */
static bool add_place(struct matcher *m, struct buffer *places, size_t place)
{
    size_t count = places->len / sizeof place;
    size_t *all = (void *)(buffer_reserve(places, sizeof place) - places->len);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (all[middle] == place) return false;
        if (all[middle] < place) low = middle + 1;
        if (all[middle] > place) high = middle;
    }
    m->fuel -= (int64_t)(1 + (count - low) / 64);
    if (m->fuel < 0) return false;
    memmove(all + low + 1, all + low, (count - low) * sizeof place);
    all[low] = place;
    places->len += sizeof place;
    return true;
}

static bool take(struct matcher *m, const char *word)
{
    bool is_next = slice_starts_with(m->rest, word);
    if (is_next) m->rest = slice_from(m->rest, strlen(word));
    return is_next;
}

/* `*text` is not empty. */
static uint32_t take_character(struct slice *text)
{
    size_t len = MAX_OF(text_character_length(*text), 1);
    uint32_t code = (uint8_t)text->ptr[0] & (len > 1 ? 0x7FU >> len : 0xFFU);
    for (size_t i = 1; i < len; i++) code = code << 6 | (text->ptr[i] & 0x3F);
    *text = slice_from(*text, len);
    return code;
}

static uint32_t take_number(struct matcher *m, unsigned base, size_t most_digits)
{
    uint32_t number = 0;
    size_t len = 0;
    for (; len < MIN_OF(most_digits, m->rest.len); len++) {
        char c = m->rest.ptr[len];
        unsigned digit = is_digit(c) ? c & 15U : c < 'A' ? base : (c | 0x20U) - 'a' + 10;
        if (digit >= base) break;
        number = number * base + digit;
    }
    m->is_bad |= len == 0;
    m->rest = slice_from(m->rest, len);
    return number;
}

static bool is_in_class(uint32_t c, uint32_t letter)
{
    if (letter == 's') {
        return c - '\t' < 5 || c == ' ' || c == 0xA0 || c == 0x1680 || c - 0x2000 < 11 ||
               c - 0x2028 < 2 || c == 0x202F || c == 0x205F || c == 0x3000 || c == 0xFEFF;
    }
    return c - '0' < 10 || (letter == 'w' && (c == '_' || (c | 0x20) - 'a' < 26));
}

static uint32_t take_unicode(struct matcher *m)
{
    bool has_braces = take(m, "{");
    uint32_t code = take_number(m, 16, has_braces ? 6 : 4);
    m->is_bad |= has_braces && !take(m, "}");
    uint32_t low = text_escaped_unit(m->rest, 0);
    if (!is_high_surrogate(code) || !is_low_surrogate(low)) return code;
    m->rest = slice_from(m->rest, ESCAPE_BYTES);
    return 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
}

static bool starts_with_class(struct slice pattern)
{
    int letter = pattern.len > 1 && pattern.ptr[0] == '\\' ? pattern.ptr[1] | 0x20 : 0;
    return letter == 'd' || letter == 'w' || letter == 's';
}

/* A character or an escape. A class such as `\d` gives `c` if it has that, and else no character.
 */
static uint32_t take_member(struct matcher *m, uint32_t c)
{
    bool is_class = starts_with_class(m->rest);
    bool is_escape = take(m, "\\");
    m->is_bad |= m->rest.len == 0;
    if (m->is_bad) return 0;
    uint32_t code = take_character(&m->rest);
    uint32_t letter = code | 0x20;
    if (!is_escape || code == '_' || !is_in_class(code, 'w')) return code;
    if (is_class) return is_in_class(c, letter) == (code == letter) ? c : LAST_CHARACTER + 1;
    if (code == 'u') return take_unicode(m);
    if (code == 'x') return take_number(m, 16, 2);
    size_t control = slice_find(slice_of("btnvfr"), 0, (char)code);
    m->is_bad |= control == 6 && code != '0';
    return code == '0' ? 0 : '\b' + (uint32_t)control;
}

/* Reads a piece that stands for one character, and returns whether `c` is one. */
static bool take_set(struct matcher *m, uint32_t c)
{
    if (take(m, ".")) return c != '\n' && c != '\r' && c - 0x2028 >= 2;
    if (!take(m, "[")) return take_member(m, c) == c;
    bool is_negated = take(m, "^");
    bool has = false;
    while (!m->is_bad && !take(m, "]")) {
        bool is_class = starts_with_class(m->rest);
        uint32_t low = take_member(m, c);
        /* Beside a class, a dash stands for itself. */
        bool is_range = !is_class && !slice_starts_with(m->rest, "-]") &&
                        !starts_with_class(slice_from(m->rest, 1)) && take(m, "-");
        uint32_t high = is_range ? take_member(m, c) : low;
        has |= c >= low && c <= high;
        m->fuel--;
    }
    return has != is_negated;
}

static bool is_word_at(const struct matcher *m, size_t place)
{
    return place < m->text.len && is_in_class((uint8_t)m->text.ptr[place], 'w');
}

static struct buffer all_places(struct matcher *m)
{
    struct buffer places = buffer_on_heap(m->heap);
    for (size_t at = 0; at <= m->text.len && m->fuel >= 0; at++) {
        if (at == m->text.len || (m->text.ptr[at] & 0xC0) != 0x80) add_place(m, &places, at);
    }
    return places;
}

static struct buffer match_group(struct matcher *m, struct slice from)
{
    struct buffer to = match_choices(m, from);
    m->is_bad |= !take(m, ")");
    return to;
}

static bool looks_around(struct matcher *m, size_t place, bool is_behind)
{
    struct buffer from = is_behind ? all_places(m) : buffer_on_heap(m->heap);
    add_place(m, &from, place);
    struct buffer to = match_group(m, buffer_slice(&from));
    bool is_found = is_behind ? !add_place(m, &to, place) : to.len > 0;
    buffer_free(&from);
    buffer_free(&to);
    return is_found;
}

/* Reads a piece that is no plain group. Returns where it ends if it begins at `place`, or
 * SIZE_MAX. */
static size_t match_at(struct matcher *m, size_t place)
{
    bool holds;
    bool is_behind = take(m, "(?<");
    if (is_behind || take(m, "(?")) {
        bool is_wanted = take(m, "=");
        m->is_bad |= !is_wanted && !take(m, "!");
        holds = looks_around(m, place, is_behind) == is_wanted;
    } else if (take(m, "^")) {
        holds = place == 0;
    } else if (take(m, "$")) {
        holds = place == m->text.len;
    } else if (take(m, "\\b")) {
        holds = is_word_at(m, place - 1) != is_word_at(m, place);
    } else if (take(m, "\\B")) {
        holds = is_word_at(m, place - 1) == is_word_at(m, place);
    } else {
        struct slice rest = slice_from(m->text, place);
        holds = rest.len > 0;
        holds &= take_set(m, holds ? take_character(&rest) : 0);
        place = m->text.len - rest.len;
    }
    return holds ? place : SIZE_MAX;
}

static struct buffer match_piece(struct matcher *m, struct slice from)
{
    struct slice start = m->rest;
    bool is_named = take(m, "(?<") && !take(m, "=") && !take(m, "!");
    if (is_named) slice_split(&m->rest, '>');
    if (!is_named) m->rest = start;
    if (is_named || take(m, "(?:") || (!slice_starts_with(start, "(?") && take(m, "(")))
        return match_group(m, from);

    struct buffer to = buffer_on_heap(m->heap);
    if (from.len == 0) match_at(m, m->text.len);
    EACH_PLACE(place, from)
    {
        m->rest = start;
        size_t end = match_at(m, *place);
        if (end != SIZE_MAX) add_place(m, &to, end);
        if (--m->fuel < 0) break;
    }
    return to;
}

struct times {
    uint32_t least, most;
};

static struct times take_times(struct matcher *m)
{
    struct times times = {1, 1};
    if (take(m, "*")) {
        times = (struct times){0, UINT32_MAX};
    } else if (take(m, "+")) {
        times.most = UINT32_MAX;
    } else if (take(m, "?")) {
        times.least = 0;
    } else if (m->rest.len > 1 && is_digit(m->rest.ptr[1]) && take(m, "{")) {
        times.least = times.most = take_number(m, 10, 9);
        if (take(m, ","))
            times.most = slice_starts_with(m->rest, "}") ? UINT32_MAX : take_number(m, 10, 9);
        m->is_bad |= !take(m, "}") || times.least > times.most;
    }
    take(m, "?"); /* Whether it is greedy does not decide whether it matches. */
    return times;
}

/* A piece and how often it repeats. It takes `from` over. */
static struct buffer match_term(struct matcher *m, struct buffer from)
{
    struct slice start = m->rest;
    m->is_bad |= take(m, "*") || take(m, "+") || take(m, "?");
    struct buffer once = match_piece(m, buffer_slice(&from));
    struct times times = take_times(m);
    struct slice end = m->rest;
    struct buffer to = buffer_on_heap(m->heap);
    if (times.least == 0) {
        EACH_PLACE(place, from) add_place(m, &to, *place);
    }
    for (uint32_t count = 1; count <= times.most && once.len > 0 && !m->is_bad; count++) {
        from.len = 0;
        EACH_PLACE(place, once)
        {
            if (count < times.least || add_place(m, &to, *place)) add_place(m, &from, *place);
        }
        if (count == times.most) break;
        buffer_free(&once);
        m->rest = start;
        once = match_piece(m, buffer_slice(&from));
    }
    buffer_free(&once);
    buffer_free(&from);
    m->rest = end;
    return to;
}

static struct buffer match_choices(struct matcher *m, struct slice from)
{
    struct buffer to = buffer_on_heap(m->heap);
    m->is_bad |= ++m->depth > MOST_DEPTH;
    do {
        struct buffer places = buffer_on_heap(m->heap);
        PUT(&places, from);
        while (!m->is_bad && m->rest.len > 0 && m->rest.ptr[0] != '|' && m->rest.ptr[0] != ')') {
            places = match_term(m, places);
            m->is_bad |= --m->fuel < 0;
        }
        EACH_PLACE(place, places) add_place(m, &to, *place);
        buffer_free(&places);
    } while (!m->is_bad && take(m, "|"));
    m->depth--;
    return to;
}

static bool search(struct matcher *m)
{
    struct buffer from = all_places(m);
    struct buffer to = match_choices(m, buffer_slice(&from));
    bool is_found = to.len > 0;
    buffer_free(&from);
    buffer_free(&to);
    m->is_bad |= m->rest.len > 0;
    return is_found && !m->is_bad;
}

bool regexp_is_supported(struct heap *heap, struct slice pattern)
{
    struct matcher m = {heap, pattern, .fuel = 1 << 20};
    search(&m);
    return !m.is_bad;
}

bool regexp_matches(struct heap *heap, struct slice pattern, struct slice text, int64_t *fuel)
{
    struct matcher m = {heap, pattern, text, *fuel};
    bool is_found = search(&m);
    *fuel = m.is_bad ? -1 : m.fuel;
    return is_found;
}
