/* `turn`, `pending` and `next`: the commands that report on turns. */
#include "commands/viewing.h"
#include "journal/index.h"
#include "state/view.h"

static void check_turn(struct command *command)
{
    command_read_scope(command);
    command_read_request_id(command, !fields_flag(&command->fields, "latest", false));
    if (fields_flag(&command->fields, "in_context", false) && command->request_id.len > 0)
        fields_refuse(&command->fields, "in_context", slice_of("cannot go with `request_id`"));
}

static void look_up_named_or_latest(struct command *command, struct buffer *out)
{
    if (command->request_id.len > 0) {
        viewing_look_up(command, out);
    } else if (json_get_true(command->fields.object, "in_context")) {
        index_put_list_placed(out, command->scope->id, POSITION_END, 1);
    } else {
        index_put_find_latest_turn(out, command->scope->id);
    }
}

static void reply_with_view(struct viewing *viewing, struct slice view)
{
    command_reply(&viewing->command, view);
}

static void decide_turn(struct command *command, const struct tables *lookups)
{
    const struct row *row = sql_first_row(lookups, 0);
    if (row != NULL && command->request_id.len == 0) {
        bool is_placed = json_get_true(command->fields.object, "in_context");
        command->request_id = arena_keep(&command->arena, row->cells[is_placed ? 3 : 2]);
    }
    viewing_start((struct viewing *)command, row, reply_with_view);
}

const struct command_kind turn_command = {
    "turn",     "scope request_id latest in_context",   sizeof(struct viewing),
    check_turn, .put_lookups = look_up_named_or_latest, .decide = decide_turn};

static void decide_pending(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    const struct state *state = &command->scope->state;
    PUT(&command->out, "[");
    for (const struct turn *turn = state->turns; turn != NULL; turn = turn->next) {
        if (turn->agent != NULL) continue;
        buffer_comma(&command->out);
        view_put_unfinished(&command->out, turn);
    }
    PUT(&command->out, "]");
    command_reply(command, buffer_slice(&command->out));
}

const struct command_kind pending_command = {"pending", "scope", .check = command_read_scope,
                                             .decide = decide_pending};

static void decide_next(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    const struct state *state = &command->scope->state;
    view_put_next(&command->out, state, state_next_turn(state));
    command_reply(command, buffer_slice(&command->out));
}

const struct command_kind next_command = {"next", "scope", .check = command_read_scope,
                                          .decide = decide_next};
