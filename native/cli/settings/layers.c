#include "cli/settings/layers.h"

#include "tools/encoding.h"

/* These may hold tokens, and an imported session must not bring any. */
#define PRIVATE "extra_body provider_tools"
#define OF_ONE_PROVIDER PRIVATE " headers subscription context_window"
/* A layer replaces only the members that it has of these. */
#define TABLES "limits prices headers extra_body"

static yyjson_val *object_of(struct buffer *members)
{
    return json_parse(members->arena, JOIN(members->arena, "{", buffer_slice(members), "}"));
}

static void put_member(struct buffer *members, yyjson_val *key, yyjson_val *value)
{
    buffer_comma(members);
    PUT(members, key, ":", value);
}

static yyjson_val *member_named(yyjson_val *object, yyjson_val *key)
{
    return yyjson_obj_getn(object, json_string(key).ptr, json_string(key).len);
}

static yyjson_val *filter(struct arena *arena, yyjson_val *object, const char *keys, bool keeps)
{
    struct buffer members = buffer_in(arena);
    JSON_EACH_MEMBER (key, object) {
        if (slice_is_among(json_string(key), keys) == keeps)
            put_member(&members, key, json_member(key));
    }
    return object_of(&members);
}

static yyjson_val *without(struct arena *arena, yyjson_val *object, const char *keys)
{
    return filter(arena, object, keys, false);
}

/* The members of `under` come first, since the later of two spellings of a header counts. */
static struct buffer uncovered(struct arena *arena, yyjson_val *under, yyjson_val *over)
{
    struct buffer members = buffer_in(arena);
    JSON_EACH_MEMBER (key, under) {
        if (member_named(over, key) == NULL) put_member(&members, key, json_member(key));
    }
    return members;
}

static yyjson_val *overlay_table(struct arena *arena, yyjson_val *under, yyjson_val *over)
{
    struct buffer members = uncovered(arena, under, over);
    JSON_EACH_MEMBER (key, over) put_member(&members, key, json_member(key));
    return object_of(&members);
}

static yyjson_val *overlay(struct arena *arena, yyjson_val *under, yyjson_val *over)
{
    struct buffer members = uncovered(arena, under, over);
    JSON_EACH_MEMBER (key, over) {
        yyjson_val *value = json_member(key);
        if (slice_is_among(json_string(key), TABLES) && yyjson_is_obj(value))
            value = overlay_table(arena, member_named(under, key), value);
        put_member(&members, key, value);
    }
    return object_of(&members);
}

/* A null has hidden what a lower layer says, and its work is done. One in `extra_body` has more. */
static yyjson_val *without_nulls(struct arena *arena, yyjson_val *object)
{
    struct buffer members = buffer_in(arena);
    JSON_EACH_MEMBER (key, object) {
        if (json_present(json_member(key))) put_member(&members, key, json_member(key));
    }
    return yyjson_is_obj(object) ? object_of(&members) : object;
}

static yyjson_val *settle(struct arena *arena, yyjson_val *config)
{
    struct buffer members = buffer_in(arena);
    JSON_EACH_MEMBER (key, without_nulls(arena, config)) {
        bool is_table = slice_is_among(json_string(key), "limits prices headers");
        put_member(&members, key,
                   is_table ? without_nulls(arena, json_member(key)) : json_member(key));
    }
    return object_of(&members);
}

static yyjson_val *read_dollars(struct program *program, const char *text)
{
    struct arena *scratch = &program->scratch;
    yyjson_val *dollars = json_parse(scratch, JOIN(scratch, text[0] == '.' ? "0" : "", text));
    if (!(json_to_double(dollars) > 0))
        FAIL(program, EXIT_USAGE, "--max-cost takes a number of dollars above 0, such as 2.50");
    return dollars;
}

