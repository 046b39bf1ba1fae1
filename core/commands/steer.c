/* `steer`: more input for the running turn, once for each `id`. */
#include "commands/command.h"
#include "journal/index.h"

enum { ID_BYTES = 256 };

struct steering {
    struct command command;
    struct slice id;
    struct record record;
};

static void reply_true(struct command *command)
{
    command_reply(command, slice_of("true"));
}

static void stage_for(struct steering *steering, const struct turn *turn)
{
    steering->record.session = turn->conversation;
    steering->record.request_id = turn->request_id;
    scope_stage(steering->command.scope, &steering->record);
}

static void check_steer(struct command *command)
{
    struct steering *steering = (struct steering *)command;
    fields_require(&command->fields, "id");
    struct steer_record steer = {.id = fields_id(&command->fields, "id", ID_BYTES)};
    steer.prompt = command_read_prompt(command);
    steering->id = JOIN(&command->arena, escaped(steer.id));
    steering->record = record_write_steer(&command->arena, RECORD_STEER_QUEUED, &steer);
    if (fields_value(&command->fields, "scope") != NULL) {
        command_read_scope(command);
    } else if (!command_use_open_scope(command)) {
        return;
    }
    command_check_size(command, "the steer", &steering->record);
}

static void look_up_steer(struct command *command, struct buffer *out)
{
    index_put_find_steer(out, command->scope->id, ((struct steering *)command)->id);
}

static void decide_steer(struct command *command, const struct tables *lookups)
{
    const struct turn *turn = state_running_turn(&command->scope->state);
    const struct row *row = sql_first_row(lookups, 0);
    bool known = row != NULL;
    if (known && index_steer_differs(row, ((struct steering *)command)->record.payload)) {
        command_refuse(command, "conflict", slice_of("that `id` belongs to another steer"));
        return;
    }
    if (known || turn == NULL || state_is_ending(&command->scope->state, turn) ||
        turn->prompt.len == 0) {
        command_reply(command, JOIN(command->scratch, known));
        return;
    }
    uint64_t waiting = 0;
    for (const struct steer *steer = turn->steers; steer != NULL; steer = steer->next) waiting++;
    if (waiting < command->instance->limits.queued_turns) {
        stage_for((struct steering *)command, turn);
        return;
    }
    command_refuse(command, "limit",
                   JOIN(command->scratch, "the turn has ", waiting,
                        " steers yet to take, which is all that queued_turns allows"));
}

const struct command_kind steer_command = {"steer",
                                           "scope id prompt",
                                           sizeof(struct steering),
                                           check_steer,
                                           .wakes = true,
                                           .put_lookups = look_up_steer,
                                           .decide = decide_steer,
                                           .committed = reply_true};
