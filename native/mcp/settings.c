#include "mcp/settings.h"

#include "base/text.h"
#include "host/secrets.h"
#include "model/config/config.h"
#include "tools/paths.h"

enum { NAME_BYTES = 32, START_SECONDS = 30, MOST_SECONDS = 86400 };

#define COMMON "type disabled startup_timeout_sec tool_timeout_sec "
#define OWN_HEADERS                                                                      \
    "accept content-type content-length mcp-session-id mcp-protocol-version mcp-method " \
    "mcp-name last-event-id"

static void blame(struct mcp_reader *reader, yyjson_val *value, struct slice mistake)
{
    if (reader->blamed != NULL) return;
    reader->blamed = value;
    reader->mistake = mistake;
}

#define BLAME(reader, value, ...) blame(reader, value, JOIN((reader)->arena, __VA_ARGS__))

struct slice mcp_plain_name(struct arena *arena, struct slice name, size_t longest)
{
    struct buffer plain = buffer_in(arena);
    for (size_t i = 0; i < name.len && plain.len < longest; i++) {
        if (config_is_word((struct slice){name.ptr + i, 1})) {
            buffer_put_bytes(&plain, name.ptr + i, 1);
        } else if (!slice_ends_with(buffer_slice(&plain), "_")) {
            PUT(&plain, "_");
        }
    }
    return buffer_slice(&plain);
}

bool mcp_is_header_name(struct slice name)
{
    for (size_t i = 0; i < name.len; i++) {
        char byte = name.ptr[i];
        if (!config_is_word((struct slice){&byte, 1}) &&
            (byte == '\0' || strchr("!#$%&'*+.^`|~", byte) == NULL))
            return false;
    }
    return name.len > 0;
}

static struct slice lower_case(struct arena *arena, struct slice text)
{
    char *lower = c_string(arena, text);
    for (size_t i = 0; i < text.len; i++) lower[i] = ascii_lower(lower[i]);
    return (struct slice){lower, text.len};
}

/* A result is JSON, whose text is often JSON again, so the secret is also noted as escaped. */
static void add_secret(struct mcp_reader *reader, struct slice secret)
{
    for (int depth = 0; depth < 3 && secret.len >= SHORTEST_SECRET; depth++) {
        bool is_known = false;
        for (struct slice rest = buffer_slice(&reader->secrets); rest.len > 0;)
            is_known |= slice_equals(slice_split(&rest, '\n'), secret);
        if (!is_known) PUT(&reader->secrets, secret, "\n");
        secret = JOIN(reader->arena, escaped(text_repaired(reader->arena, secret)));
    }
}

/* Notes `value` if its name suggests a key, and what may be one if it is a URL. */
static void note_secrets(struct mcp_reader *reader, struct slice name, struct slice value)
{
    name = lower_case(reader->arena, name);
    value = trim_space(value);
    bool is_key = secrets_name_suggests_key(name) || slice_ends_with(name, "_pat");
    bool is_path = slice_starts_with(value, "/") && path_exists(reader->arena, value);
    if (slice_contains(value, "://")) {
        struct slice query = value;
        struct slice rest = slice_split(&query, '?');
        rest = slice_from(rest, slice_find(rest, 0, '/') + 2);
        struct slice host = slice_split(&rest, '/');
        struct slice password = slice_split(&host, '@');
        slice_split(&password, ':');
        if (host.len > 0) add_secret(reader, password);
        while (query.len > 0) {
            struct slice item = slice_split(&query, '&');
            if (secrets_name_suggests_key(lower_case(reader->arena, slice_split(&item, '='))))
                add_secret(reader, item);
        }
    } else if (is_key && !is_path) {
        struct slice rest = value;
        struct slice scheme = lower_case(reader->arena, slice_split(&rest, ' '));
        add_secret(reader, slice_is_among(scheme, "bearer basic token") ? trim_space(rest) : value);
    }
}

