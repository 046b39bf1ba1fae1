/* The commands that set an instance up, check a config and shut it down. */
#include "commands/command.h"
#include "tools/tools.h"

enum { LEAST_VALUE_LIMIT = 1024, SENDER_LETTERS = 8 };

static void use_postgres(struct command *command, struct slice schema)
{
    struct store *store = &command->instance->store;
    const char *complaint =
        postgres_init(&store->postgres, schema, bridge_random_name(store->bridge, SENDER_LETTERS));
    if (complaint != NULL) {
        command_refuse(command, "configuration",
                       JOIN(command->scratch, "the name of a schema ", complaint));
    } else {
        store->dialect = &postgres_dialect;
    }
}

static void configure(struct command *command)
{
    cairn *instance = command->instance;
    struct fields *fields = &command->fields;
    struct log_limits limits = {
        fields_number(fields, "prompt_bytes", 1, instance->limits.prompt_bytes),
        fields_number(fields, "queued_turns", 1, instance->limits.queued_turns),
        fields_number(fields, "page_bytes", 1, instance->limits.page_bytes),
    };
    uint64_t value_limit = fields_number(fields, "value_limit", LEAST_VALUE_LIMIT, UINT64_MAX);
    bool shared = fields_flag(fields, "shared", true);
    bool has_overview = fields_flag(fields, "overview", true);
    bool takes_all_spans = fields_flag(fields, "all_spans", false);
    bool takes_spans = fields_flag(fields, "spans", false);
    bool takes_gets = fields_flag(fields, "http_get", false);
    bool takes_yields = fields_flag(fields, "yield", false);
    bool takes_fallbacks = fields_flag(fields, "fallbacks", false);
    bool reads_doubles = fields_flag(fields, "doubles", false);
    bool traces = fields_flag(fields, "trace", false);
    bool traces_content = fields_flag(fields, "trace_content", false);
    struct slice schema = fields_text(fields, "postgres_schema");
    if (instance->has_begun) fields->error = slice_of("configure must be the first command");
    if (fields->error.len > 0) return;

    if (fields_value(fields, "postgres_schema") != NULL) use_postgres(command, schema);
    if (command->replied) return;

    instance->limits = limits;
    instance->store.value_limit = value_limit;
    instance->store.shared = shared;
    instance->store.has_overview = has_overview;
    instance->bridge.takes_all_spans = takes_all_spans;
    instance->bridge.takes_spans = takes_spans;
    instance->bridge.takes_gets = takes_gets;
    instance->bridge.takes_yields = takes_yields;
    instance->bridge.takes_fallbacks = takes_fallbacks;
    instance->bridge.reads_doubles = reads_doubles;
    instance->bridge.traces = traces;
    instance->bridge.traces_content = traces_content;
    struct buffer *out = &command->out;
    PUT(out, "{\"prompt_bytes\":", MIN_OF(limits.prompt_bytes, value_limit));
    if (store_is_postgres(&instance->store))
        PUT(out,
            ",\"channel\":", quoted(postgres_channel(&instance->store.postgres, command->scratch)));
    command_reply(command, JOIN(command->scratch, buffer_slice(out), "}"));
}

const struct command_kind configure_command = {
    "configure",
    "value_limit postgres_schema shared overview spans all_spans http_get yield trace "
    "trace_content "
    "fallbacks doubles prompt_bytes queued_turns page_bytes",
    .check = configure};

static struct slice read_config(struct config *config, struct bridge *bridge, yyjson_val *json,
                                bool has_scope)
{
    struct slice error = tools_configure(config, bridge, json);
    if (error.len > 0) return error;
    if (has_scope) return config->scope.len > 0 ? NO_SLICE : slice_of("`scope` is required");
    bool names_one = config->scope.len + config->session_id.len > 0;
    return names_one ? slice_of("`scope` and `session_id` are for `open` alone") : NO_SLICE;
}

bool command_configure(struct command *command, yyjson_val *json, bool has_scope)
{
    cairn *instance = command->instance;
    if (instance->is_configured) {
        command_refuse(command, "invalid", slice_of("the runtime is already open"));
        return false;
    }
    struct slice error =
        read_config(&instance->scheduler.config, &instance->bridge, json, has_scope);
    if (error.len > 0) command_refuse(command, "configuration", error);
    return instance->is_configured = error.len == 0;
}

static void check_config(struct command *command)
{
    struct config config = {.arena.heap = command->scratch->heap};
    struct slice error =
        tools_configure(&config, &command->instance->bridge, command->fields.object);
    if (error.len > 0) {
        command_refuse(command, "configuration", error);
    } else {
        command_reply(command, slice_of("null"));
    }
    arena_free(&config.arena);
}

const struct command_kind check_command = {"check", .check = check_config};

/* While it drains, the instance still takes commands, so that readers see the work end. */
static void begin_closing(struct command *command)
{
    cairn *instance = command->instance;
    uint64_t drain_ms = fields_number(&command->fields, "drain_ms", 0, 0);
    if (command->fields.error.len > 0) return;
    bridge_read_now(&instance->bridge);
    scheduler_drain(&instance->scheduler, drain_ms);
    instance->is_closed = drain_ms == 0;
    /* A second one only brings the first's deadline forward. */
    if (instance->closer != 0) {
        command_reply(command, slice_of("null"));
    } else {
        instance->closer = command->id;
        command->replied = true;
    }
}

const struct command_kind close_command = {"close", "drain_ms", .check = begin_closing};
