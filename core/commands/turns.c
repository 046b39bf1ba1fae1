/* The commands that queue, cancel and report on turns. */
#include "commands/command.h"
#include "journal/event.h"
#include "journal/index.h"
#include "state/view.h"

enum { OWNER_BYTES = 256 };

/* A command whose reply holds a turn's view. */
struct viewing {
    struct command command;
    /* `view` is JSON, and null if there is no such turn. */
    void (*viewed)(struct viewing *viewing, struct slice view);
    uint64_t result_at;
    uint64_t first_seq;
    struct slice queued_fields;

    struct slice prompt; /* submit: what it brings, and whether the turn there has the same. */
    struct slice fields;
    struct slice notes;
    bool same_input;
    bool dequeues; /* cancel */
    bool wrote;
};

static void look_up_turn(struct command *command, struct buffer *out)
{
    index_put_find_turn(out, command->scope->id, command->request_id);
}

static struct turn *unfinished_turn(const struct command *command)
{
    return state_find_turn(&command->scope->state, command->request_id, NO_SLICE);
}

static void compare_input(struct viewing *viewing, struct slice prompt, struct slice fields)
{
    struct arena *scratch = viewing->command.scratch;
    viewing->same_input = viewing->fields.len > 0 && slice_equals(prompt, viewing->prompt) &&
                          slice_equals(json_get_string(json_parse(scratch, fields), "hand"),
                                       json_get_string(viewing->command.fields.object, "hand"));
}

static bool turn_record_found(struct scan *scan, const struct commit *commit)
{
    struct command *command = CONTAINER_OF(scan, struct command, scan);
    struct viewing *viewing = (struct viewing *)command;
    for (size_t i = 0; i < commit->record_count; i++) {
        const struct record *record = &commit->records[i];
        if (!slice_equals(record->request_id, command->request_id)) continue;
        if (record->kind == RECORD_QUEUED) {
            viewing->first_seq = record->seq;
            viewing->queued_fields = arena_keep(&command->arena, record->fields);
            compare_input(viewing, record->payload, record->fields);
        } else if (record->kind == RECORD_RESULT && command->out.len == 0) {
            view_put_finished(&command->out, command->scratch, viewing->first_seq,
                              viewing->queued_fields, record);
        }
    }
    return false;
}

static void turn_record_read(struct scan *scan, const struct tables *tables,
                             const struct fault *fault);

static void read_commit(struct command *command, uint64_t scope_id, uint64_t position)
{
    command_scan(command, (struct scan){.scope_id = scope_id,
                                        .from = position,
                                        .page_rows = 1,
                                        .found = turn_record_found,
                                        .ended = turn_record_read});
}

static void turn_record_read(struct scan *scan, const struct tables *tables,
                             const struct fault *fault)
{
    (void)tables;
    struct command *command = CONTAINER_OF(scan, struct command, scan);
    struct viewing *viewing = (struct viewing *)command;
    uint64_t result_at = viewing->result_at;
    viewing->result_at = 0;
    if (fault == NULL && command->out.len > 0) {
        viewing->viewed(viewing, buffer_slice(&command->out));
    } else if (fault == NULL && result_at != 0) {
        read_commit(command, scan->scope_id, result_at);
    } else {
        command_fail(command, fault != NULL ? fault : &damaged_journal);
    }
}

/* An unfinished turn is in the state. A finished one is read from the two commits that `row` names.
 */
static void view_turn(struct viewing *viewing, const struct row *row,
                      void (*viewed)(struct viewing *viewing, struct slice view))
{
    struct command *command = &viewing->command;
    const struct turn *turn = unfinished_turn(command);
    if (turn != NULL) {
        compare_input(viewing, turn->prompt, turn->queued_fields);
        view_put_unfinished(&command->out, &command->scope->state, turn);
        viewed(viewing, buffer_slice(&command->out));
    } else if (row == NULL) {
        viewed(viewing, slice_of("null"));
    } else {
        viewing->viewed = viewed;
        viewing->result_at = sql_number(row, 1);
        read_commit(command, command->scope->id, sql_number(row, 0));
    }
}

