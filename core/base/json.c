#include "base/json.h"

#include "base/shared.h"
#include "base/text.h"
#include "base/word.h"

enum { MOST_EXPONENT = 400 };

/* A subtype that yyjson gives no string. */
enum { SUBTYPE_REPAIRED = 2 << YYJSON_TYPE_BIT };

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void *reallocate(void *arena, void *pointer, size_t old_size, size_t size)
{
    return memcpy(arena_alloc(arena, size), pointer, MIN_OF(old_size, size));
}

static void release(void *arena, void *pointer)
{
    (void)arena;
    (void)pointer;
}

static yyjson_val *read_document(struct arena *arena, struct slice text, yyjson_read_err *error)
{
    yyjson_alc allocator = {allocate, reallocate, release, arena};
    return yyjson_doc_get_root(
        yyjson_read_opts((char *)text.ptr, text.len, YYJSON_READ_NUMBER_AS_RAW, &allocator, error));
}

/* The inside of the next string of a JSON text, from `*at` on. */
static struct slice next_string(struct slice text, size_t *at)
{
    size_t start = slice_find(text, *at, '"') + 1;
    *at = text_find_quote(text, start) + 1;
    return (struct slice){text.ptr + start, *at - 1 - start};
}

/* A repair adds and removes no quote, so both texts have the document's strings, in order. */
static void mark_repairs(yyjson_val *root, struct slice given, struct slice repaired)
{
    size_t in_given = 0;
    size_t in_repaired = 0;
    for (yyjson_val *value = root, *end = json_end(root); value < end; value++) {
        if (yyjson_is_str(value) &&
            !slice_equals(next_string(given, &in_given), next_string(repaired, &in_repaired)))
            value->tag |= SUBTYPE_REPAIRED;
    }
}

bool json_was_repaired(yyjson_val *value)
{
    return yyjson_is_str(value) && (yyjson_get_subtype(value) & SUBTYPE_REPAIRED) != 0;
}

static yyjson_val *parse_copy(struct arena *arena, struct slice text)
{
    yyjson_read_err error;
    yyjson_val *value = read_document(arena, text, &error);
    /* yyjson reports a bad character near the end as a document that ends too soon. */
    bool may_be_text = error.code == YYJSON_READ_ERROR_INVALID_STRING ||
                       error.code == YYJSON_READ_ERROR_UNEXPECTED_END;
    if (value != NULL || !may_be_text) return value;

    struct buffer repaired = buffer_in(arena); /* J1 */
    text_put_valid(&repaired, text);
    text_replace_lone_surrogates(repaired.ptr, repaired.len);
    value = read_document(arena, buffer_slice(&repaired), &error);
    if (value != NULL) mark_repairs(value, text, buffer_slice(&repaired));
    return value;
}

/* What J1 repairs is not the fault. Here it is replaced in a way that moves no byte. */
struct slice json_complaint(struct arena *arena, struct slice text)
{
    char *ascii = arena_alloc(arena, text.len + 1);
    for (size_t i = 0; i < text.len; i++)
        ascii[i] = (uint8_t)text.ptr[i] < 0x80 ? text.ptr[i] : '?';
    text_replace_lone_surrogates(ascii, text.len);
    yyjson_read_err error;
    read_document(arena, (struct slice){ascii, text.len}, &error);
    return JOIN(arena, " is not JSON: ", error.msg, ", at byte ", (uint64_t)error.pos + 1);
}

/* Whether it is printable ASCII with no escape, as base64 is, and so needs no decoding. */
static bool is_plain(struct slice string)
{
    uint64_t marks = 0;
    for (size_t at = 0; at < string.len && marks == 0; at += WORD_BYTES) {
        uint64_t word = word_at(string.ptr + MIN_OF(at, string.len - WORD_BYTES));
        marks = (word & WORD_MARKS) | word_mark_below(word, ' ') | word_mark_equal(word, '\\');
    }
    return marks == 0;
}

