#include "model/context/content.h"

#include "base/text.h"
#include "base/word.h"
#include "model/context/file.h"

static const struct {
    const char *type;
    const char *base64_magic;
} image_kinds[] = {
    {"image/png", "iVBORw0KGg"},
    {"image/jpeg", "/9j/"},
    {"image/gif", "R0lGOD"},
    {"image/webp", "UklGR"},
};

struct slice content_image_type(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(image_kinds); i++) {
        if (slice_is(name, image_kinds[i].type)) return slice_of(image_kinds[i].type);
    }
    return NO_SLICE;
}

static bool is_base64_digit(char c)
{
    return (uint8_t)((c | 0x20) - 'a') < 26 || (uint8_t)(c - '/') < 11 || c == '+';
}

/* Whole words of them, which is nearly all of a clean image. */
static size_t leading_digits(struct slice data)
{
    size_t len = 0;
    for (; len + WORD_BYTES <= data.len; len += WORD_BYTES) {
        uint64_t word = word_at(data.ptr + len);
        uint64_t digits = word_mark_within(word | WORD_OF(0x20), 'a', 'z') |
                          word_mark_within(word, '/', '9') | word_mark_within(word, '+', '+');
        if ((digits & ~word) != WORD_MARKS) break;
    }
    return len;
}

/* Without line breaks and with its padding, or nothing if it is not base64. */
static struct slice clean_base64(struct arena *arena, struct slice data)
{
    size_t len = leading_digits(data);
    while (len < data.len && is_base64_digit(data.ptr[len])) len++;
    struct slice padding = slice_from(data, len);
    bool is_padded = padding.len == 0 || slice_is(padding, "=") || slice_is(padding, "==");
    if (is_padded && data.len % 4 == 0) return data;

    char *clean = memcpy(arena_alloc(arena, data.len + 2), data.ptr, len);
    bool ended = false;
    for (size_t i = len; i < data.len; i++) {
        char c = data.ptr[i];
        if (is_base64_digit(c) && !ended) {
            clean[len++] = c;
        } else if (c == '=') {
            ended = true;
        } else if (c != '\n' && c != '\r' && c != ' ') {
            return NO_SLICE;
        }
    }
    if (len % 4 == 1) return NO_SLICE;
    while (len % 4 != 0) clean[len++] = '=';
    return (struct slice){clean, len};
}

static struct slice sniff_image(struct slice base64)
{
    for (size_t i = 0; i < COUNT_OF(image_kinds); i++) {
        if (slice_starts_with(base64, image_kinds[i].base64_magic))
            return slice_of(image_kinds[i].type);
    }
    return NO_SLICE;
}

/* Returns what is wrong with the image, or NULL. */
static const char *read_image(struct arena *arena, yyjson_val *json, const char *key,
                              struct part *out)
{
    out->data = clean_base64(arena, json_get_string(json, key));
    /* Providers refuse an image whose bytes contradict its declared type. */
    out->media_type = sniff_image(out->data);
    if (out->media_type.len == 0)
        out->media_type = content_image_type(json_get_string(json, "mimeType"));
    if (out->data.len == 0) return "its `data` is not base64";
    return out->media_type.len == 0 ? "it is not PNG, JPEG, GIF or WebP" : NULL;
}

/* The same for a file, whose name is `name`. An image that is attached as a file is an image. */
static const char *read_file(struct arena *arena, yyjson_val *json, const char *key,
                             struct slice name, struct part *out)
{
    yyjson_val *data = json_get(json, key);
    struct file file = {clean_base64(arena, json_string(data)), json_get_string(json, "mimeType"),
                        name};
    if (!yyjson_is_str(data) || (file.base64.len == 0 && json_string(data).len > 0))
        return "its `data` is not base64";
    *out = (struct part){file.base64, sniff_image(file.base64)};
    bool is_image = part_is_media(out) && !slice_starts_with(file.type, "text/");
    return is_image ? NULL : file_read(arena, file, out);
}

static bool has_type(yyjson_val *part, const char *type)
{
    return slice_is(json_get_string(part, "type"), type);
}