/* `inside` is what stands between `${` and `}`. */
static struct slice look_up(struct mcp_reader *reader, yyjson_val *value, struct slice inside)
{
    if (slice_is(inside, "workspaceFolder")) return slice_of(reader->workspace);
    struct slice rest = slice_starts_with(inside, "env:") ? slice_from(inside, 4) : inside;
    struct slice name = slice_split(&rest, ':');
    if (name.len == 0 || !slice_equals(name, mcp_plain_name(reader->arena, name, SIZE_MAX)) ||
        (rest.len > 0 && rest.ptr[0] != '-')) {
        BLAME(reader, value, "a variable is written as ${NAME} or ${NAME:-default}");
        return NO_SLICE;
    }
    const char *found = environment_variable(c_string(reader->arena, name));
    if (found == NULL && rest.len == 0) reader->unset = name;
    if (found != NULL) note_secrets(reader, name, slice_of(found));
    return found != NULL ? slice_of(found) : slice_from(rest, 1);
}

static struct slice expand(struct mcp_reader *reader, yyjson_val *value, const char *subject)
{
    struct slice text = json_string(value);
    if (!yyjson_is_str(value) || slice_find(text, 0, '\0') < text.len || json_was_repaired(value))
        BLAME(reader, value, subject, " must be a string of text");
    struct buffer out = buffer_in(reader->arena);
    for (size_t at = 0; at < text.len; at++) {
        if (!slice_starts_with(slice_from(text, at), "${")) {
            buffer_put_bytes(&out, text.ptr + at, 1);
            continue;
        }
        size_t end = slice_find(text, at, '}');
        size_t length = end < text.len ? end - at - 2 : 0;
        PUT(&out, look_up(reader, value, (struct slice){text.ptr + at + 2, length}));
        at = end;
    }
    return buffer_slice(&out);
}

/* Nothing expands a tilde later, since no shell starts the server. */
static struct slice expand_path(struct mcp_reader *reader, yyjson_val *value, const char *subject)
{
    return path_expand_home(reader->arena, expand(reader, value, subject));
}

/* NULL if it is absent or wrong. */
static yyjson_val *get(struct mcp_reader *reader, yyjson_val *entry, const char *key,
                       yyjson_type type, const char *what)
{
    yyjson_val *value = json_get(entry, key);
    if (json_present(value) && yyjson_get_type(value) != type)
        BLAME(reader, value, "`", key, "` must be ", what);
    return yyjson_get_type(value) == type ? value : NULL;
}

static uint64_t read_time(struct mcp_reader *reader, yyjson_val *entry, const char *key,
                          uint64_t absent)
{
    yyjson_val *value = json_get(entry, key);
    if (!json_present(value)) return absent * 1000;
    double seconds = json_to_double(value);
    if (seconds >= 1 && seconds <= MOST_SECONDS) return (uint64_t)(seconds * 1000);
    BLAME(reader, value, "`", key, "` must be a number from 1 to ", MOST_SECONDS);
    return 0;
}

static void read_command(struct mcp_reader *reader, yyjson_val *entry, struct mcp_settings *out)
{
    struct arena *arena = reader->arena;
    yyjson_val *arguments = get(reader, entry, "args", YYJSON_TYPE_ARR, "a list");
    yyjson_val *variables = get(reader, entry, "env", YYJSON_TYPE_OBJ, "an object");
    yyjson_val *command = json_get(entry, "command");
    if (trim_space(json_string(command)).len == 0)
        BLAME(reader, command, "`command` must be the name or path of a program");
    char **next = out->arguments = ARENA_ARRAY(arena, char *, yyjson_arr_size(arguments) + 2);
    *next++ = c_string(arena, expand_path(reader, command, "`command`"));
    JSON_EACH (item, arguments) {
        struct slice argument = expand(reader, item, "each of `args`");
        /* As in `--token X`, `--token=X` and `Authorization: X`. */
        size_t split = MIN_OF(slice_find(argument, 0, '='), slice_find(argument, 0, ':'));
        bool is_value = next[-1][0] == '-' && strpbrk(next[-1], "=:") == NULL &&
                        !slice_starts_with(argument, "-");
        note_secrets(reader, slice_of(is_value ? next[-1] : ""), argument);
        note_secrets(reader, (struct slice){argument.ptr, split}, slice_from(argument, split + 1));
        *next++ = c_string(arena, argument);
    }
    next = out->variables = ARENA_ARRAY(arena, char *, yyjson_obj_size(variables) + 1);
    JSON_EACH_MEMBER (key, variables) {
        struct slice name = json_string(key);
        if (name.len == 0 || slice_contains(name, "=") || text_has_control(name))
            BLAME(reader, key, key, " cannot be the name of a variable");
        struct slice value = expand(reader, json_member(key), "each value of `env`");
        note_secrets(reader, name, value);
        *next++ = c_string(arena, JOIN(arena, name, "=", value));
    }
    yyjson_val *given = json_get(entry, "cwd");
    struct slice folder = json_present(given) ? expand_path(reader, given, "`cwd`") : NO_SLICE;
    if (json_present(given) && !slice_starts_with(folder, "/") && reader->unset.len == 0)
        BLAME(reader, given, "`cwd` must begin with /, ~/ or ${workspaceFolder}");
    out->folder = folder.len > 0 ? c_string(arena, folder) : reader->folder;
}