/* A string that was left out of the text that yyjson read, and its place among the strings. */
struct gap {
    size_t index;
    struct slice string;
};

/* yyjson copies its input, and sets aside nearly three times as much again for values. So it is
 * given the text without its long strings, and its values are then pointed at those. One that needs
 * decoding is read by itself. Any other stays where it is, if that is a shared block. */
yyjson_val *json_parse(struct arena *arena, struct slice text)
{
    if (text.len < SHARED_BYTES) return text.len > 0 ? parse_copy(arena, text) : NULL;
    struct buffer rest = buffer_on_heap(arena->heap);
    struct buffer gaps = buffer_in(arena);
    size_t copied = 0;
    bool is_json = true;
    for (size_t index = 0, at = 0; (at = slice_find(text, at, '"')) < text.len; index++) {
        size_t start = at + 1;
        size_t end = text_find_quote(text, start);
        struct gap gap = {index, {text.ptr + start, end - start}};
        at = end + 1;
        if (gap.string.len < SHARED_BYTES / 4 || end == text.len) continue;
        if (!is_plain(gap.string) || !shared_hold(arena, text))
            gap.string = json_string(
                parse_copy(arena, (struct slice){text.ptr + start - 1, at - start + 1}));
        is_json &= gap.string.len > 0;
        buffer_put_bytes(&gaps, (const char *)&gap, sizeof gap);
        buffer_put_bytes(&rest, text.ptr + copied, start - copied);
        copied = end;
    }
    if (gaps.len == 0) return parse_copy(arena, text);

    PUT(&rest, slice_from(text, copied));
    yyjson_val *root = is_json ? parse_copy(arena, buffer_slice(&rest)) : NULL;
    buffer_free(&rest);
    const struct gap *gap = (const void *)gaps.ptr;
    size_t index = 0;
    for (yyjson_val *value = root; root != NULL && gaps.len > 0; value++) {
        if (!yyjson_is_str(value) || index++ != gap->index) continue;
        yyjson_set_strn(value, gap->string.ptr, gap->string.len);
        gap++;
        gaps.len -= sizeof *gap;
    }
    return root;
}

/* Growing a large buffer would need room for it twice. */
static void reserve_for(struct buffer *buffer, yyjson_val *value)
{
    enum { PUNCTUATION_BYTES = 3 };
    size_t len = 0;
    for (yyjson_val *end = json_end(value); value < end; value++)
        len += PUNCTUATION_BYTES + yyjson_get_len(value);
    if (len >= SHARED_BYTES) buffer_reserve(buffer, len + len / ESCAPE_SHARE);
}

static void put_scalar(struct buffer *buffer, yyjson_val *value)
{
    if (yyjson_is_str(value)) {
        PUT(buffer, quoted(json_string(value)));
    } else if (yyjson_is_raw(value)) {
        buffer_put_bytes(buffer, yyjson_get_raw(value), yyjson_get_len(value));
    } else {
        PUT(buffer, yyjson_is_true(value) ? "true" : yyjson_is_false(value) ? "false" : "null");
    }
}

/* An array or object being written. */
struct level {
    size_t left; /* Its keys and values still to come. */
    bool is_object;
};

/* yyjson's own writer would add a tenth to the module, mostly for numbers, which J2 leaves as text.
 * A document lies in order in memory, so this is one pass with no recursion. */
void buffer_put_json(struct buffer *buffer, yyjson_val *value)
{
    struct buffer outer = buffer_on_heap(buffer->heap);
    struct level level = {.left = 1};
    if (yyjson_is_ctn(value)) reserve_for(buffer, value);
    for (;; value++) {
        bool is_object = yyjson_is_obj(value);
        size_t members = yyjson_is_ctn(value) ? yyjson_get_len(value) : 0;
        if (members > 0) {
            buffer_put_bytes(&outer, (const char *)&level, sizeof level);
            level = (struct level){is_object ? members * 2 : members, is_object};
            PUT(buffer, is_object ? "{" : "[");
            continue;
        }
        if (yyjson_is_ctn(value)) {
            PUT(buffer, is_object ? "{}" : "[]");
        } else {
            put_scalar(buffer, value);
        }
        while (--level.left == 0 && outer.len > 0) {
            PUT(buffer, level.is_object ? "}" : "]");
            outer.len -= sizeof level;
            memcpy(&level, outer.ptr + outer.len, sizeof level);
        }
        if (level.left == 0) break;
        PUT(buffer, level.is_object && level.left % 2 == 1 ? ":" : ",");
    }
    buffer_free(&outer);
}

