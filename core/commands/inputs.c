/* The commands that give a running turn something: more input, or the answer to an approval. */
#include "commands/command.h"
#include "journal/event.h"
#include "journal/index.h"

enum { ID_BYTES = 256, REASON_BYTES = 16384 };

struct input {
    struct command command;
    struct slice id;
    struct record record;
};

static void reply_true(struct command *command)
{
    command_reply(command, slice_of("true"));
}

/* Such a turn would take an input and do nothing with it. */
static bool is_ending(const struct state *state, const struct turn *turn)
{
    return state_is_cancelled(state, turn) ||
           turn->failing.kind.len + turn->root->failing.kind.len > 0;
}

static void stage_for(struct input *input, const struct turn *turn)
{
    input->record.session = turn->conversation;
    input->record.request_id = turn->request_id;
    scope_stage(input->command.scope, &input->record);
}

static void check_steer(struct command *command)
{
    struct input *input = (struct input *)command;
    fields_require(&command->fields, "id");
    struct steer_record steer = {.id = fields_name(&command->fields, "id", ID_BYTES)};
    steer.prompt = command_read_prompt(command);
    input->id = JOIN(&command->arena, escaped(steer.id));
    input->record = record_write_steer(&command->arena, RECORD_STEER_QUEUED, &steer);
    if (fields_value(&command->fields, "scope") != NULL) {
        command_read_scope(command);
    } else if (!command_use_open_scope(command)) {
        return;
    }
    uint64_t limit =
        MIN_OF(command->instance->limits.prompt_bytes, command->instance->store.value_limit);
    size_t bytes = event_size_past(command->scratch, &input->record, limit);
    if (bytes == 0) return;
    command_refuse(
        command, "limit",
        JOIN(command->scratch, "the steer is ", bytes, " bytes, and the limit is ", limit));
}

static void look_up_steer(struct command *command, struct buffer *out)
{
    index_put_find_steer(out, command->scope->id, ((struct input *)command)->id);
}

static void decide_steer(struct command *command, const struct tables *lookups)
{
    const struct turn *turn = state_running_turn(&command->scope->state);
    const struct row *row = sql_first_row(lookups, 0);
    bool known = row != NULL;
    if (known && index_steer_differs(row, ((struct input *)command)->record.payload)) {
        command_refuse(command, "conflict", slice_of("that `id` belongs to another steer"));
        return;
    }
    if (known || turn == NULL || is_ending(&command->scope->state, turn) || turn->prompt.len == 0) {
        command_reply(command, JOIN(command->scratch, known));
        return;
    }
    uint64_t waiting = 0;
    for (const struct steer *steer = turn->steers; steer != NULL; steer = steer->next) waiting++;
    if (waiting < command->instance->limits.queued_turns) {
        stage_for((struct input *)command, turn);
        return;
    }
    command_refuse(command, "limit",
                   JOIN(command->scratch, "the turn has ", waiting,
                        " steers yet to take, which is all that queued_turns allows"));
}

const struct command_kind steer_command = {"steer",
                                           "scope id prompt",
                                           sizeof(struct input),
                                           check_steer,
                                           .wakes = true,
                                           .put_lookups = look_up_steer,
                                           .decide = decide_steer,
                                           .committed = reply_true};

static void check_approve(struct command *command)
{
    struct input *input = (struct input *)command;
    struct fields *fields = &command->fields;
    command_read_scope(command);
    fields_require(fields, "call_id");
    fields_require(fields, "approved");
    input->id = fields_name(fields, "call_id", ID_BYTES);
    struct slice reason = fields_text(fields, "reason");
    if (reason.len > REASON_BYTES) {
        fields_refuse(fields, "reason", JOIN(command->scratch, "is over ", REASON_BYTES, " bytes"));
    }

    struct approval_resolved_record resolved = {
        .call_id = input->id, .approved = fields_flag(fields, "approved", false), .reason = reason};
    input->record = record_write_approval_resolved(&command->arena, &resolved);
}

static void decide_approve(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    struct input *input = (struct input *)command;
    const struct state *state = &command->scope->state;
    for (const struct turn *turn = state->turns; turn != NULL; turn = turn->next) {
        const struct call *call = turn_find_call(turn, input->id);
        if (call != NULL && call->state == CALL_ASKING && !is_ending(state, turn)) {
            stage_for(input, turn);
            return;
        }
    }
    command_reply(command, slice_of("false"));
}

const struct command_kind approve_command = {
    "approve",     "scope call_id approved reason", sizeof(struct input),   check_approve,
    .wakes = true, .decide = decide_approve,        .committed = reply_true};
