#include "tools/change.h"

#include "tools/encoding.h"
#include "tools/tool.h"

/* Walks a file while counting positions as if each CRLF were LF. */
struct cursor {
    struct slice file;
    size_t at;
    size_t plain_at;
    size_t line_end; /* Up to here, */
    bool crlf;       /* this is the answer of uses_crlf. */
};

static struct slice with_lf(struct arena *arena, struct slice text)
{
    struct buffer out = buffer_in(arena);
    put_with_lf(&out, text);
    return buffer_slice(&out);
}

static void put_lines(struct buffer *out, struct slice text, bool crlf)
{
    for (size_t i = 0; i < text.len; i++) {
        if (crlf && text.ptr[i] == '\n' && (i == 0 || text.ptr[i - 1] != '\r')) PUT(out, "\r");
        buffer_put_bytes(out, &text.ptr[i], 1);
    }
}

/* Returns the bytes passed on the way. */
static struct slice advance(struct cursor *cursor, size_t plain_at)
{
    size_t start = cursor->at;
    for (; cursor->plain_at < plain_at; cursor->plain_at++) {
        cursor->at += slice_starts_with(slice_from(cursor->file, cursor->at), "\r\n") ? 2 : 1;
    }
    return (struct slice){cursor->file.ptr + start, cursor->at - start};
}

/* Goes by the end of the current line or, on a last line without one, of the line before. */
static bool uses_crlf(struct cursor *cursor)
{
    struct slice file = cursor->file;
    if (file.len == 0) return false;
    if (cursor->line_end <= cursor->at) {
        const char *next = memchr(file.ptr + cursor->at, '\n', file.len - cursor->at);
        if (next == NULL) next = memrchr(file.ptr, '\n', file.len);
        cursor->crlf = next != NULL && next > file.ptr && next[-1] == '\r';
        cursor->line_end = next != NULL && next >= file.ptr + cursor->at
                               ? (size_t)(next - file.ptr) + 1
                               : SIZE_MAX;
    }
    return cursor->crlf;
}

static bool has_read_note(struct slice text)
{
    return slice_contains(text, MORE_LINES_NOTE) || slice_contains(text, CUT_LINE_NOTE);
}

/* Returns what `content` would lose because `read` could not show it, or NULL. */
static const char *find_loss(const struct workspace *workspace, struct arena *arena,
                             struct slice before, struct slice content)
{
    if (slice_contains(content, "\uFFFD") && !is_text(before))
        return "U+FFFD in place of bytes that are not UTF-8";
    bool loses_key = slice_contains(content, REDACTED) &&
                     !slice_equals(secrets_redact(workspace->secrets, arena, before), before);
    return loses_key ? REDACTED " in place of a key" : NULL;
}

static struct slice plan_write(const struct workspace *workspace, struct arena *arena,
                               yyjson_val *input, struct change *change)
{
    struct slice content = json_get_string(input, "content");
    const char *loss = find_loss(workspace, arena, change->before, content);
    if (loss != NULL) {
        return JOIN(arena, "nothing was written: the content has ", loss,
                    ". Use edit on the text around it");
    }
    /* A script that reads, replaces and writes never sees that it read only one page. */
    if (has_read_note(content) && !has_read_note(change->before)) {
        return slice_of("nothing was written: the content holds read's note that it is only a part "
                        "of a file. Use edit or bash");
    }
    struct buffer after = buffer_in(arena);
    if (slice_starts_with(change->before, BYTE_ORDER_MARK)) {
        PUT(&after, BYTE_ORDER_MARK);
        content = without_mark(content);
    }
    put_lines(&after, content, uses_crlf(&(struct cursor){.file = change->before}));
    change->after = buffer_slice(&after);
    return NO_SLICE;
}

static const char *find(struct slice text, size_t from, struct slice wanted)
{
    return from < text.len ? memmem(text.ptr + from, text.len - from, wanted.ptr, wanted.len)
                           : NULL;
}

static struct slice plan_edit(struct arena *arena, yyjson_val *input, struct change *change)
{
    struct slice name = change->file.name;
    struct slice old = with_lf(arena, json_get_string(input, "old_text"));
    struct slice new = json_get_string(input, "new_text");
    struct slice plain = with_lf(arena, change->before);
    if (old.len == 0) return slice_of("old_text is empty: use write to make a file");