yyjson_val *json_get(yyjson_val *object, const char *key)
{
    return yyjson_obj_get(object, key);
}

struct slice json_string(yyjson_val *value)
{
    if (!yyjson_is_str(value)) return NO_SLICE;
    return (struct slice){yyjson_get_str(value), yyjson_get_len(value)};
}

struct slice json_number(yyjson_val *value)
{
    if (!yyjson_is_raw(value)) return NO_SLICE;
    return (struct slice){yyjson_get_raw(value), yyjson_get_len(value)};
}

bool json_to_number(yyjson_val *value, uint64_t *out)
{
    uint64_t number = 0;
    if (!slice_to_number(json_number(value), &number) || number > UINT64_C(1) << 53) return false;
    *out = number;
    return true;
}

/* strtod would add 10 KB to the module. */
double json_to_double(yyjson_val *value)
{
    struct slice text = json_number(value);
    double number = 0;
    int64_t exponent = 0;
    size_t at = slice_starts_with(text, "-");
    for (bool is_fraction = false; at < text.len && (text.ptr[at] | 0x20) != 'e'; at++) {
        is_fraction |= text.ptr[at] == '.';
        if (text.ptr[at] == '.' || (is_fraction && number >= 0x1p53)) continue;
        number = number * 10 + (text.ptr[at] - '0');
        exponent -= is_fraction;
    }
    struct slice power = slice_from(text, at + 1);
    uint64_t size = 0;
    slice_to_number(slice_from(power, power.len > 0 && !is_digit(power.ptr[0])), &size);
    exponent += (int64_t)MIN_OF(size, MOST_EXPONENT) * (slice_starts_with(power, "-") ? -1 : 1);
    double scale = 1;
    for (int64_t i = 0; i < MIN_OF(MAX_OF(exponent, -exponent), MOST_EXPONENT); i++) scale *= 10;
    number = exponent < 0 ? number / scale : number * scale;
    return slice_starts_with(text, "-") ? -number : number;
}

struct slice json_get_string(yyjson_val *object, const char *key)
{
    return json_string(json_get(object, key));
}

uint64_t json_get_number(yyjson_val *object, const char *key)
{
    uint64_t number = 0;
    json_to_number(json_get(object, key), &number);
    return number;
}

bool json_get_is(yyjson_val *object, const char *key, const char *text)
{
    return slice_is(json_get_string(object, key), text);
}

bool json_get_true(yyjson_val *object, const char *key)
{
    return yyjson_is_true(json_get(object, key));
}

yyjson_val *json_unknown_key(yyjson_val *object, const char *known)
{
    JSON_EACH_MEMBER (key, object) {
        if (!slice_is_among(json_string(key), known)) return key;
    }
    return NULL;
}

yyjson_val *json_end(yyjson_val *value)
{
    return unsafe_yyjson_get_next(value);
}

bool json_nests_within(struct arena *scratch, yyjson_val *value, size_t depth)
{
    if (!yyjson_is_ctn(value)) return true;
    yyjson_val *end = json_end(value);
    if ((size_t)(end - value) <= depth) return true;

    yyjson_val **ends = ARENA_ARRAY(scratch, yyjson_val *, depth);
    size_t open = 0;
    for (; value < end; value++) {
        while (open > 0 && ends[open - 1] <= value) open--;
        if (!yyjson_is_ctn(value)) continue;
        if (open == depth) return false;
        ends[open++] = json_end(value);
    }
    return true;
}
