#include "cli/keyboard/keys.h"

#include "base/text.h"

#define ESC "\033"
#define PASTE_START ESC "[200~"
#define PASTE_END ESC "[201~"

enum { REST_PATIENCE_MS = 1000, PASTE_PATIENCE_MS = 5000, LONGEST_KEY_BYTES = 32 };

/* As at the prompt. */
static const struct {
    enum key_kind kind;
    const char *spellings; /* Between spaces. */
} bindings[] = {
    {KEY_TAB, "\t"},
    {KEY_ENTER, "\r \n"},
    {KEY_ESCAPE, ESC},
    {KEY_LEFT, "\2 " ESC "[D " ESC "OD"},
    {KEY_RIGHT, "\6 " ESC "[C " ESC "OC"},
    {KEY_WORD_LEFT, ESC "b " ESC "[1;5D " ESC "[1;3D"},
    {KEY_WORD_RIGHT, ESC "f " ESC "[1;5C " ESC "[1;3C"},
    {KEY_HOME, "\1 " ESC "[H " ESC "OH " ESC "[1~"},
    {KEY_END, "\5 " ESC "[F " ESC "OF " ESC "[4~"},
    {KEY_BACKSPACE, "\177 \b"},
    {KEY_DELETE, ESC "[3~"},
    {KEY_DELETE_OR_LEAVE, "\4"},
    {KEY_DELETE_WORD, "\27 " ESC "\177"},
    {KEY_DELETE_TO_END, "\13"},
    {KEY_DELETE_ALL, "\25"},
};

/* Each of these gives the length of what starts `bytes`, or 0 if that is not whole yet. */

static size_t character_length(struct slice bytes)
{
    uint8_t lead = bytes.ptr[0];
    size_t wanted = lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    size_t length = 1;
    while (length < MIN_OF(wanted, bytes.len) && continues_character(bytes.ptr[length])) length++;
    return length < wanted && length == bytes.len ? 0 : length;
}

/* After `ESC [` or `ESC O` come parameters, and then one final byte. */
static size_t sequence_length(struct slice bytes)
{
    for (size_t i = 2; i < bytes.len; i++) {
        uint8_t byte = bytes.ptr[i];
        if (byte < ' ' || byte > '~' || i == LONGEST_KEY_BYTES) return i;
        if (byte >= '@') return i + 1;
    }
    return 0;
}

static bool starts_sequence(struct slice bytes)
{
    return slice_starts_with(bytes, ESC "[") || slice_starts_with(bytes, ESC "O");
}

/* Some terminals send Alt and an arrow as Esc and that arrow. Any other Esc Esc is Esc twice. */
static size_t key_length(struct slice bytes)
{
    if (bytes.ptr[0] != ESC[0]) return character_length(bytes);
    if (starts_sequence(bytes)) return sequence_length(bytes);
    struct slice rest = slice_from(bytes, 1);
    if (rest.len == 0 || slice_is(rest, ESC)) return 0;
    if (rest.ptr[0] == ESC[0] && !starts_sequence(rest)) return 1;
    size_t length = starts_sequence(rest) ? sequence_length(rest) : character_length(rest);
    if (slice_is((struct slice){rest.ptr, length}, PASTE_START)) return 1;
    return length > 0 ? length + 1 : 0;
}

static size_t pasted_length(struct slice bytes)
{
    size_t shared = MIN_OF(bytes.len, strlen(PASTE_END));
    if (memcmp(bytes.ptr, PASTE_END, shared) != 0) return character_length(bytes);
    return shared == strlen(PASTE_END) ? shared : 0;
}

static struct key as_text(struct slice character)
{
    bool is_valid = text_character_length(character) == character.len;
    return (struct key){KEY_TEXT, is_valid ? character : slice_of(REPLACEMENT)};
}

static struct key typed_key(struct slice bytes)
{
    uint8_t first = bytes.ptr[0];
    if (first >= ' ' && first != 0x7F) return as_text(bytes);
    if (slice_is_among(bytes, ESC "\r " ESC "\n")) return as_text(slice_of("\n"));
    if (slice_is(bytes, ESC ESC)) return (struct key){KEY_ESCAPE};
    for (size_t i = 0; i < COUNT_OF(bindings); i++) {
        if (slice_is_among(bytes, bindings[i].spellings))
            return (struct key){bindings[i].kind, bytes};
    }
    return (struct key){KEY_UNKNOWN};
}

static struct key decode(struct keys *keys, struct slice bytes)
{
    bool is_rest_of_crlf = keys->follows_return && slice_is(bytes, "\n");
    keys->follows_return = slice_is(bytes, "\r");
    if (slice_is(bytes, keys->is_pasting ? PASTE_END : PASTE_START)) {
        keys->is_pasting = !keys->is_pasting;
        return (struct key){KEY_UNKNOWN};
    }
    if (is_rest_of_crlf || bytes.ptr[0] == '\0') return (struct key){KEY_UNKNOWN};
    if (!keys->is_pasting) return typed_key(bytes);
    return as_text(keys->follows_return ? slice_of("\n") : bytes);
}

bool keys_next(struct keys *keys, bool is_overdue, struct key *out)
{
    struct slice rest = slice_from(buffer_slice(&keys->bytes), keys->used);
    size_t length = rest.len == 0 ? 0 : keys->is_pasting ? pasted_length(rest) : key_length(rest);
    if (length == 0 && is_overdue) length = rest.len;
    if (length > 0) {
        keys->used += length;
        *out = decode(keys, (struct slice){rest.ptr, length});
        return true;
    }
    if (rest.len > 0) memmove(keys->bytes.ptr, rest.ptr, rest.len);
    keys->bytes.len = rest.len;
    keys->used = 0;
    keys->is_pasting &= !is_overdue;
    return false;
}

uint64_t keys_patience_ms(const struct keys *keys)
{
    struct slice rest = buffer_slice(&keys->bytes);
    if (keys->is_pasting) return PASTE_PATIENCE_MS;
    if (rest.len == 0) return 0;
    return slice_is_among(rest, ESC " " ESC ESC) ? ESCAPE_PATIENCE_MS : REST_PATIENCE_MS;
}
