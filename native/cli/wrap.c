#include "cli/wrap.h"

#include "base/text.h"

static void note_head(struct wrap *wrap, char byte)
{
    if (byte == '\n') {
        wrap->head_length = 0;
    } else if (wrap->head_length < sizeof wrap->head) {
        wrap->head[wrap->head_length++] = byte;
        wrap->is_fenced ^= slice_is((struct slice){wrap->head, wrap->head_length}, "```");
    }
}

static bool is_code(const struct wrap *wrap)
{
    struct slice head = {wrap->head, wrap->head_length};
    return wrap->is_fenced || slice_is(head, "    ") || slice_starts_with(head, "\t");
}

/* Returns the column that follows the word. */
static size_t move_word(struct wrap *wrap, struct buffer *out, size_t width)
{
    struct slice word = {wrap->word, wrap->word_length};
    if (word.len > 0) PUT(out, "\x1B[", wrap->word_column + 1, "G\x1B[K");
    PUT(out, "\n", word);
    return column_after(word, 0, width);
}

static void extend_word(struct wrap *wrap, struct slice character)
{
    if (wrap->word_length + character.len > sizeof wrap->word) {
        wrap->word_column = 0;
        return;
    }
    memcpy(wrap->word + wrap->word_length, character.ptr, character.len);
    wrap->word_length += character.len;
}

size_t wrap_put(struct wrap *wrap, struct buffer *out, struct slice text, size_t column,
                size_t width)
{
    while (text.len > 0) {
        struct slice character = {text.ptr, text_character_length(text)};
        text = slice_from(text, character.len);
        char byte = character.ptr[0];
        note_head(wrap, byte);
        bool is_space = (uint8_t)byte <= ' ';
        if (byte == '\r') continue;
        if (column_after(character, column, SIZE_MAX) > width && !is_code(wrap)) {
            if (is_space) character = slice_of("\n");
            if (!is_space && wrap->word_column > 0) column = move_word(wrap, out, width);
            wrap->word_column = 0;
        }
        PUT(out, character);
        column = column_after(character, column, width);
        if (is_space) {
            wrap->word_length = 0;
            wrap->word_column = column;
        } else {
            extend_word(wrap, character);
        }
    }
    return column;
}
