/* The commands of a host that leaves it to the scheduler which sessions are driven. */
#include "commands/order.h"

enum {
    MOST_DEFAULT_CONCURRENCY = 1024,
    USUAL_DESCRIPTORS = 1024,
    DEFAULT_ACTIVE_BYTES = 512 << 20,
    DEFAULT_IDLE_MS = 30000,
    DEFAULT_IDLE_BYTES = 32 << 20,
    DEFAULT_LEASE_MS = 10000,
    LEAST_LEASE_MS = 30,
    NAME_BYTES = 64,
};

/* Stored with turns, so it covers only what the user wrote, and must not change in a release. */
static struct slice settings_digest(struct arena *arena, yyjson_val *config)
{
    uint64_t tools = 0;
    JSON_EACH (tool, json_get(config, "tools")) {
        tools += slice_hash(JOIN(arena, json_get(tool, "name"), json_get(tool, "description"),
                                 json_get(tool, "parameters"), json_get(tool, "approval"),
                                 json_get(tool, "replay")));
    }
    struct slice text = JOIN(arena, json_get(config, "provider"), json_get(config, "model"),
                             json_get(config, "instructions"), tools);
    return JOIN(arena, "#", slice_hash(text));
}

/* An agent that has been given a name keeps the turns that it began without one. */
static void read_owners(struct serving *serving, struct fields *fields)
{
    struct slice name = fields_name(fields, "name", NAME_BYTES);
    struct slice owner = fields_id(fields, "owner", OWNER_BYTES);
    if (!config_is_word(name))
        fields_refuse(fields, "name", slice_of("may hold only letters, digits, _ and -"));
    if (!serving->drives && name.len + owner.len == 0) {
        fields_refuse(fields, "name",
                      slice_of("must say who runs the turns of an agent that does not `drive`"));
    }
    if (owner.len == 0) owner = settings_digest(fields->arena, fields_value(fields, "config"));
    serving->owner = name.len > 0 ? name : owner;
    serving->former_owner = name.len > 0 ? owner : NO_SLICE;
}

static void serve(struct command *command)
{
    cairn *instance = command->instance;
    struct fields *fields = &command->fields;
    fields_require(fields, "config");
    unsigned liveness = fields_choice(fields, "liveness", "alone lock lease");
    bool keeps_idle = yyjson_is_false(fields_value(fields, "idle_ms"));
    /* Each turn has a socket, and its tools need as many again. */
    uint64_t concurrency = MIN_OF(fields_number(fields, "descriptors", 2, USUAL_DESCRIPTORS) / 2,
                                  MOST_DEFAULT_CONCURRENCY);
    struct serving serving = {
        .concurrency = fields_number(fields, "concurrency", 1, concurrency),
        .active_bytes = fields_number(fields, "active_bytes", 1, DEFAULT_ACTIVE_BYTES),
        .idle_ms = keeps_idle ? UINT64_MAX : fields_number(fields, "idle_ms", 0, DEFAULT_IDLE_MS),
        .idle_bytes = fields_number(fields, "idle_bytes", 0, DEFAULT_IDLE_BYTES),
        .lease_ms = fields_number(fields, "lease_ms", LEAST_LEASE_MS, DEFAULT_LEASE_MS),
        .liveness = liveness != 0            ? liveness - 1
                    : instance->store.shared ? LIVENESS_LEASE
                                             : LIVENESS_ALONE,
        .drives = fields_flag(fields, "drive", true),
        .has_timers = fields_flag(fields, "timers", true),
        .only_submitted = fields_flag(fields, "only_submitted", false),
        .on_request = fields_flag(fields, "on_request", false),
        .host_keeps_results = fields_flag(fields, "keeps_results", false),
    };
    read_owners(&serving, fields);
    if (fields->error.len > 0) command_refuse(command, "configuration", fields->error);
    if (command->replied ||
        !command_configure(command, fields_value(fields, "config"), serving.on_request)) {
        return;
    }

    struct arena *arena = &instance->scheduler.config.arena;
    serving.owner = arena_keep(arena, serving.owner);
    serving.former_owner = arena_keep(arena, serving.former_owner);
    if (!json_present(json_get(fields_value(fields, "config"), "event_coalesce_ms"))) {
        serving.least_coalesce_ms = instance->scheduler.config.event_coalesce_ms;
    }
    scheduler_serve(&instance->scheduler, &serving);
    instance->has_begun = true;
    command_reply(command, slice_of("null"));
}

