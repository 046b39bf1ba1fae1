#include "cli/screen/legible.h"

#include <time.h>
#include <wchar.h>

#include "base/text.h"

enum { TAB_WIDTH = 8 };

/* Takes the first character off valid UTF-8. */
static struct slice take_character(struct slice *rest, uint32_t *code)
{
    uint8_t lead = rest->ptr[0];
    size_t length = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    struct slice character = {rest->ptr, MIN_OF(length, rest->len)};
    *code = length == 1 ? lead : lead & (0x7F >> length);
    for (size_t i = 1; i < character.len; i++) *code = *code << 6 | (character.ptr[i] & 0x3F);
    *rest = slice_from(*rest, length);
    return character;
}

static bool is_deceptive(uint32_t code)
{
    /* Joiners and the first variation selectors are left out: ordinary text needs them. */
    static const uint32_t ranges[][2] = {{0xAD, 0xAD},     {0x61C, 0x61C},    {0x200B, 0x200B},
                                         {0x200E, 0x200F}, {0x2028, 0x202E},  {0x2060, 0x206F},
                                         {0xFEFF, 0xFEFF}, {0xE0000, 0xE01EF}};
    for (size_t i = 0; i < COUNT_OF(ranges) && code >= ranges[i][0]; i++) {
        if (code <= ranges[i][1]) return true;
    }
    return false;
}

static void put_safely(struct buffer *out, struct slice text, bool exact)
{
    struct buffer valid = buffer_on_heap(out->heap);
    text_put_valid(&valid, text);
    for (struct slice rest = buffer_slice(&valid); rest.len > 0;) {
        uint32_t code = 0;
        struct slice character = take_character(&rest, &code);
        bool ends_line = code == '\r' && !exact && (rest.len == 0 || rest.ptr[0] == '\n');
        if (code == '\n' || code == '\t' || (ends_line && rest.len > 0)) {
            PUT(out, character);
        } else if (code < ' ' || code == 0x7F) {
            char picture[] = {'\xE2', '\x90', (char)(code < ' ' ? 0x80 + code : 0xA1), '\0'};
            if (!ends_line) PUT(out, picture);
        } else if ((code >= 0x80 && code < 0xA0) || (exact && is_deceptive(code))) {
            PUT(out, "\uFFFD");
        } else {
            PUT(out, character);
        }
    }
    buffer_free(&valid);
}

void put_text(struct buffer *out, struct slice text)
{
    put_safely(out, text, false);
}

void put_exact(struct buffer *out, struct slice text)
{
    put_safely(out, text, true);
}

static size_t width_of(uint32_t code)
{
    int width = wcwidth((wchar_t)code);
    return width < 0 ? 1 : (size_t)width;
}

void put_brief(struct buffer *out, struct slice text, size_t columns)
{
    struct buffer safe = buffer_on_heap(out->heap);
    struct slice head = text_head(text, 8 * columns);
    put_exact(&safe, head);
    if (head.len < text.len) PUT(&safe, "…"); /* Spaces can use up the bytes before the columns. */
    struct slice rest = buffer_slice(&safe);
    bool after_space = true;
    for (size_t used = 0; rest.len > 0;) {
        uint32_t code = 0;
        struct slice character = take_character(&rest, &code);
        bool is_space = code == ' ' || code == '\n' || code == '\t' || code == 0x240D;
        if (is_space && (after_space || rest.len == 0)) continue;
        after_space = is_space;
        used += is_space ? 1 : width_of(code);
        if (used + (rest.len > 0) > columns) {
            PUT(out, "…");
            break;
        }
        PUT(out, is_space ? slice_of(" ") : character);
    }
    buffer_free(&safe);
}

struct slice take_columns(struct slice *line, size_t columns)
{
    struct slice taken = {line->ptr, 0};
    size_t used = 0;
    for (struct slice rest = *line; rest.len > 0; *line = rest) {
        uint32_t code = 0;
        size_t length = take_character(&rest, &code).len;
        used += width_of(code);
        if (used > columns && taken.len > 0) break;
        taken.len += length;
    }
    return taken;
}

