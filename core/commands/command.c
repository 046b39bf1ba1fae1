#include "commands/command.h"

#include "base/text.h"
#include "commands/order.h"
#include "journal/event.h"
#include "store/due.h"

enum { REQUEST_ID_BYTES = 256, SHOWN_NAME_BYTES = 80, MOST_TRIES = 1000 };

static const struct command_kind *const kinds[] = {
    &submit_command,    &drive_command,       &page_command,    &turn_command,
    &pending_command,   &cancel_command,      &steer_command,   &approve_command,
    &settle_command,    &open_command,        &close_command,   &scopes_command,
    &configure_command, &remove_command,      &export_command,  &import_command,
    &fork_command,      &catalog_command,     &attach_command,  &detach_command,
    &next_command,      &serve_command,       &resume_command,  &watch_command,
    &notify_command,    &check_command,       &resolve_command, &call_command,
    &progress_command,  &approvals_command,   &retry_command,   &rewind_command,
    &prune_command,     &messages_command,    &usage_command,   &timeline_command,
    &overview_command,  &daily_usage_command,
};

static const struct command_kind *kind_named(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (slice_is(name, kinds[i]->name)) return kinds[i];
    }
    return NULL;
}

void command_reply(struct command *command, struct slice json)
{
    bridge_reply(&command->instance->bridge, command->id, json);
    if (command->kind->wakes && command->queue != NULL)
        take_up_wake(command->queue, WAKE_COMMANDED);
    order_retire(command);
}

void command_refuse(struct command *command, const char *kind, struct slice error)
{
    bridge_refuse(&command->instance->bridge, command->id, kind, error);
    order_retire(command);
}

void command_fail(struct command *command, const struct fault *fault)
{
    command_refuse(command, fault->kind, fault->message);
}

void command_free(struct command *command)
{
    struct bridge *bridge = &command->instance->bridge;
    list_remove(&command->job.node);
    if (command->release != NULL) command->release(command);
    bridge_abandon(bridge, &command->wait);
    scan_stop(&command->scan);
    buffer_free(&command->out);
    arena_free(&command->arena);
    heap_free(&bridge->heap, command);
}

static void put_lookups(struct scope_user *user, struct buffer *out)
{
    struct command *command = CONTAINER_OF(user, struct command, user);
    if (command->kind->put_lookups != NULL) command->kind->put_lookups(command, out);
}

static void scope_done(struct scope_user *user, const struct scope_report *report)
{
    struct command *command = CONTAINER_OF(user, struct command, user);
    switch (report->outcome) {
    case SCOPE_FRESH:
        command->kind->decide(command, &report->lookups);
        if (scope_has_staged(command->scope)) scope_commit(command->scope, user);
        break;
    case SCOPE_COMMITTED:
        command->kind->committed(command);
        break;
    case SCOPE_STALE:
        if (++command->tries < MOST_TRIES) {
            command_refresh(command);
        } else {
            command_refuse(command, "storage", slice_of("other writers keep getting in first"));
        }
        break;
    case SCOPE_FAILED:
        command_fail(command, report->fault);
        break;
    }
}

void command_refresh(struct command *command)
{
    command->user = (struct scope_user){.operation = command->kind->name,
                                        .creates = command->kind->creates_scope,
                                        .put_lookups = put_lookups,
                                        .done = scope_done};
    scope_refresh(command->scope, &command->user);
}

static void query_answered(struct host_wait *wait, const struct answer *answer)
{
    struct command *command = CONTAINER_OF(wait, struct command, wait);
    struct tables tables;
    const struct fault *fault = sql_read(&command->instance->bridge, answer, &tables);
    if (fault != NULL) {
        command_fail(command, fault);
    } else {
        command->queried(command, &tables);
    }
}

void command_query(struct command *command, bool synced, struct slice statements,
                   void (*then)(struct command *command, const struct tables *tables))
{
    command->queried = then;
    command->wait.answered = query_answered;
    sql_dispatch(&command->instance->bridge, &command->wait, synced, command->kind->name,
                 statements);
}

void command_scan(struct command *command, struct scan scan)
{
    command->scan = scan;
    command->scan.store = &command->instance->store;
    command->scan.operation = command->kind->name;
    scan_start(&command->scan);
}

void command_read_scope(struct command *command)
{
    command->scope_name = config_read_scope(&command->fields, "scope");
}

void command_read_request_id(struct command *command, bool required)
{
    if (required) fields_require(&command->fields, "request_id");
    struct slice id = fields_id(&command->fields, "request_id", REQUEST_ID_BYTES);
    command->request_id = JOIN(&command->arena, escaped(id));
}