/* Once its write has landed, the same decision finds nothing to do and replies. */
static void decide_again(struct command *command)
{
    ((struct viewing *)command)->wrote = true;
    if (unfinished_turn(command) != NULL) {
        command->kind->decide(command, &(struct tables){0});
    } else {
        command_refresh(command);
    }
}

static void check_turn(struct command *command)
{
    command_read_scope(command);
    command_read_request_id(command, !fields_flag(&command->fields, "latest", false));
}

static void look_up_named_or_latest(struct command *command, struct buffer *out)
{
    if (command->request_id.len > 0) look_up_turn(command, out);
    if (command->request_id.len == 0) index_put_find_latest_turn(out, command->scope->id);
}

static void reply_with_view(struct viewing *viewing, struct slice view)
{
    command_reply(&viewing->command, view);
}

static void decide_turn(struct command *command, const struct tables *lookups)
{
    const struct row *row = sql_first_row(lookups, 0);
    if (row != NULL && command->request_id.len == 0) {
        command->request_id = arena_keep(&command->arena, row->cells[2]);
    }
    view_turn((struct viewing *)command, row, reply_with_view);
}

const struct command_kind turn_command = {"turn",
                                          "scope request_id latest",
                                          sizeof(struct viewing),
                                          check_turn,
                                          .put_lookups = look_up_named_or_latest,
                                          .decide = decide_turn};

static void decide_pending(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    const struct state *state = &command->scope->state;
    PUT(&command->out, "[");
    for (const struct turn *turn = state->turns; turn != NULL; turn = turn->next) {
        if (turn->agent != NULL) continue;
        buffer_comma(&command->out);
        view_put_unfinished(&command->out, state, turn);
    }
    PUT(&command->out, "]");
    command_reply(command, buffer_slice(&command->out));
}

const struct command_kind pending_command = {"pending", "scope", .check = command_read_scope,
                                             .decide = decide_pending};

static struct record queued_record(const struct viewing *viewing)
{
    return (struct record){.kind = RECORD_QUEUED,
                           .request_id = viewing->command.request_id,
                           .fields = viewing->fields,
                           .notes = viewing->notes,
                           .payload = viewing->prompt};
}

static void check_submit(struct command *command)
{
    struct viewing *viewing = (struct viewing *)command;
    struct fields *fields = &command->fields;
    check_turn(command);
    bool compacts = fields_flag(fields, "compact", false);
    if (!compacts) viewing->prompt = command_read_prompt(command);
    if (compacts && fields_value(fields, "prompt") != NULL) {
        fields_refuse(fields, "prompt", slice_of("cannot go with `compact`"));
    }
    yyjson_val *metadata = fields_object(fields, "metadata", FIELD_NESTING);
    struct slice hand = fields_name(fields, "hand", HAND_BYTES);
    struct slice owner = fields_name(fields, "owner", OWNER_BYTES);
    if (fields->error.len > 0) return;
    if (owner.len > 0) viewing->notes = JOIN(&command->arena, "{\"owner\":", quoted(owner), "}");

    struct buffer json = buffer_in(&command->arena);
    PUT(&json, "{\"metadata\":",
        yyjson_obj_size(metadata) > 0 ? JOIN(command->scratch, metadata) : slice_of("{}"));
    if (hand.len > 0) PUT(&json, ",\"hand\":", quoted(hand));
    PUT(&json, compacts ? ",\"compact\":true}" : "}");
    viewing->fields = buffer_slice(&json);

    struct record queued = queued_record(viewing);
    uint64_t limit =
        MIN(command->instance->limits.prompt_bytes, command->instance->store.value_limit);
    size_t bytes = event_size_past(command->scratch, &queued, limit);
    if (bytes == 0) return;
    command_reply(command, JOIN(command->scratch, "{\"submitted\":\"too_large\",\"bytes\":", bytes,
                                ",\"limit\":", limit, "}"));
}

