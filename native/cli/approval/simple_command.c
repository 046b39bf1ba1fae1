#include "cli/approval/simple_command.h"

#include "host/system.h"

/* Bash's reserved words, and its builtins but for a few that only print. Most can run what an
 * argument holds, as `printf -v 'a[$(rm x)]'` does. */
static const char shell_words[] =
    "case coproc do done elif else esac fi for function if in select then time until while "
    ". : alias bg bind break builtin caller cd command compgen complete compopt continue declare "
    "dirs disown enable eval exec exit export fc fg getopts hash help history jobs let local "
    "logout mapfile popd printf pushd read readarray readonly return set shift shopt source "
    "suspend test times trap typeset ulimit umask unalias unset wait";

static bool is_one_of(char byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte) != NULL;
}

static bool is_plain(char byte)
{
    return is_ascii_letter(byte) || is_digit(byte) || (uint8_t)byte >= 0x80 ||
           is_one_of(byte, "%+,-./:=@^_");
}

/* Bash uses some control characters as marks of its own. In a locale such as GBK, the last byte of
 * a character in UTF-8 may swallow a backslash. */
static bool has_doubtful_byte(struct slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = (uint8_t)text.ptr[i];
        if ((byte < ' ' && byte != '\t' && byte != '\n') || byte == 0x7F) return true;
        if (byte == '\\' && i > 0 && (uint8_t)text.ptr[i - 1] >= 0x80) return true;
    }
    return false;
}

/* The NUL after the text ends each of these readers. Each returns what follows, or NULL. */
static const char *read_quoted(const char *at, struct buffer *word)
{
    for (char quote = *at++; *at != quote; at++) {
        if (quote == '"' && (is_one_of(*at, "$`") || (*at == '\\' && at[1] == '\n'))) return NULL;
        if (quote == '"' && *at == '\\' && is_one_of(at[1], "$`\"\\")) at++;
        if (*at == '\0') return NULL;
        buffer_put_bytes(word, at, 1);
    }
    return at + 1;
}

static const char *read_word(const char *start, struct buffer *word)
{
    const char *at = start;
    while (at != NULL && *at != '\0' && !is_one_of(*at, " \t")) {
        /* As in HEAD~1. After = or : it may stand for a home folder too. */
        bool is_inner = at > start && (*at == '#' || (*at == '~' && !is_one_of(at[-1], "=:")));
        bool is_escape = *at == '\\' && at[1] != '\0' && at[1] != '\n';
        if (is_plain(*at) || is_inner || is_escape) {
            at += is_escape;
            buffer_put_bytes(word, at++, 1);
        } else {
            at = is_one_of(*at, "'\"") ? read_quoted(at, word) : NULL;
        }
    }
    return at;
}

/* Rather than a variable to set, a job to resume or a part of bash. */
static bool names_program(struct slice word)
{
    return word.len > 0 && word.ptr[0] != '%' && !slice_contains(word, "=") &&
           !slice_is(word, "[") && !slice_is_among(word, shell_words);
}

struct words simple_command_read(struct arena *arena, struct slice text)
{
    if (has_doubtful_byte(text)) return (struct words){0};
    struct buffer words = buffer_in(arena);
    struct buffer bytes = buffer_in(arena);
    buffer_reserve(&bytes, text.len + 1); /* So it never moves. */
    for (const char *at = c_string(arena, text); *(at += strspn(at, " \t")) != '\0';) {
        size_t start = bytes.len;
        at = read_word(at, &bytes);
        struct slice word = {bytes.ptr + start, bytes.len - start};
        if (at == NULL || (words.len == 0 && !names_program(word))) return (struct words){0};
        buffer_put_bytes(&words, (const char *)&word, sizeof word);
    }
    return (struct words){(const void *)words.ptr, words.len / sizeof(struct slice)};
}