static yyjson_val *read_flags(struct program *program)
{
    const struct options *options = &program->options;
    struct arena *scratch = &program->scratch;
    struct buffer flags = buffer_in(scratch);
    if (options->thinking != NULL)
        PUT(&flags, ",\"thinking\":", quoted(slice_of(options->thinking)));
    if (options->socket != NULL) PUT(&flags, ",\"subscription\":true");
    if (options->subagents != NULL) PUT(&flags, ",\"subagents\":true");
    if (options->code_mode != NULL || options->executor != NULL)
        PUT(&flags, ",\"code_mode\":true,\"remote\":", (bool)(options->executor != NULL));
    if (options->max_cost != NULL)
        PUT(&flags, ",\"limits\":{\"cost\":", read_dollars(program, options->max_cost), "}");
    return json_parse(scratch, JOIN(scratch, "{", slice_from(buffer_slice(&flags), 1), "}"));
}

static yyjson_val *read_given(struct program *program)
{
    const char *text = program->options.config != NULL ? program->options.config : "{}";
    yyjson_val *given = json_parse(&program->scratch, without_mark(slice_of(text)));
    if (!yyjson_is_obj(given)) FAIL(program, EXIT_USAGE, "--config is not a JSON object");
    JSON_EACH_MEMBER (key, given) {
        if (slice_is_among(json_string(key), CONFIG_GRANTS))
            FAIL(program, EXIT_USAGE, "--config cannot set ", key, ": only the settings file can");
    }
    return given;
}

struct layers layers_merge(struct program *program, yyjson_val *stored, bool stored_fits,
                           bool file_fits)
{
    struct arena *scratch = &program->scratch;
    yyjson_val *file = without(scratch, program->config.json.root, CONFIG_GRANTS " provider model");
    if (!file_fits) file = without(scratch, file, OF_ONE_PROVIDER);
    stored = without(scratch, stored, CONFIG_GRANTS " headers " PRIVATE);
    if (!stored_fits) stored = without(scratch, stored, OF_ONE_PROVIDER);

    yyjson_val *given = overlay(scratch, read_given(program), read_flags(program));
    yyjson_val *own = overlay(scratch, stored, given);
    yyjson_val *whole = settle(scratch, overlay(scratch, file, own));
    return (struct layers){whole, without(scratch, own, "headers " PRIVATE),
                           filter(scratch, given, PRIVATE, true)};
}

static bool is_mark(char byte)
{
    return strchr("`\".:[ ", byte) != NULL;
}

/* The longest key of `object` that `text` begins with as a word, or NULL. */
static yyjson_val *key_at(yyjson_val *object, struct slice text)
{
    yyjson_val *found = NULL;
    JSON_EACH_MEMBER (key, object) {
        struct slice name = json_string(key);
        if (name.len > json_string(found).len && name.len < text.len &&
            memcmp(text.ptr, name.ptr, name.len) == 0 && is_mark(text.ptr[name.len]))
            found = key;
    }
    return found;
}

/* The key of `object` that `*error` names first, or NULL. Moves `*error` past the name. */
static yyjson_val *named_key(yyjson_val *object, struct slice *error)
{
    for (size_t at = 0; at < error->len; at++) {
        if (at > 0 && !is_mark(error->ptr[at - 1])) continue;
        yyjson_val *key = key_at(object, slice_from(*error, at));
        if (key == NULL) continue;
        *error = slice_from(*error, at + json_string(key).len);
        return key;
    }
    return NULL;
}

/* The core names the way to a value, as in: prices["gpt-5"]: `input` must be... */
_Noreturn void layers_refuse(struct program *program, yyjson_val *whole, struct slice error)
{
    struct arena *scratch = &program->scratch;
    struct slice rest = error;
    yyjson_val *used = whole;
    yyjson_val *written = program->config.json.root;
    for (yyjson_val *key; (key = named_key(used, &rest)) != NULL; used = json_member(key))
        written = member_named(written, key);
    if (used != whole && written != NULL &&
        slice_equals(JOIN(scratch, written), JOIN(scratch, used)))
        config_refuse(program, written, error);
    program_fail(program, EXIT_USAGE, error);
}