const struct command_kind serve_command = {
    "serve",
    "config name owner concurrency descriptors active_bytes idle_ms idle_bytes liveness "
    "lease_ms drive timers "
    "only_submitted on_request keeps_results",
    .check = serve};

static bool sweeps(const struct serving *serving)
{
    return serving->drives && !serving->only_submitted;
}

static void check_resume(struct command *command)
{
    struct scheduler *scheduler = &command->instance->scheduler;
    bool takes_over = fields_flag(&command->fields, "take_over", false);
    bool on_request = scheduler->serving.on_request;
    if (fields_number(&command->fields, "through", 0, UINT64_MAX) != UINT64_MAX && !on_request)
        fields_refuse(&command->fields, "through", slice_of("needs `on_request`"));
    if (!scheduler->is_serving) {
        command_refuse(command, "invalid", slice_of("resume: `serve` must come first"));
    } else if (takes_over || on_request || fields_value(&command->fields, "scope") != NULL) {
        command_read_scope(command);
    } else if (sweeps(&scheduler->serving) && command->fields.error.len == 0) {
        sweep_expect_resume(scheduler);
    }
}

static void start_resume(struct command *command)
{
    struct scheduler *scheduler = &command->instance->scheduler;
    if (command->scope_name.len > 0) {
        bool takes_over = json_get_true(command->fields.object, "take_over");
        command->queue->take_up.through = fields_number(&command->fields, "through", 0, UINT64_MAX);
        take_up_resume(command->queue, WAKE_ASKED | (takes_over ? WAKE_TAKE_OVER : 0), command->id);
    } else if (sweeps(&scheduler->serving)) {
        sweep_resume(scheduler, command->id);
    } else {
        bridge_reply(scheduler->bridge, command->id, slice_of("null"));
    }
    order_retire(command);
}

const struct command_kind resume_command = {"resume", "scope take_over through",
                                            .check = check_resume, .start = start_resume};

static void check_watch(struct command *command)
{
    command_read_scope(command);
    fields_require(&command->fields, "milliseconds");
    fields_number(&command->fields, "milliseconds", 0, 0);
}

/* The log has been read to its end, so whatever is found from now on is published. */
static void decide_watch(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    uint64_t until =
        command->instance->bridge.now + json_get_number(command->fields.object, "milliseconds");
    command->scope->was_absent = command->scope->id == 0;
    command->queue->watch_until = MAX_OF(command->queue->watch_until, until);
    command_reply(command, slice_of("null"));
}

const struct command_kind watch_command = {"watch", "scope milliseconds", .check = check_watch,
                                           .decide = decide_watch};

static void notify(struct command *command)
{
    struct scheduler *scheduler = &command->instance->scheduler;
    struct fields *fields = &command->fields;
    struct slice notice = fields_text(fields, "notice");
    bool is_listening = fields_flag(fields, "listening", scheduler->fleet.is_listening);
    if (!scheduler->is_serving) fields->error = slice_of("notify: `serve` must come first");
    if (fields->error.len > 0) return;
    if (is_listening != scheduler->fleet.is_listening)
        fleet_note_listening(scheduler, is_listening);
    fleet_hear(scheduler, notice);
    command_reply(command, slice_of("null"));
}

const struct command_kind notify_command = {"notify", "notice listening", .check = notify};