    const char *match = find(plain, 0, old);
    if (match == NULL) {
        bool has_stand_in = slice_contains(old, REDACTED) || slice_contains(old, "\uFFFD");
        return JOIN(arena, "old_text is not in ", name,
                    has_stand_in ? ": leave out " REDACTED
                                   " and U+FFFD, which stand for other bytes"
                                 : ": read the file again");
    }
    if (!json_get_true(input, "replace_all") && find(plain, match + 1 - plain.ptr, old) != NULL) {
        return JOIN(arena, "old_text is in ", name,
                    " more than once: give more of the text around it, or set replace_all");
    }
    /* Two encodings in one file would be readable in neither. */
    for (size_t i = 0; i < new.len; i++) {
        if ((unsigned char)new.ptr[i] < 0x80) continue;
        if (is_text(plain)) break;
        return JOIN(arena, name, " is not UTF-8, so only ASCII can be put in it");
    }

    struct buffer after = buffer_in(arena);
    struct cursor cursor = {.file = change->before};
    for (; match != NULL; match = find(plain, cursor.plain_at, old), change->replacements++) {
        PUT(&after, advance(&cursor, (size_t)(match - plain.ptr)));
        put_lines(&after, new, uses_crlf(&cursor));
        advance(&cursor, cursor.plain_at + old.len);
        if (after.len > 2 * (size_t)LARGEST_FILE_BYTES)
            return JOIN(arena, name, " would grow too large");
    }
    PUT(&after, slice_from(change->before, cursor.at));
    change->after = buffer_slice(&after);
    return NO_SLICE;
}

struct slice change_plan(const struct workspace *workspace, struct arena *arena, struct slice tool,
                         yyjson_val *input, struct change *out)
{
    *out = (struct change){0};
    struct file *file = &out->file;
    bool is_edit = slice_is(tool, "edit");
    struct slice error = file_find(workspace, arena, json_get_string(input, "path"), file);
    if (error.len > 0) return error;
    if (file->status.st_size > LARGEST_FILE_BYTES) {
        return JOIN(arena, file->name, " is larger than ", LARGEST_FILE_BYTES, " bytes: use bash");
    }
    if (file->exists || is_edit) error = file_load(file, arena, LARGEST_FILE_BYTES, &out->before);
    if (error.len > 0) return error;
    out->utf16 = decode_utf16(arena, &out->before);
    if (is_edit && out->before.len > 0 && memchr(out->before.ptr, '\0', out->before.len) != NULL) {
        return JOIN(arena, file->name, NOT_TEXT);
    }
    out->uses_cr = ends_lines_with_cr(out->before) && is_text(out->before);
    if (out->uses_cr) out->before = swap_byte(arena, out->before, '\r', '\n');
    return is_edit ? plan_edit(arena, input, out) : plan_write(workspace, arena, input, out);
}

static struct tool_result apply(struct workspace *workspace, struct arena *scratch,
                                const char *tool, yyjson_val *input)
{
    struct change change;
    struct slice error = change_plan(workspace, scratch, slice_of(tool), input, &change);
    if (change.uses_cr) change.after = swap_byte(scratch, change.after, '\n', '\r');
    if (error.len == 0 && change.utf16 != NULL &&
        !recode(scratch, "UTF-8", change.utf16, &change.after))
        error = JOIN(scratch, "the text cannot be written as ", change.utf16);
    if (error.len == 0) error = file_replace(&change.file, scratch, change.after);
    if (error.len > 0) return tool_failed(error);
    struct slice name = change.file.name;
    size_t count = change.replacements;
    return (struct tool_result){
        .text = count == 0
                    ? JOIN(scratch, "Wrote ", change.after.len, " bytes to ", name, ".")
                    : JOIN(scratch, "Made ", count, count == 1 ? " replacement" : " replacements",
                           " in ", name, ".")};
}

struct tool_result tool_write(struct workspace *workspace, struct arena *scratch, yyjson_val *input)
{
    return apply(workspace, scratch, "write", input);
}

struct tool_result tool_edit(struct workspace *workspace, struct arena *scratch, yyjson_val *input)
{
    return apply(workspace, scratch, "edit", input);
}
