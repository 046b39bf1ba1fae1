#include "cli/screen/tail.h"

#include "base/text.h"
#include "cli/screen/legible.h"
#include "host/secrets.h"

enum { TAIL_BYTES = 16384, LINE_COLUMNS = 240 };

/* The length of the escape sequence that starts `text`. One that is unfinished ends with its line.
 */
static size_t sequence_length(struct slice text)
{
    char kind = text.len > 1 ? text.ptr[1] : '\0';
    bool is_string = kind == ']' || kind == 'P' || kind == '_';
    char last_parameter = kind == '[' ? '?' : '/';
    for (size_t at = is_string || kind == '[' ? 2 : 1; at < text.len; at++) {
        char byte = text.ptr[at];
        if (byte == '\n' || byte == '\x1B') return at;
        if (is_string ? byte == '\a' : byte > last_parameter) return at + 1;
    }
    return text.len;
}

static struct slice play(struct arena *arena, struct slice output)
{
    struct buffer out = buffer_in(arena);
    size_t line_start = 0;
    bool has_returned = false;
    while (output.len > 0) {
        char byte = output.ptr[0];
        struct slice piece = {output.ptr, byte == '\x1B' ? sequence_length(output) : 1};
        output = slice_from(output, piece.len);
        if (byte == '\r' || slice_is_among(piece, "\x1B[G \x1B[0G \x1B[1G")) {
            has_returned = true;
        } else if (byte == '\b') {
            while (out.len > line_start && continues_character(out.ptr[--out.len])) continue;
        } else if (byte != '\x1B' && byte != '\a') {
            if (has_returned && byte != '\n') out.len = line_start;
            has_returned = false;
            PUT(&out, piece);
            if (byte == '\n') line_start = out.len;
        }
    }
    return buffer_slice(&out);
}

struct slice tail_of(struct arena *arena, struct slice output, struct slice secrets,
                     size_t most_lines)
{
    output = slice_from(output, output.len - MIN_OF(output.len, TAIL_BYTES));
    /* Colours within a key, as from grep, have hidden it from redaction until now. */
    struct slice text = secrets_redact(secrets, arena, play(arena, output));
    size_t count = 0;
    for (struct slice rest = text; rest.len > 0;)
        count += trim_space(slice_split(&rest, '\n')).len > 0;

    struct buffer out = buffer_in(arena);
    while (text.len > 0) {
        struct slice line = slice_split(&text, '\n');
        if (trim_space(line).len == 0 || count-- > most_lines) continue;
        put_clipped(&out, line, LINE_COLUMNS);
        PUT(&out, "\n");
    }
    return buffer_slice(&out);
}