static bool is_text_part(yyjson_val *part)
{
    return has_type(part, "text") && yyjson_is_str(json_get(part, "text"));
}

static bool is_blank(struct arena *arena, struct slice text)
{
    bool starts_with_ink = text.len > 0 && text.ptr[0] > ' ' && text.ptr[0] < 0x7F;
    return !starts_with_ink && text_is_blank(JOIN(arena, escaped(text)));
}

static struct slice check_file(struct arena *arena, yyjson_val *json)
{
    struct fields fields =
        fields_open(arena, json, slice_of("has a bad file"), "type data mimeType name");
    struct slice name = fields_text(&fields, "name");
    fields_require(&fields, "mimeType");
    fields_text(&fields, "mimeType");
    if (fields.error.len > 0) return fields.error;
    const char *fault = read_file(arena, json, "data", name, &(struct part){0});
    if (fault == NULL) return NO_SLICE;
    return JOIN(arena, "has a bad file", name.len > 0 ? ", " : "", text_head(name, FILE_NAME_BYTES),
                ": ", fault);
}

struct slice content_check_prompt(struct arena *arena, yyjson_val *prompt)
{
    if (!yyjson_is_str(prompt) && !yyjson_is_arr(prompt)) {
        return slice_of("must be a string or a list of parts");
    }
    bool empty = is_blank(arena, json_string(prompt));
    JSON_EACH (json, prompt) {
        if (is_text_part(json)) {
            empty &= is_blank(arena, json_get_string(json, "text"));
        } else if (has_type(json, "image")) {
            const char *fault = read_image(arena, json, "data", &(struct part){0});
            if (fault != NULL) return JOIN(arena, "has a bad image: ", fault);
            empty = false;
        } else if (has_type(json, "file")) {
            struct slice fault = check_file(arena, json);
            if (fault.len > 0) return fault;
            empty = false;
        } else {
            return slice_of("has a part that is neither {type: \"text\", text} nor "
                            "{type: \"image\" or \"file\", data, mimeType}");
        }
    }
    return empty ? slice_of("is empty") : NO_SLICE;
}

struct content content_of_text(struct arena *arena, struct slice text)
{
    struct part *part = ARENA_NEW(arena, struct part);
    part->data = text_is_blank(text) ? slice_of("(no output)") : text;
    return (struct content){part, 1};
}

static struct slice escaped_json(struct arena *arena, yyjson_val *value)
{
    return JOIN(arena, escaped(JOIN(arena, value)));
}

static struct part image_part(struct arena *arena, yyjson_val *holder, const char *key,
                              uint64_t image_bytes)
{
    struct part part = {0};
    const char *fault = read_image(arena, holder, key, &part);
    if (fault != NULL) return (struct part){JOIN(arena, "[An image was left out: ", fault, ".]")};
    if (part.data.len <= image_bytes) return part;
    return (struct part){JOIN(arena, "[An image was left out: it is ", part.data.len,
                              " bytes as base64, and the limit is ", image_bytes, ".]")};
}

/* Base64 as text would mean nothing to the model, and crowd out the rest. */
static struct part binary_note(struct arena *arena, yyjson_val *holder, const char *key)
{
    enum { NAME_BYTES = 500 };
    struct slice uri = text_head(json_get_string(holder, "uri"), NAME_BYTES);
    struct slice type = text_head(json_get_string(holder, "mimeType"), NAME_BYTES);
    return (struct part){JOIN(arena, "[Left out, since the model cannot be sent it: ",
                              json_get_string(holder, key).len / 4 * 3, " bytes of ",
                              escaped(type.len > 0 ? type : slice_of("binary data")),
                              uri.len > 0 ? " from " : "", escaped(uri), ".]")};
}

/* A listing of a folder may have entries of this type too. */
static bool is_file_part(yyjson_val *part)
{
    return has_type(part, "file") && json_get(part, "data") != NULL;
}

