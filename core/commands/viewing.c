#include "commands/viewing.h"

#include "journal/index.h"
#include "state/view.h"

void viewing_look_up(struct command *command, struct buffer *out)
{
    index_put_find_turn(out, command->scope->id, command->request_id);
}

struct turn *viewing_unfinished(const struct command *command)
{
    return state_find_turn(&command->scope->state, command->request_id, NO_SLICE);
}

static void show_input(struct viewing *viewing, struct slice prompt, struct slice hand)
{
    if (viewing->sees_input != NULL) viewing->sees_input(viewing, prompt, hand);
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
            struct queued_record queued = record_read_queued(command->scratch, record);
            viewing->metadata = arena_keep(&command->arena, queued.metadata);
            show_input(viewing, queued.prompt, queued.hand);
        } else if (record->kind == RECORD_RESULT && command->out.len == 0) {
            view_put_finished(&command->out, command->scratch, viewing->first_seq,
                              viewing->metadata, record);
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
    if (fault == NULL && viewing->first_seq == 0) fault = &damaged_journal;
    if (fault == NULL && command->out.len > 0) {
        viewing->viewed(viewing, buffer_slice(&command->out));
    } else if (fault == NULL && result_at != 0) {
        read_commit(command, scan->scope_id, result_at);
    } else if (fault == &removed_scope && !command->kind->creates_scope) {
        viewing->viewed(viewing, slice_of("null"));
    } else {
        command_fail(command, fault != NULL ? fault : &damaged_journal);
    }
}

void viewing_start(struct viewing *viewing, const struct row *row,
                   void (*viewed)(struct viewing *viewing, struct slice view))
{
    struct command *command = &viewing->command;
    const struct turn *turn = viewing_unfinished(command);
    if (turn != NULL) {
        show_input(viewing, turn->prompt, turn->named_hand);
        view_put_unfinished(&command->out, turn);
        viewed(viewing, buffer_slice(&command->out));
    } else if (row == NULL) {
        viewed(viewing, slice_of("null"));
    } else {
        viewing->viewed = viewed;
        viewing->result_at = sql_number(row, 1);
        read_commit(command, command->scope->id, sql_number(row, 0));
    }
}

void viewing_decide_again(struct command *command)
{
    ((struct viewing *)command)->wrote = true;
    if (viewing_unfinished(command) != NULL) {
        command->kind->decide(command, &(struct tables){0});
    } else {
        command_refresh(command);
    }
}
