#include "model/context/file.h"

#include "base/text.h"

/* Windows gives a CSV file the type of Excel's, and browsers know no type for many a text file. */
#define TEXT_TYPE_ENDINGS                                                                    \
    "json jsonl xml yaml toml csv sql script markdown x-sh tex graphql rfc822 vnd.ms-excel " \
    "octet-stream"

enum { HEADER_BASE64 = 1368, GUESSED_PAGE_BASE64 = 64 << 10, TYPE_BYTES = 200 };

static unsigned digit_value(char c)
{
    if (c >= 'a') return (unsigned)c - 'a' + 26;
    if (c >= 'A') return (unsigned)c - 'A';
    return c == '+' ? 62 : c == '/' ? 63 : (unsigned)c - '0' + 52;
}

struct slice file_decode_base64(struct buffer *out, struct slice base64)
{
    out->len = 0;
    char *to = buffer_reserve(out, base64.len / 4 * 3 + 1);
    unsigned bits = 0;
    for (size_t i = 0; i < base64.len && base64.ptr[i] != '='; i++) {
        bits = bits << 6 | digit_value(base64.ptr[i]);
        if (i % 4 != 0) to[out->len++] = (char)(bits >> (6 - i % 4 * 2));
    }
    return buffer_slice(out);
}

/* Counts the objects of type Page. Where they are compressed, the size must do. */
static uint64_t guess_pages(struct buffer *room, struct slice base64)
{
    enum { STEP = 64 << 10, OVERLAP = 16 };
    uint64_t pages = 0;
    for (size_t start = 0; start < base64.len; start += STEP) {
        struct slice rest = slice_from(base64, start);
        struct slice bytes =
            file_decode_base64(room, (struct slice){rest.ptr, MIN_OF(rest.len, STEP + OVERLAP)});
        for (size_t at = 0; (at = slice_find(bytes, at, '/')) < MIN_OF(bytes.len, STEP / 4 * 3);) {
            rest = slice_from(bytes, ++at);
            pages += slice_starts_with(rest, "Page") && (rest.len == 4 || rest.ptr[4] < 'A');
        }
    }
    return pages > 0 ? pages : base64.len / GUESSED_PAGE_BASE64 + 1;
}

static void put_character(struct buffer *out, uint32_t code)
{
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    char *to = buffer_reserve(out, more + 1);
    out->len += more + 1;
    for (unsigned i = more; i > 0; i--, code >>= 6) to[i] = (char)(0x80 | (code & 0x3F));
    to[0] = (char)(more > 0 ? 0xFF80U >> more | code : code);
}

/* A lone surrogate comes out as invalid UTF-8, and half a unit as a NUL. */
static void put_utf16(struct buffer *out, struct slice bytes, bool is_big)
{
    uint32_t high = 0;
    for (size_t i = 0; i + 1 < bytes.len; i += 2) {
        uint32_t unit = (uint8_t)bytes.ptr[i + !is_big] << 8 | (uint8_t)bytes.ptr[i + is_big];
        if (high != 0 && is_low_surrogate(unit)) {
            unit = 0x10000 + ((high & 0x3FF) << 10 | (unit & 0x3FF));
        } else if (high != 0) {
            break;
        }
        high = is_high_surrogate(unit) ? unit : 0;
        if (high == 0) put_character(out, unit);
    }
    if (high != 0 || bytes.len % 2 != 0) put_character(out, 0);
}

/* As on the web, Latin-1 is read as Windows-1252. */
static void put_windows_1252(struct buffer *out, struct slice bytes)
{
    static const uint16_t from_0x80[] = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
    for (size_t i = 0; i < bytes.len; i++) {
        uint8_t byte = (uint8_t)bytes.ptr[i];
        put_character(out, byte >> 5 == 4 ? from_0x80[byte & 31] : byte);
    }
}

