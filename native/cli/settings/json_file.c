#include "cli/settings/json_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "model/config/validate.h"
#include "tools/encoding.h"

enum { FILE_BYTES = 1 << 20, MOST_NESTING = 64 };

static struct slice blame_at(const struct json_file *file, struct arena *arena, const char *place,
                             struct slice complaint)
{
    char line_end = ends_lines_with_cr(file->text) ? '\r' : '\n';
    size_t line = 1;
    for (const char *at = file->text.ptr; at < place; at++) line += *at == line_end;
    return JOIN(arena, file->path, ":", line, ": ", complaint);
}

/* The next string, number, word or bracket of valid JSON. */
static struct slice next_token(struct slice *rest)
{
    size_t start = strspn(rest->ptr, " \t\r\n,:");
    const char *token = rest->ptr + start;
    size_t length = *token == '"' ? text_find_quote(*rest, start + 1) + 1 - start
                                  : MAX_OF(strcspn(token, " \t\r\n,:[]{}"), 1);
    *rest = (struct slice){token + length, rest->len - start - length};
    return (struct slice){token, length};
}

static int depth_change(struct slice token)
{
    return slice_is_among(token, "[ {") - slice_is_among(token, "] }");
}

/* A document has its keys and values in the order of their tokens. */
struct slice json_file_source(const struct json_file *file, yyjson_val *value)
{
    struct slice rest = without_mark(file->text);
    struct slice first = next_token(&rest);
    for (yyjson_val *at = file->root; at < value; at += depth_change(first) >= 0)
        first = next_token(&rest);
    for (int depth = depth_change(first); depth > 0;) depth += depth_change(next_token(&rest));
    return (struct slice){first.ptr, (size_t)(rest.ptr - first.ptr)};
}

struct slice json_file_blame(const struct json_file *file, struct arena *arena, yyjson_val *value,
                             struct slice complaint)
{
    return blame_at(file, arena, json_file_source(file, value).ptr, complaint);
}

static struct slice blame_syntax(const struct json_file *file, struct arena *arena)
{
    struct slice json = without_mark(file->text);
    while (strchr(" \t\r\n", json.ptr[json.len - 1]) != NULL) json.len--;
    yyjson_read_err error;
    yyjson_doc_free(
        yyjson_read_opts((char *)json.ptr, json.len, YYJSON_READ_NUMBER_AS_RAW, NULL, &error));
    const char *place = json.ptr + error.pos;
    bool is_comment = slice_starts_with(slice_of(place), "//") ||
                      slice_starts_with(slice_of(place), "/*") || *place == '#';
    return blame_at(file, arena, place,
                    JOIN(arena, "not JSON: ", is_comment ? "it can have no comments" : error.msg));
}

static struct slice parse(struct json_file *file, struct arena *arena)
{
    for (struct slice rest = file->text; rest.len > 0;) {
        struct slice line = slice_split(&rest, '\n');
        if (!is_text(line)) {
            return blame_at(file, arena, line.ptr,
                            slice_of("not UTF-8, or UTF-16 with a byte order mark"));
        }
    }
    if (trim_space(without_mark(file->text)).len == 0) return NO_SLICE;
    yyjson_val *root = file->root = json_parse(arena, without_mark(file->text));
    if (root == NULL) return blame_syntax(file, arena);
    if (!yyjson_is_obj(root))
        return json_file_blame(file, arena, root, slice_of("not a JSON object"));
    if (!json_nests_within(arena, root, MOST_NESTING))
        return json_file_blame(file, arena, root,
                               JOIN(arena, "nests over ", MOST_NESTING, " deep"));
    for (yyjson_val *value = root, *end = json_end(root); value < end; value++) {
        yyjson_val *key = yyjson_is_obj(value) ? validate_find_repeat(arena->heap, value) : NULL;
        if (key != NULL)
            return json_file_blame(file, arena, key, JOIN(arena, key, " is set twice"));
    }
    return NO_SLICE;
}

struct slice json_file_read(struct json_file *file, struct arena *arena, const char *path)
{
    struct buffer bytes = buffer_on_heap(arena->heap);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct slice error = NO_SLICE;
    if (fd < 0 || !read_all(fd, FILE_BYTES + 1, &bytes))
        error = JOIN(arena, "cannot read ", path, ": ", strerror(errno));
    if (bytes.len > FILE_BYTES) error = JOIN(arena, path, " is larger than ", FILE_BYTES, " bytes");
    if (fd >= 0) close(fd);

    struct slice text = buffer_slice(&bytes);
    *file = (struct json_file){path, decode_utf16(arena, &text)};
    file->text = (struct slice){c_string(arena, text), text.len};
    buffer_free(&bytes);
    return error.len > 0 ? error : parse(file, arena);
}