static struct part file_part(struct arena *arena, yyjson_val *json, uint64_t image_bytes)
{
    struct part part;
    struct slice name = text_head(json_get_string(json, "name"), FILE_NAME_BYTES);
    const char *fault = read_file(arena, json, "data", name, &part);
    if (fault != NULL) {
        return (struct part){JOIN(arena, "[A file was left out", name.len > 0 ? ", " : "",
                                  escaped(name), ": ", fault, ".]")};
    }
    bool is_image = part_is_media(&part) && !part_is_pdf(&part);
    return is_image ? image_part(arena, json, "data", image_bytes) : part;
}

/* MCP's embedded resource, which is named by the end of its URI. */
static struct part blob_part(struct arena *arena, yyjson_val *resource)
{
    struct part part;
    struct slice name = NO_SLICE;
    struct slice uri = json_get_string(resource, "uri");
    for (struct slice path = slice_split(&uri, '?'); path.len > 0;) name = slice_split(&path, '/');
    bool is_read = read_file(arena, resource, "blob", name, &part) == NULL;
    return is_read ? part : binary_note(arena, resource, "blob");
}

static bool is_binary_part(yyjson_val *part)
{
    return is_file_part(part) || has_type(part, "image") || has_type(part, "audio") ||
           yyjson_is_str(json_get(json_get(part, "resource"), "blob"));
}

static struct part read_part(struct arena *arena, yyjson_val *json, uint64_t image_bytes)
{
    if (is_text_part(json))
        return (struct part){JOIN(arena, escaped(json_get_string(json, "text")))};
    if (has_type(json, "image")) return image_part(arena, json, "data", image_bytes);
    if (is_file_part(json)) return file_part(arena, json, image_bytes);
    if (has_type(json, "audio")) return binary_note(arena, json, "data");
    yyjson_val *resource = json_get(json, "resource");
    if (is_binary_part(json)) {
        bool is_image = slice_starts_with(json_get_string(resource, "mimeType"), "image/") ||
                        sniff_image(json_get_string(resource, "blob")).len > 0;
        return is_image ? image_part(arena, resource, "blob", image_bytes)
                        : blob_part(arena, resource);
    }
    return (struct part){escaped_json(arena, json)};
}

static struct content read_parts(struct arena *arena, yyjson_val *list, uint64_t image_bytes)
{
    /* With room for one more. */
    struct content content = {ARENA_ARRAY(arena, struct part, yyjson_arr_size(list) + 1), 0};
    JSON_EACH (json, list) {
        struct part part = read_part(arena, json, image_bytes);
        if (!text_is_blank(part.data)) content.parts[content.count++] = part;
    }
    if (content.count == 0)
        content.parts[content.count++] = *content_of_text(arena, NO_SLICE).parts;
    return content;
}

struct content content_of_prompt(struct arena *arena, struct slice prompt, uint64_t image_bytes)
{
    if (slice_starts_with(prompt, "\"")) return content_of_text(arena, json_inside(prompt));
    return read_parts(arena, json_parse(arena, prompt), image_bytes);
}

/* If there is more text than `limit`, joins it into the first part and keeps its head and tail. */
static struct content clip(struct arena *arena, struct content content, size_t limit)
{
    size_t total = 0;
    for (size_t i = 0; i < content.count; i++) {
        if (content.parts[i].media_type.len == 0) total += content.parts[i].data.len;
    }
    if (total <= limit) return content;

    struct content clipped = {ARENA_ARRAY(arena, struct part, content.count), 1};
    struct buffer joined = buffer_in(arena);
    for (size_t i = 0; i < content.count; i++) {
        if (content.parts[i].media_type.len > 0) {
            clipped.parts[clipped.count++] = content.parts[i];
        } else if (content.count > 1) {
            PUT(&joined, joined.len > 0 ? "\\n" : "", content.parts[i].data);
        }
    }
    struct buffer text = buffer_in(arena);
    text_put_clipped(&text, content.count > 1 ? buffer_slice(&joined) : content.parts[0].data,
                     limit);
    clipped.parts[0].data = buffer_slice(&text);
    return clipped;
}