void command_check_size(struct command *command, const char *what, const struct record *record)
{
    uint64_t limit =
        MIN_OF(command->instance->limits.prompt_bytes, command->instance->store.value_limit);
    size_t bytes = record_is(record->kind, IS_EVENT)
                       ? event_size_past(command->scratch, record, limit)
                       : record->payload.len;
    if (bytes <= limit) return;
    command_refuse(command, "limit",
                   JOIN(command->scratch, what, " is ", bytes, " bytes, and the limit is ", limit));
}

uint64_t command_read_time(struct command *command, const char *key)
{
    /* As milliseconds these are in 1970. As seconds they are from 2001 to 2286. */
    const uint64_t least_seconds = 1000000000;
    uint64_t time = fields_number(&command->fields, key, 0, 0);
    if (time > LATEST_TIME || (time >= least_seconds && time < 10 * least_seconds)) {
        fields_refuse(&command->fields, key, slice_of("must be in milliseconds since 1970"));
    }
    return time;
}

struct fields command_read_after(struct command *command, const char *time)
{
    struct fields after = {command->scratch, fields_value(&command->fields, "after"),
                           slice_of("`after`")};
    if (after.object != NULL && !yyjson_is_obj(after.object)) {
        fields_refuse(&command->fields, "after",
                      slice_of("must be the last entry of the page before"));
        after.object = NULL;
    }
    if (after.object != NULL) fields_require(&after, time);
    return after;
}

bool command_needs_overview(struct command *command)
{
    bool has_overview = command->instance->store.has_overview;
    if (!has_overview)
        command_refuse(command, "unsupported",
                       slice_of("this database keeps no overview of its sessions: its host has "
                                "turned `overview` off, or it is read-only and has none yet"));
    return has_overview;
}

struct slice command_read_prompt(struct command *command)
{
    fields_require(&command->fields, "prompt");
    yyjson_val *prompt = fields_value(&command->fields, "prompt");
    struct slice fault = content_check_prompt(command->scratch, prompt);
    if (fault.len == 0 && !json_nests_within(command->scratch, prompt, FIELD_NESTING)) {
        fault = slice_of("nests too deeply");
    }
    if (fault.len == 0) return JOIN(&command->arena, prompt);
    fields_refuse(&command->fields, "prompt", fault);
    return NO_SLICE;
}

bool command_use_open_scope(struct command *command)
{
    cairn *instance = command->instance;
    if (instance->is_configured && instance->scheduler.config.scope.len > 0) {
        command->scope_name = instance->scheduler.config.scope;
        return true;
    }
    command_refuse(command, "invalid",
                   JOIN(command->scratch, command->kind->name, ": no session is open"));
    return false;
}

static struct command *command_new(cairn *instance, uint32_t id, const struct command_kind *kind,
                                   struct arena arena, yyjson_val *fields)
{
    struct heap *heap = &instance->bridge.heap;
    struct command *command = heap_alloc(heap, MAX_OF(kind->size, sizeof *command));
    command->kind = kind;
    command->instance = instance;
    command->scratch = &instance->bridge.scratch;
    command->id = id;
    command->arena = arena;
    command->out = buffer_on_heap(heap);
    command->fields = kind->fields != NULL
                          ? fields_open(&command->arena, fields, NO_SLICE, kind->fields)
                          : (struct fields){.arena = &command->arena, .object = fields};
    return command;
}

static struct slice why_unreadable(struct arena *scratch, struct slice json, yyjson_val *root,
                                   yyjson_val *name)
{
    if (root == NULL) return JOIN(scratch, "the command", json_complaint(scratch, json));
    if (name == NULL) return slice_of("a command must be an object with one field, its name");
    return JOIN(scratch, "unknown command ",
                quoted(text_head(json_string(name), SHOWN_NAME_BYTES)));
}

void command_accept(cairn *instance, uint32_t id, struct slice json)
{
    struct bridge *bridge = &instance->bridge;
    if (instance->is_closed) {
        bridge_refuse(bridge, id, driver_closed.kind, driver_closed.message);
        return;
    }
    struct arena arena = {.heap = &bridge->heap};
    yyjson_val *root = json_parse(&arena, json);
    yyjson_obj_iter members = yyjson_obj_iter_with(root);
    yyjson_val *name = yyjson_obj_size(root) == 1 ? yyjson_obj_iter_next(&members) : NULL;
    const struct command_kind *kind = kind_named(json_string(name));
    if (kind == NULL) {
        bridge_refuse(bridge, id, "invalid", why_unreadable(&bridge->scratch, json, root, name));
        arena_free(&arena);
        return;
    }

    struct command *command = command_new(instance, id, kind, arena, json_member(name));
    if (command->fields.error.len == 0) kind->check(command);
    if (!command->replied && command->fields.error.len > 0) {
        command_refuse(command, "invalid", command->fields.error);
    }
    if (command->replied) {
        command_free(command);
        return;
    }
    instance->has_begun = true;
    order_add(command);
}
