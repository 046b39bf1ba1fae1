#include "model/config/config.h"

#include "base/text.h"
#include "journal/records/usage.h"
#include "model/config/schema.h"

enum {
    SCOPE_BYTES = 512,
    WORD_BYTES = 64, /* Providers allow no more in a tool's name or a cache key. */
    MODEL_BYTES = 256,
    ENDPOINT_BYTES = 4096,
    MOST_TOOLS = 4096,
    DEFAULT_COALESCE_MS = 16,
};

const char *thinking_name(enum thinking thinking)
{
    static const char *const names[] = {"", "none", "low", "medium", "high", "xhigh", "max"};
    return names[thinking];
}

bool config_is_word(struct slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        bool letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
        if (!letter && (c < '0' || c > '9') && c != '_' && c != '-') return false;
    }
    return true;
}

static struct slice read_word(struct fields *fields, const char *key)
{
    struct slice word = fields_name(fields, key, WORD_BYTES);
    if (!config_is_word(word)) {
        fields_refuse(
            fields, key,
            JOIN(fields->arena, "may hold only letters, digits, _ and -, unlike ", quoted(word)));
    }
    return word;
}

static struct slice read_line(struct fields *fields, const char *key, size_t longest)
{
    struct slice line = fields_id(fields, key, longest);
    if (text_has_control(line)) fields_refuse(fields, key, slice_of("holds a control character"));
    return line;
}

/* Only the bridge calls it a scope. */
static struct slice read_scope(struct fields *fields, const char *key)
{
    fields->subject = "a session's name";
    struct slice name = read_line(fields, key, SCOPE_BYTES);
    fields->subject = NULL;
    return name;
}

struct slice config_read_scope(struct fields *fields, const char *key)
{
    fields_require(fields, key);
    return read_scope(fields, key);
}

static struct slice read_endpoint(struct fields *fields)
{
    fields_require(fields, "endpoint");
    struct slice url = read_line(fields, "endpoint", ENDPOINT_BYTES);
    while (url.len > 0 && url.ptr[url.len - 1] == '/') url.len--;

    bool secure = slice_starts_with(url, "https://");
    struct slice rest = slice_from(url, secure ? 8 : 7);
    struct slice authority = slice_split(&rest, '/');
    if (!(secure || slice_starts_with(url, "http://")) || authority.len == 0 ||
        slice_contains(url, " ")) {
        fields_refuse(fields, "endpoint", slice_of("must be an http or https URL"));
    } else if (slice_contains(authority, "@")) {
        fields_refuse(fields, "endpoint", slice_of("must hold no credentials: the host adds them"));
    }
    return url;
}

static void read_limits(struct fields *config, struct limits *limits)
{
#define LIMIT_NAME(name, initial, least) #name " "
#define LIMIT_ROW(name, initial, least) {#name, offsetof(struct limits, name), initial, least},
    static const struct {
        const char *name;
        uint32_t offset, initial, least;
    } rows[] = {LIMITS(LIMIT_ROW)};

    yyjson_val *json = fields_value(config, "limits");
    struct fields fields =
        fields_open(config->arena, json, slice_of("limits"), LIMITS(LIMIT_NAME) "cost");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        uint64_t value = fields_number(&fields, rows[i].name, rows[i].least, rows[i].initial);
        memcpy((char *)limits + rows[i].offset, &value, sizeof value);
    }
    yyjson_val *cost = json_get(json, "cost"); /* NaN arrives as null. */
    limits->cost = billionths_of(json_to_double(cost));
    if (cost != NULL && limits->cost == 0)
        fields_refuse(&fields, "cost", slice_of("must be a number of dollars above 0"));
    if (json != NULL) fields_merge(config, &fields);
}

static bool precedes(struct slice a, struct slice b)
{
    int order = a.len > 0 && b.len > 0 ? memcmp(a.ptr, b.ptr, MIN_OF(a.len, b.len)) : 0;
    return order != 0 ? order < 0 : a.len < b.len;
}