/* The list in `{content: [parts]}`, or NULL if `output` is other data with a field of that name. */
static yyjson_val *parts_of(yyjson_val *output)
{
    yyjson_val *list = json_get(output, "content");
    JSON_EACH (part, list) {
        if (json_get_string(part, "type").len == 0) return NULL;
    }
    return yyjson_is_arr(list) ? list : NULL;
}

bool content_reports_error(yyjson_val *output)
{
    return json_get_true(output, "isError") && parts_of(output) != NULL;
}

/* MCP asks servers to repeat `structuredContent` as a text part, and many wrap `content` in it. */
static bool repeats_parts(struct arena *arena, yyjson_val *structured, yyjson_val *list)
{
    struct slice json = JOIN(arena, structured);
    yyjson_val *wrapped = structured;
    if (yyjson_obj_size(structured) == 1) {
        JSON_EACH_MEMBER (key, structured) wrapped = json_member(key);
    }
    struct slice inner = JOIN(arena, wrapped);
    JSON_EACH (part, list) {
        struct slice text = json_get_string(part, "text");
        if (text.len == 0) continue;
        struct slice parsed = JOIN(arena, json_parse(arena, text));
        if (slice_equals(text, json_string(wrapped)) || slice_equals(parsed, json) ||
            slice_equals(parsed, inner)) {
            return true;
        }
    }
    return slice_equals(inner, JOIN(arena, list));
}

/* The parts, and then as JSON whatever the other fields add. */
static struct content read_result(struct arena *arena, yyjson_val *result, uint64_t image_bytes)
{
    yyjson_val *list = parts_of(result);
    struct content content = read_parts(arena, list, image_bytes);
    struct buffer rest = buffer_in(arena);
    JSON_EACH_MEMBER (key, result) {
        yyjson_val *value = json_member(key);
        bool is_structured = slice_is(json_string(key), "structuredContent");
        if (slice_is_among(json_string(key), "content isError _meta") ||
            (is_structured && repeats_parts(arena, value, list))) {
            continue;
        }
        PUT(&rest, rest.len > 0 ? "," : "{", key, ":", value);
    }
    if (rest.len > 0) {
        content.parts[content.count++] =
            (struct part){JOIN(arena, escaped(buffer_slice(&rest)), "}")};
    }
    return content;
}

/* Other fields make it data, which is shown as JSON, unless that would hold base64. */
static bool is_result(yyjson_val *value)
{
    bool has_binary = false;
    JSON_EACH (part, parts_of(value)) has_binary |= is_binary_part(part);
    return has_binary ||
           (yyjson_arr_size(parts_of(value)) > 0 &&
            json_unknown_key(value, "content isError structuredContent _meta") == NULL);
}

struct content content_of_output(struct arena *arena, struct slice output,
                                 const struct limits *limits)
{
    struct content content;
    bool may_have_parts = slice_starts_with(output, "{") && slice_contains(output, "\"content\":[");
    yyjson_val *value = may_have_parts ? json_parse(arena, output) : NULL;
    if (is_result(value)) {
        content = read_result(arena, value, limits->image_bytes);
    } else if (slice_starts_with(output, "\"")) {
        content = content_of_text(arena, json_inside(output));
    } else {
        struct buffer text = buffer_in(arena);
        text_put_json_clipped(&text, output, as_size(limits->tool_output_bytes));
        return content_of_text(arena, buffer_slice(&text));
    }
    return clip(arena, content, as_size(limits->tool_output_bytes));
}

size_t content_largest_image(struct content content)
{
    size_t largest = 0;
    for (size_t i = 0; i < content.count; i++) {
        if (part_is_media(&content.parts[i]) && !part_is_pdf(&content.parts[i]))
            largest = MAX_OF(largest, content.parts[i].data.len);
    }
    return largest;
}

struct content content_after_note(struct arena *arena, struct slice note, struct content content)
{
    if (note.len == 0) return content;
    struct part *parts = ARENA_ARRAY(arena, struct part, content.count + 1);
    parts[0] = (struct part){.data = note};
    memcpy(parts + 1, content.parts, content.count * sizeof *parts);
    return (struct content){parts, content.count + 1};
}