static void reply_submitted(struct command *command, const char *outcome, struct slice view)
{
    command_reply(command,
                  JOIN(command->scratch, "{\"submitted\":\"", outcome, "\",\"turn\":", view, "}"));
}

static void reply_known(struct viewing *viewing, struct slice view)
{
    reply_submitted(&viewing->command, viewing->same_input ? "existing" : "conflict", view);
}

static void reply_accepted(struct viewing *viewing, struct slice view)
{
    reply_submitted(&viewing->command, "accepted", view);
}

static void decide_submit(struct command *command, const struct tables *lookups)
{
    struct viewing *viewing = (struct viewing *)command;
    const struct row *row = sql_first_row(lookups, 0);
    if (row != NULL || unfinished_turn(command) != NULL) {
        view_turn(viewing, row, viewing->wrote ? reply_accepted : reply_known);
        return;
    }
    uint64_t queued = 0;
    for (const struct turn *turn = command->scope->state.turns; turn != NULL; turn = turn->next) {
        queued += turn->agent == NULL;
    }
    uint64_t limit = command->instance->limits.queued_turns;
    if (queued >= limit) {
        command_refuse(command, "limit",
                       JOIN(command->scratch, "the session has ", limit,
                            " unfinished turns, which is all that queued_turns allows"));
        return;
    }
    struct record record = queued_record(viewing);
    scope_stage(command->scope, &record);
}

const struct command_kind submit_command = {"submit",
                                            "scope request_id prompt compact metadata hand owner",
                                            sizeof(struct viewing),
                                            check_submit,
                                            .creates_scope = true,
                                            .put_lookups = look_up_turn,
                                            .decide = decide_submit,
                                            .committed = decide_again};

static void check_cancel(struct command *command)
{
    static const char *const reserved[] = {"type",      "request_id", "status",
                                           "cancelled", "agent",      "ok"};
    struct viewing *viewing = (struct viewing *)command;
    check_turn(command);
    yyjson_val *extra = fields_object(&command->fields, "fields", FIELD_NESTING);
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (json_get(extra, reserved[i]) == NULL) continue;
        fields_refuse(&command->fields, "fields",
                      JOIN(command->scratch, "may not set `", reserved[i], "`"));
    }
    struct slice members = extra != NULL ? json_inside(JOIN(command->scratch, extra)) : NO_SLICE;
    viewing->fields = JOIN(&command->arena, "{\"status\":\"cancelled\",\"cancelled\":true",
                           members.len > 0 ? "," : "", members, "}");
    const cairn *instance = command->instance;
    if (members.len > MIN(instance->limits.prompt_bytes, instance->store.value_limit / 2)) {
        fields_refuse(&command->fields, "fields", slice_of("is too large"));
    }
}

static void reply_cancelled(struct viewing *viewing, struct slice view)
{
    command_reply(&viewing->command,
                  JOIN(viewing->command.scratch, "{\"turn\":", view,
                       ",\"dequeued\":", (bool)(viewing->wrote && viewing->dequeues), "}"));
}

static void decide_cancel(struct command *command, const struct tables *lookups)
{
    struct viewing *viewing = (struct viewing *)command;
    const struct turn *turn = unfinished_turn(command);
    if (turn == NULL || turn->cancel_requested) {
        view_turn(viewing, sql_first_row(lookups, 0), reply_cancelled);
        return;
    }
    viewing->dequeues = turn->running_at == 0;
    scope_stage(
        command->scope,
        &(struct record){.kind = viewing->dequeues ? RECORD_RESULT : RECORD_CANCEL_REQUESTED,
                         .session = turn->session,
                         .request_id = turn->request_id,
                         .fields = viewing->dequeues ? viewing->fields : NO_SLICE});
}

const struct command_kind cancel_command = {"cancel",
                                            "scope request_id fields",
                                            sizeof(struct viewing),
                                            check_cancel,
                                            .put_lookups = look_up_turn,
                                            .decide = decide_cancel,
                                            .committed = decide_again};