/* Where the tool of that name is, or would go. */
static size_t place_of(const struct config *config, struct slice name)
{
    size_t low = 0;
    for (size_t high = config->tool_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (precedes(config->tools[middle].name, name)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const struct tool *config_find_tool(const struct config *config, struct slice name)
{
    size_t place = place_of(config, name);
    bool found = place < config->tool_count && slice_equals(config->tools[place].name, name);
    return found ? &config->tools[place] : NULL;
}

void config_check_tool_names(const struct config *config, struct fields *fields)
{
    if (config->remote || config->hands) return;
    JSON_EACH (name, fields_value(fields, "tools")) {
        if (config_find_tool(config, json_string(name)) != NULL) continue;
        fields_refuse(fields, "tools",
                      JOIN(fields->arena, "names ",
                           quoted(text_head(json_string(name), WORD_BYTES)),
                           ", and there is no such tool"));
    }
}

bool config_add_tool(struct config *config, const struct tool *tool)
{
    if (config_find_tool(config, tool->name) != NULL) return false;
    size_t count = config->tool_count;
    if (count == config->tool_capacity) {
        config->tool_capacity = MAX_OF(count * 2, 4);
        struct tool *grown = ARENA_ARRAY(&config->arena, struct tool, config->tool_capacity);
        if (count > 0) memcpy(grown, config->tools, count * sizeof *tool);
        config->tools = grown;
    }
    struct tool *place = config->tools + place_of(config, tool->name);
    memmove(place + 1, place, (size_t)(config->tools + count - place) * sizeof *tool);
    *place = *tool;
    config->tool_count++;
    return true;
}

static void read_schema(struct config *config, struct fields *fields, struct tool *tool)
{
    yyjson_val *schema = fields_object(fields, "parameters", as_size(config->limits.nesting));
    tool->parameters = slice_of("{\"type\":\"object\",\"properties\":{}}");
    if (yyjson_obj_size(schema) == 0) return;
    if (!schema_admits_objects(schema)) {
        fields_refuse(fields, "parameters", slice_of("must be a JSON Schema of type \"object\""));
    }
    struct slice json = JOIN(fields->arena, schema);
    if (json_get(schema, "type") == NULL) {
        json = JOIN(fields->arena, "{\"type\":\"object\",", slice_from(json, 1));
    }
    tool->parameters = arena_keep(&config->arena, json);
    struct slice sent = schema_for_providers(fields->arena, schema);
    if (!slice_equals(sent, json)) tool->sent_parameters = arena_keep(&config->arena, sent);
}

void config_read_tools(struct config *config, struct fields *fields)
{
    yyjson_val *tools = fields_value(fields, "tools");
    if (tools != NULL && (!yyjson_is_arr(tools) || yyjson_arr_size(tools) > MOST_TOOLS)) {
        fields_refuse(fields, "tools",
                      JOIN(fields->arena, "must be a list of at most ", MOST_TOOLS));
    }
    JSON_EACH (json, tools) {
        if (fields->error.len > 0) return;
        struct fields entry = fields_open(
            fields->arena, json, JOIN(fields->arena, "tools[", config->tool_count, "]"),
            "name description parameters replay approval check check_early validate serial "
            "suspend timeout_ms");
        fields_require(&entry, "name");
        struct tool tool = {0};
        tool.name = arena_keep(&config->arena, read_word(&entry, "name"));
        tool.description = arena_keep(
            &config->arena, JOIN(fields->arena, escaped(fields_text(&entry, "description"))));
        read_schema(config, &entry, &tool);
        tool.replay_safe = fields_choice(&entry, "replay", "safe never") == 1;
        tool.approval = fields_flag(&entry, "approval", false);
        tool.check_early = fields_flag(&entry, "check_early", false);
        tool.check = fields_flag(&entry, "check", false) || tool.check_early;
        tool.suspends = fields_flag(&entry, "suspend", false);
        tool.timeout_ms = fields_number(&entry, "timeout_ms", 1, 0);
        if (tool.timeout_ms != 0 && !tool.suspends)
            fields_refuse(&entry, "timeout_ms", slice_of("is for a tool that nothing runs"));
        tool.validate =
            fields_flag(&entry, "validate", (tool.approval || tool.suspends) && !tool.check);
        tool.serial = fields_flag(&entry, "serial", false);
        config->has_serial_tool |= tool.serial;
        if (!config_add_tool(config, &tool)) {
            fields_refuse(&entry, "name", JOIN(fields->arena, quoted(tool.name), " is used twice"));
        }
        fields_merge(fields, &entry);
    }
}

void config_read_service(struct config *config, struct arena *arena, struct fields *fields)
{
    config->endpoint = arena_keep(arena, read_endpoint(fields));
    config->gateway = fields_choice(fields, "gateway", "vercel") != 0;
    config->model = arena_keep(arena, read_line(fields, "model", MODEL_BYTES));
    config->keys_by_context = fields_flag(fields, "keys_by_context", false);
}

static void read_model(struct config *config, struct fields *fields)
{
    config_read_service(config, &config->arena, fields);
    config->is_first_service = true;
    config->thinking = fields_choice(fields, "thinking", "none low medium high xhigh max");
    config->context_window = fields_number(fields, "context_window", 1, 0);

    config->subscription = fields_flag(fields, "subscription", false);
    config->optional_tools = fields_flag(fields, "optional_tools", false);
    model_settings_read(&config->settings, &config->arena, fields);
}

struct fields config_read(struct config *config, struct arena *scratch, yyjson_val *json)
{
    struct arena *arena = &config->arena;
    struct fields fields =
        fields_open(scratch, json, NO_SLICE,
                    "scope session_id subscription thinking instructions "
                    "tools subagents code_mode remote executor hands context_window "
                    "event_coalesce_ms limits optional_tools ask_instructions "
                    "check_output prices fallbacks " SERVICE_FIELDS " " MODEL_SETTINGS_FIELDS);
    config->scope = arena_keep(arena, read_scope(&fields, "scope"));
    config->session_id = arena_keep(arena, read_word(&fields, "session_id"));
    read_model(config, &fields);
    read_limits(&fields, &config->limits);
    config_read_tools(config, &fields);

    struct slice instructions = JOIN(scratch, escaped(fields_text(&fields, "instructions")));
    if (!text_is_blank(instructions)) config->instructions = arena_keep(arena, instructions);
    config->event_coalesce_ms = fields_number(&fields, "event_coalesce_ms", 0, DEFAULT_COALESCE_MS);
    config->asks_instructions = fields_flag(&fields, "ask_instructions", false);
    config->checks_output = fields_flag(&fields, "check_output", false);
    config->subagents = fields_flag(&fields, "subagents", false);
    config->remote = fields_flag(&fields, "remote", false);
    config->hands = fields_flag(&fields, "hands", false);
    config->local_engine = fields_flag(&fields, "code_mode", false);
    config->code_mode = config->local_engine || config->remote || config->hands;
    config->executor = arena_keep(arena, read_line(&fields, "executor", WORD_BYTES));
    if (config->executor.len == 0) config->executor = slice_of("default");
    return fields;
}
