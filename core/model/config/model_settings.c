#include "model/config/model_settings.h"

#include "model/output/schema_check.h"

enum { MOST_NESTING = 64 };

static yyjson_val *keep(struct arena *arena, struct fields *fields, yyjson_val *value)
{
    return json_parse(arena, JOIN(fields->arena, value));
}

static void read_temperature(struct model_settings *settings, struct arena *arena,
                             struct fields *fields)
{
    yyjson_val *value = json_get(fields->object, "temperature"); /* NaN arrives as null. */
    if (value == NULL) return;
    settings->temperature = JOIN(arena, value);
    if (!yyjson_is_raw(value) || slice_starts_with(settings->temperature, "-")) {
        fields_refuse(fields, "temperature", slice_of("must be a number from 0 up"));
    }
}

static enum tool_choice choice_of(struct slice word)
{
    if (slice_is(word, "auto")) return CHOICE_AUTO;
    if (slice_is(word, "none")) return CHOICE_NONE;
    return slice_is(word, "required") || slice_is(word, "any") ? CHOICE_REQUIRED : CHOICE_UNSET;
}

/* Takes the spelling of any of the three APIs, so that a setting outlives a change of provider. */
static void read_tool_choice(struct model_settings *settings, struct arena *arena,
                             struct fields *fields)
{
    yyjson_val *value = fields_value(fields, "tool_choice");
    if (value == NULL) return;
    struct slice type = yyjson_is_str(value) ? json_string(value) : json_get_string(value, "type");
    struct slice name = json_get_string(value, "name");
    if (name.len == 0) name = json_get_string(json_get(value, "function"), "name");
    /* Responses names a tool of its own by the type alone. */
    bool needs_name = slice_is(type, "tool") || slice_is(type, "function");
    if (name.len == 0 && !needs_name && choice_of(type) == CHOICE_UNSET) {
        name = json_get_string(value, "type");
    }

    settings->tool_choice = name.len > 0 ? CHOICE_NAMED : choice_of(type);
    settings->forced_tool = arena_keep(arena, name);
    settings->one_call = json_get_true(value, "disable_parallel_tool_use");
    if (settings->tool_choice == CHOICE_UNSET ||
        (name.len > 0 && choice_of(type) != CHOICE_UNSET) ||
        json_unknown_key(value, "type name function disable_parallel_tool_use") != NULL) {
        fields_refuse(
            fields, "tool_choice",
            slice_of("must be \"auto\", \"none\", \"required\" or {type: \"tool\", name}"));
    }
}

static void read_extra_body(struct model_settings *settings, struct arena *arena,
                            struct fields *fields)
{
    static const char *const reserved[] = {
        "messages", "input", "system", "instructions", "tools", "stream", "previous_response_id"};
    yyjson_val *extra = fields_object(fields, "extra_body", MOST_NESTING);
    if (extra == NULL && settings->extra_body == NULL) return;
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (json_get(extra, reserved[i]) == NULL) continue;
        fields_refuse(fields, "extra_body",
                      JOIN(fields->arena, "cannot set \"", reserved[i], "\", which cairn writes"));
    }
    struct buffer merged = buffer_in(fields->arena);
    PUT(&merged, "{", extra != NULL ? json_inside(JOIN(fields->arena, extra)) : NO_SLICE);
    JSON_EACH_MEMBER (key, settings->extra_body) {
        bool is_set_by_name = slice_is_among(json_string(key), MODEL_SETTINGS_FIELDS) &&
                              fields_value(fields, yyjson_get_str(key)) != NULL;
        if (is_set_by_name || json_get(extra, yyjson_get_str(key)) != NULL) continue;
        buffer_comma(&merged);
        PUT(&merged, key, ":", json_member(key));
    }
    PUT(&merged, "}");
    settings->extra_body = json_parse(arena, buffer_slice(&merged));
}

static void read_provider_tools(struct model_settings *settings, struct arena *arena,
                                struct fields *fields)
{
    yyjson_val *tools = fields_value(fields, "provider_tools");
    if (tools == NULL) return;
    bool is_list = yyjson_is_arr(tools) && json_nests_within(fields->arena, tools, MOST_NESTING);
    JSON_EACH (tool, tools) is_list &= yyjson_obj_size(tool) > 0;
    if (!is_list) {
        fields_refuse(fields, "provider_tools",
                      slice_of("must be a list of tool definitions in the provider's format"));
    }
    settings->provider_tools = yyjson_arr_size(tools) > 0 ? keep(arena, fields, tools) : NULL;
}

void model_settings_read(struct model_settings *settings, struct arena *arena,
                         struct fields *fields)
{
    read_temperature(settings, arena, fields);
    read_tool_choice(settings, arena, fields);
    read_extra_body(settings, arena, fields);
    read_provider_tools(settings, arena, fields);
}

void model_settings_read_turn(struct model_settings *settings, struct arena *arena,
                              struct fields *fields)
{
    model_settings_read(settings, arena, fields);
    yyjson_val *output = fields_object(fields, "output", MOST_NESTING);
    struct slice fault = output != NULL ? output_schema_fault(fields->arena, output) : NO_SLICE;
    if (fault.len > 0) fields_refuse(fields, "output", fault);
    yyjson_val *tools = fields_value(fields, "tools");
    if (tools == NULL) return;
    bool is_list = yyjson_is_arr(tools);
    JSON_EACH (name, tools) is_list &= yyjson_is_str(name);
    if (!is_list) fields_refuse(fields, "tools", slice_of("must be a list of the names of tools"));
    if (is_list) settings->tools = keep(arena, fields, tools);
}

bool model_settings_allow(const struct model_settings *settings, struct slice tool)
{
    JSON_EACH (name, settings->tools) {
        if (slice_equals(json_string(name), tool)) return true;
    }
    return settings->tools == NULL;
}

void model_settings_put(struct buffer *out, const struct fields *fields)
{
    JSON_EACH_MEMBER (key, fields->object) {
        if (!slice_is_among(json_string(key), TURN_SETTINGS_FIELDS)) continue;
        buffer_comma(out);
        PUT(out, key, ":", json_member(key));
    }
}

bool model_settings_has_provider_tool(const struct model_settings *settings, struct slice name)
{
    JSON_EACH (tool, settings->provider_tools) {
        if (slice_equals(json_get_string(tool, "name"), name) ||
            slice_equals(json_get_string(tool, "type"), name)) {
            return true;
        }
    }
    return false;
}