static void read_url(struct mcp_reader *reader, yyjson_val *entry, struct mcp_settings *out)
{
    struct slice url = trim_space(expand(reader, json_get(entry, "url"), "`url`"));
    bool is_http = slice_starts_with(url, "http://") || slice_starts_with(url, "https://");
    if ((!is_http || text_has_control(url)) && reader->unset.len == 0)
        BLAME(reader, json_get(entry, "url"), "`url` must be an http or https URL");
    note_secrets(reader, NO_SLICE, url);
    out->url = c_string(reader->arena, url);
    struct buffer lines = buffer_in(reader->arena);
    JSON_EACH_MEMBER (key, get(reader, entry, "headers", YYJSON_TYPE_OBJ, "an object")) {
        struct slice name = lower_case(reader->arena, json_string(key));
        if (!mcp_is_header_name(name) || slice_is_among(name, OWN_HEADERS))
            BLAME(reader, key, "the header ", key, " cannot be set");
        struct slice value = trim_space(expand(reader, json_member(key), "each of `headers`"));
        if (text_has_control(value)) BLAME(reader, key, "the header ", key, " must be one line");
        note_secrets(reader, name, value);
        PUT(&lines, name, ": ", value, "\n");
    }
    out->headers = buffer_slice(&lines);
}

/* An `__` in it, or an `_` at an end, would let two servers make the same name. */
static struct slice make_prefix(struct mcp_reader *reader, yyjson_val *key)
{
    struct buffer words = buffer_in(reader->arena);
    for (struct slice rest = mcp_plain_name(reader->arena, json_string(key), NAME_BYTES);
         rest.len > 0;) {
        struct slice word = slice_split(&rest, '_');
        if (word.len > 0) PUT(&words, words.len > 0 ? "_" : "", word);
    }
    if (words.len == 0) BLAME(reader, key, "a server's name needs an ASCII letter or a digit");
    return JOIN(reader->arena, MCP_PREFIX, buffer_slice(&words));
}

struct mcp_settings mcp_settings_read(struct mcp_reader *reader, yyjson_val *key)
{
    yyjson_val *entry = json_member(key);
    reader->blamed = NULL;
    reader->unset = NO_SLICE;
    struct mcp_settings settings = {json_string(key), make_prefix(reader, key)};
    bool has_url = json_get(entry, "url") != NULL;
    if (has_url == (json_get(entry, "command") != NULL)) {
        BLAME(reader, key, "a server is an object with either `command` or `url`");
        return settings;
    }
    yyjson_val *type = json_get(entry, "type");
    if (slice_is(json_string(type), "sse"))
        BLAME(reader, type,
              "the old \"sse\" transport is not spoken: give the server's \"http\" URL");
    if (json_present(type) &&
        !slice_is_among(json_string(type),
                        has_url ? "http streamable-http streamableHttp" : "stdio")) {
        BLAME(reader, type, "`type` must be \"stdio\" with a `command`, or \"http\" with a `url`");
    }
    yyjson_val *unknown =
        json_unknown_key(entry, has_url ? COMMON "url headers" : COMMON "command args env cwd");
    if (unknown != NULL) {
        BLAME(reader, unknown, "a server with a ", has_url ? "`url`" : "`command`",
              " has no setting ", unknown);
    }
    settings.is_disabled =
        yyjson_is_true(get(reader, entry, "disabled", YYJSON_TYPE_BOOL, "true or false"));
    settings.start_ms = read_time(reader, entry, "startup_timeout_sec", START_SECONDS);
    settings.call_ms = read_time(reader, entry, "tool_timeout_sec", 0);
    (has_url ? read_url : read_command)(reader, entry, &settings);
    return settings;
}