void put_clipped(struct buffer *out, struct slice line, size_t columns)
{
    struct buffer safe = buffer_on_heap(out->heap);
    struct slice head = text_head(line, 8 * MIN_OF(columns, line.len));
    for (struct slice rest = head; rest.len > 0;) {
        bool has_tab = slice_find(rest, 0, '\t') < rest.len;
        put_exact(&safe, slice_split(&rest, '\t'));
        if (has_tab) PUT(&safe, "    ");
    }
    struct slice rest = buffer_slice(&safe);
    bool fits = head.len == line.len && columns_of(rest) <= columns;
    PUT(out, fits ? rest : take_columns(&rest, columns - 1), fits ? "" : "…");
    buffer_free(&safe);
}

void put_json_safely(struct buffer *out, struct slice json)
{
    static const char digits[] = "0123456789abcdef";
    for (const char *lead; json.len > 1 && (lead = memchr(json.ptr, 0xC2, json.len - 1)) != NULL;) {
        uint8_t code = lead[1];
        size_t length = (size_t)(lead - json.ptr);
        char escape[] = {'\\', 'u', '0', '0', digits[code >> 4], digits[code & 15], '\0'};
        buffer_put_bytes(out, json.ptr, code < 0xA0 ? length : length + 2);
        if (code < 0xA0) PUT(out, escape);
        json = slice_from(json, length + 2);
    }
    PUT(out, json);
}

void put_shell_word(struct buffer *out, struct slice word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    bool needs_quotes = false;
    for (size_t i = 0; i < word.len; i++)
        needs_quotes |= memchr(plain, word.ptr[i], sizeof plain - 1) == NULL;
    if (needs_quotes) PUT(out, "'");
    while (slice_contains(word, "'")) {
        put_exact(out, slice_split(&word, '\''));
        PUT(out, "'\\''");
    }
    put_exact(out, word);
    if (needs_quotes) PUT(out, "'");
}

size_t column_after(struct slice text, size_t column, size_t width)
{
    while (text.len > 0) {
        uint32_t code = 0;
        take_character(&text, &code);
        size_t cells = code == '\t' ? TAB_WIDTH - column % TAB_WIDTH : width_of(code);
        column = code == '\n' ? 0 : column + cells > width ? cells : column + cells;
    }
    return column;
}

size_t columns_of(struct slice text)
{
    return column_after(text, 0, SIZE_MAX);
}

static void put_tenths(struct buffer *out, uint64_t tenths, const char *unit)
{
    if (tenths < 100) PUT(out, tenths / 10, ".", tenths % 10, unit);
    if (tenths >= 100) PUT(out, tenths / 10, unit);
}

void put_duration(struct buffer *out, uint64_t milliseconds)
{
    uint64_t seconds = milliseconds / 1000;
    if (seconds == 0) {
        PUT(out, milliseconds, "ms");
    } else if (seconds < 60) {
        put_tenths(out, milliseconds / 100, "s");
    } else if (seconds < 3600) {
        PUT(out, seconds / 60, "m ", seconds % 60, "s");
    } else {
        PUT(out, seconds / 3600, "h ", seconds / 60 % 60, "m");
    }
}

void put_count(struct buffer *out, uint64_t count)
{
    if (count < 1000) {
        PUT(out, count);
    } else {
        put_tenths(out, count < 1000000 ? count / 100 : count / 100000,
                   count < 1000000 ? "k" : "M");
    }
}

void put_time(struct buffer *out, uint64_t epoch_ms)
{
    time_t seconds = (time_t)(epoch_ms / 1000);
    struct tm local;
    char text[64];
    if (localtime_r(&seconds, &local) == NULL) return;
    buffer_put_bytes(out, text, strftime(text, sizeof text, "%F %T", &local));
}
