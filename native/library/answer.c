#include "library/answer.h"

#include <stdlib.h>

#include "host/digest.h"
#include "host/secrets.h"

static struct slice move_to(char **place, struct slice bytes)
{
    struct slice moved = {*place, bytes.len};
    if (bytes.len > 0) memcpy(*place, bytes.ptr, bytes.len);
    *place += bytes.len;
    return moved;
}

struct note *note_copy(struct note note)
{
    size_t size = sizeof note + note.mime_type.len + note.name.len;
    struct note *copy = note.bytes.len < SIZE_MAX - size ? malloc(size + note.bytes.len) : NULL;
    if (copy == NULL) return NULL;
    char *place = (char *)(copy + 1);
    *copy = note;
    copy->mime_type = move_to(&place, note.mime_type);
    copy->name = move_to(&place, note.name);
    copy->bytes = move_to(&place, note.bytes);
    return copy;
}

void notes_free(struct note *note)
{
    for (struct note *next; note != NULL; note = next) {
        next = note->next;
        free(note);
    }
}

static void put_file(struct buffer *out, struct arena *arena, struct slice secrets,
                     const struct note *file)
{
    bool is_image = slice_starts_with(file->mime_type, "image/");
    bool is_binary = is_image || slice_is(file->mime_type, "application/pdf");
    struct slice bytes = is_binary ? file->bytes : secrets_redact(secrets, arena, file->bytes);
    buffer_comma(out);
    PUT(out, "{\"type\":\"", is_image ? "image" : "file",
        "\",\"mimeType\":", quoted(file->mime_type));
    if (!is_image && file->name.len > 0) PUT(out, ",\"name\":", quoted(file->name));
    PUT(out, ",\"data\":\"");
    put_base64(out, bytes);
    PUT(out, "\"}");
}

struct slice answer_write(struct arena *arena, struct slice secrets, const struct note *answer,
                          const struct note *files)
{
    struct slice text = secrets_redact(secrets, arena, answer->bytes);
    yyjson_val *value = answer->kind == NOTE_JSON ? json_parse(arena, text) : NULL;
    struct buffer out = buffer_in(arena);
    if (answer->kind == NOTE_FAILURE) {
        PUT(&out, "{\"error\":{\"detail\":", quoted(text), "}}");
    } else if (answer->kind == NOTE_SUSPENSION) {
        PUT(&out, "{\"error\":{\"detail\":\"it waits for its answer\",\"kind\":\"suspended\"");
        if (answer->timeout_ms != 0) PUT(&out, ",\"timeout_ms\":", answer->timeout_ms);
        PUT(&out, "}}");
    } else if (answer->kind == NOTE_JSON && value == NULL) {
        /* The tool has had its effect, so this must not read as a failure to try again. */
        PUT(&out,
            "{\"error\":{\"detail\":\"The tool ran, but its value is not JSON\",\"ran\":true}}");
    } else if (files != NULL) {
        PUT(&out, "{\"ok\":{\"content\":[");
        if (text.len > 0) PUT(&out, "{\"type\":\"text\",\"text\":", quoted(text), "}");
        for (; files != NULL; files = files->next) put_file(&out, arena, secrets, files);
        PUT(&out, "]}}");
    } else if (value != NULL) {
        PUT(&out, "{\"ok\":", value, "}");
    } else {
        PUT(&out, "{\"ok\":", quoted(text), "}");
    }
    return buffer_slice(&out);
}
