/* `retry`: a new turn that carries on one that failed or was cancelled.
 *
 * Its id is made from that turn's, so asking twice gives the same turn. */
#include "commands/order.h"
#include "commands/submit.h"
#include "journal/index.h"

struct retrying {
    struct submitting submitting;
    struct slice failed_id; /* Escaped. */
    uint64_t result_at;
    bool keeps_owner;
    bool has_queued;
    bool has_failed;
    bool keeps_prompt;
};

static void check_retry(struct command *command)
{
    struct retrying *retrying = (struct retrying *)command;
    struct queued_record *turn = &retrying->submitting.turn;
    command_read_scope(command);
    command_read_request_id(command, true);
    turn->retry_of = fields_text(&command->fields, "request_id");
    yyjson_val *metadata = fields_object(&command->fields, "metadata", FIELD_NESTING);
    if (metadata != NULL) turn->metadata = JOIN(&command->arena, metadata);
    turn->context = submit_read_context(command);
    turn->traceparent = submit_read_traceparent(command);
    retrying->keeps_owner = fields_flag(&command->fields, "same_owner", false);
    model_settings_read_turn(&(struct model_settings){0}, command->scratch, &command->fields);
    submit_check_tool_names(command);
    retrying->failed_id = command->request_id;
    command->request_id = JOIN(&command->arena, "retry-", slice_hash(retrying->failed_id));
}

/* With the command's own `tools` in place of theirs, if it has any. */
static struct slice replace_tools(struct command *command, struct slice settings)
{
    yyjson_val *tools = fields_value(&command->fields, "tools");
    if (tools == NULL) return settings;
    struct buffer out = buffer_in(&command->arena);
    PUT(&out, "{\"tools\":", tools);
    yyjson_val *members = json_parse(command->scratch, settings);
    JSON_EACH_MEMBER (key, members) {
        if (!slice_is(json_string(key), "tools")) PUT(&out, ",", key, ":", json_member(key));
    }
    PUT(&out, "}");
    return buffer_slice(&out);
}

static void take_queued(struct retrying *retrying, const struct record *record)
{
    struct command *command = &retrying->submitting.viewing.command;
    const struct scheduler *scheduler = &command->instance->scheduler;
    struct queued_record *turn = &retrying->submitting.turn;
    struct queued_record failed = record_read_queued(&command->arena, record);
    failed.prompt = arena_keep(&command->arena, failed.prompt);
    failed.settings = replace_tools(command, failed.settings);
    failed.at = 0;
    failed.retry_of = turn->retry_of;
    if (turn->metadata.len > 0) failed.metadata = turn->metadata;
    if (turn->context.len > 0) failed.context = turn->context;
    if (turn->traceparent.len > 0) failed.traceparent = turn->traceparent;
    if (scheduler->is_serving && !retrying->keeps_owner) failed.owner = scheduler->serving.owner;
    *turn = failed;
    retrying->has_queued = true;
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct retrying *retrying =
        CONTAINER_OF(scan, struct retrying, submitting.viewing.command.scan);
    for (const struct record *record = commit->records;
         record < commit->records + commit->record_count; record++) {
        if (!slice_equals(record->request_id, retrying->failed_id)) continue;
        if (record->kind == RECORD_QUEUED && !retrying->has_queued) take_queued(retrying, record);
        if (record->kind != RECORD_RESULT) continue;
        struct result_record result = record_read_result(&scan->store->bridge->scratch, record);
        retrying->has_failed = result.status != STATUS_COMPLETED;
        retrying->keeps_prompt = result.keeps_prompt;
    }
    return false;
}

static void refuse_unfailed(struct command *command)
{
    command_refuse(command, "conflict",
                   slice_of("retry: that turn has not failed or been cancelled"));
}

static void read_commit(struct command *command, uint64_t scope_id, uint64_t position);

static void commit_read_ended(struct scan *scan, const struct tables *tables,
                              const struct fault *fault)
{
    (void)tables;
    struct command *command = CONTAINER_OF(scan, struct command, scan);
    struct retrying *retrying = (struct retrying *)command;
    uint64_t result_at = retrying->result_at;
    retrying->result_at = 0;
    if (fault != NULL || !retrying->has_queued) {
        command_fail(command, fault != NULL ? fault : &damaged_journal);
    } else if (result_at != 0) {
        read_commit(command, scan->scope_id, result_at);
    } else {
        (retrying->has_failed ? order_rejoin : refuse_unfailed)(command);
    }
}

static void read_commit(struct command *command, uint64_t scope_id, uint64_t position)
{
    command_scan(command, (struct scan){.scope_id = scope_id,
                                        .from = position,
                                        .page_rows = 1,
                                        .found = commit_found,
                                        .ended = commit_read_ended});
}

static void located(struct command *command, const struct tables *tables)
{
    const struct row *row = sql_first_row(tables, 0);
    if (row == NULL || sql_number(row, 1) == 0) {
        command_refuse(command, "invalid", slice_of("retry: `request_id` names no turn"));
    } else if (sql_number(row, 2) == 0) {
        refuse_unfailed(command);
    } else {
        ((struct retrying *)command)->result_at = sql_number(row, 2);
        read_commit(command, sql_number(row, 0), sql_number(row, 1));
    }
}

static void start_retry(struct command *command)
{
    struct buffer statement = buffer_in(command->scratch);
    index_put_locate(&statement, command->scope_name, ((struct retrying *)command)->failed_id,
                     false);
    command_query(command, false, buffer_slice(&statement), located);
}

static void look_up(struct command *command, struct buffer *out)
{
    viewing_look_up(command, out);
    index_put_list_placed(out, command->scope->id, POSITION_END, 1);
}

/* After any other turn, or a rewind, the model needs the prompt again to know what is meant. */
static void decide_retry(struct command *command, const struct tables *lookups)
{
    struct retrying *retrying = (struct retrying *)command;
    const struct row *latest = sql_first_row(lookups, 1);
    if (command->scope->id == 0) {
        command_fail(command, &removed_scope);
        return;
    }
    const struct turn *later = state_next_later_turn(&command->scope->state);
    bool is_next = later == NULL || later->at > bridge_wall_clock(&command->instance->bridge);
    retrying->submitting.turn.was_begun |= retrying->keeps_prompt;
    retrying->submitting.turn.carries_on = retrying->keeps_prompt && is_next && latest != NULL &&
                                           slice_equals(latest->cells[3], retrying->failed_id);
    submit_decide(command, &(struct tables){lookups->tables, MIN_OF(lookups->count, 1)});
}

const struct command_kind retry_command = {
    "retry",
    "scope request_id metadata context tools traceparent same_owner",
    sizeof(struct retrying),
    check_retry,
    .start = start_retry,
    .wakes = true,
    .put_lookups = look_up,
    .decide = decide_retry,
    .committed = submit_committed};