/* Without its byte order mark, which outweighs the charset. It may not be valid. */
static struct slice as_utf8(struct arena *arena, struct slice bytes, struct slice parameters)
{
    struct buffer out = buffer_in(arena);
    bool is_big = slice_starts_with(bytes, "\xFE\xFF");
    if (is_big || slice_starts_with(bytes, "\xFF\xFE")) {
        put_utf16(&out, slice_from(bytes, 2), is_big);
    } else if (slice_starts_with(bytes, "\xEF\xBB\xBF")) {
        return slice_from(bytes, 3);
    } else if (slice_contains(parameters, "utf-16")) {
        put_utf16(&out, bytes, slice_contains(parameters, "utf-16be"));
    } else if (slice_contains(parameters, "1252;") || slice_contains(parameters, "8859-1;") ||
               slice_contains(parameters, "latin1;")) {
        put_windows_1252(&out, bytes);
    } else {
        return bytes;
    }
    return buffer_slice(&out);
}

static bool is_text_type(struct slice type)
{
    for (struct slice rest = slice_of(TEXT_TYPE_ENDINGS); rest.len > 0;) {
        struct slice ending = slice_split(&rest, ' ');
        if (slice_equals(slice_from(type, type.len - ending.len), ending)) return true;
    }
    return type.len == 0 || slice_starts_with(type, "text/");
}

/* Text has no control character below the backspace. */
static bool is_text(struct arena *arena, struct slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        if ((uint8_t)text.ptr[i] < '\b') return false;
    }
    return text_repaired(arena, text).ptr == text.ptr;
}

/* In lower case, without spaces and quotes, and with a final semicolon. */
static struct slice plain_type(struct arena *arena, struct slice declared)
{
    struct buffer out = buffer_in(arena);
    for (size_t i = 0; i < MIN_OF(declared.len, TYPE_BYTES); i++) {
        char c = declared.ptr[i];
        if (c >= 'A' && c <= 'Z') c |= 0x20;
        if (c != ' ' && c != '"') buffer_put_bytes(&out, &c, 1);
    }
    PUT(&out, ";");
    return buffer_slice(&out);
}

/* `room` is for the decoded bytes. */
static const char *read_into(struct arena *arena, struct buffer *room, struct file file,
                             struct part *out)
{
    struct slice parameters = plain_type(arena, file.type);
    struct slice type = slice_split(&parameters, ';');
    struct slice name = text_head(file.name, FILE_NAME_BYTES);
    struct slice head = file_decode_base64(
        room, (struct slice){file.base64.ptr, MIN_OF(file.base64.len, HEADER_BASE64)});
    /* Readers look for the header in the first kilobyte. */
    bool says_pdf = slice_is(type, PDF_TYPE);
    if (says_pdf ? slice_contains(head, "%PDF-") : slice_starts_with(head, "%PDF-")) {
        *out = (struct part){file.base64, slice_of(PDF_TYPE),
                             JOIN(arena, escaped(name.len > 0 ? name : slice_of("document.pdf"))),
                             guess_pages(room, file.base64)};
        return NULL;
    }
    if (says_pdf) return "its `data` is not a PDF";
    if (!is_text_type(type)) return "its `mimeType` is neither " PDF_TYPE " nor a type of text";

    struct slice text = as_utf8(arena, file_decode_base64(room, file.base64), parameters);
    if (!is_text(arena, text)) {
        return "its `data` is not text in UTF-8, UTF-16 with a byte order mark, or Windows-1252 "
               "with that charset in its `mimeType`";
    }
    struct slice label = JOIN(arena, name.len > 0 ? " name=" : "",
                              name.len > 0 ? JOIN(arena, quoted(name)) : NO_SLICE);
    *out = (struct part){JOIN(arena, "<file", escaped(label), ">\\n", escaped(text), "\\n</file>")};
    return NULL;
}

const char *file_read(struct arena *arena, struct file file, struct part *out)
{
    if (file.base64.len > FILE_BYTES) return "its `data` is over 20 MiB as base64";
    struct buffer room = buffer_on_heap(arena->heap);
    const char *fault = read_into(arena, &room, file, out);
    buffer_free(&room);
    return fault;
}
