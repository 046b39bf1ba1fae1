/* `fork`: a new scope from another's log, up to the end of a turn. */
#include "commands/copy.h"
#include "journal/index.h"

struct forking {
    struct copying copying;
    struct slice source;
    uint64_t source_id;
    uint64_t last_at;
    struct slice *unfinished; /* The request ids to leave out. */
    size_t unfinished_count;
};

static void check_fork(struct command *command)
{
    struct forking *forking = (struct forking *)command;
    forking->copying.renames = true;
    forking->source = config_read_scope(&command->fields, "scope");
    command->scope_name = config_read_scope(&command->fields, "to");
    command_read_request_id(command, false);
}

static bool is_left_out(const struct forking *forking, const struct record *record)
{
    for (size_t i = 0; i < forking->unfinished_count; i++) {
        if (slice_equals(forking->unfinished[i], record->request_id)) return true;
    }
    return false;
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct forking *forking = CONTAINER_OF(scan, struct forking, copying.command.scan);
    struct commit kept = *commit;
    kept.records = ARENA_ARRAY(&forking->copying.arena, struct record, commit->record_count);
    kept.record_count = 0;
    for (size_t i = 0; i < commit->record_count; i++) {
        if (is_left_out(forking, &commit->records[i])) continue;
        kept.records[kept.record_count++] = commit->records[i];
    }
    copy_commit(&forking->copying, &kept);
    return copy_has_room(&forking->copying) && commit->position < forking->last_at;
}

static void source_read(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    (void)tables;
    struct forking *forking = CONTAINER_OF(scan, struct forking, copying.command.scan);
    bool ended_early = scan->from <= forking->last_at && copy_has_room(&forking->copying);
    if (fault != NULL || ended_early) {
        command_fail(&forking->copying.command, fault != NULL ? fault : &damaged_journal);
    } else {
        copy_finish(&forking->copying);
    }
}

static void unfinished_listed(struct command *command, const struct tables *tables)
{
    struct forking *forking = (struct forking *)command;
    struct table table = sql_table(tables, 0);
    forking->unfinished = ARENA_ARRAY(&command->arena, struct slice, table.count);
    for (size_t i = 0; i < table.count; i++) {
        forking->unfinished[i] = arena_keep(&command->arena, table.rows[i].cells[0]);
    }
    forking->unfinished_count = table.count;
    command_scan(command, (struct scan){.scope_id = forking->source_id,
                                        .from = FIRST_POSITION,
                                        .found = commit_found,
                                        .ended = source_read});
}

static void look_up_source(struct command *command, struct buffer *out)
{
    index_put_locate(out, ((struct forking *)command)->source, command->request_id, true);
}

static void decide_fork(struct command *command, const struct tables *lookups)
{
    struct forking *forking = (struct forking *)command;
    const struct row *row = sql_first_row(lookups, 0);
    bool names_turn = command->request_id.len > 0;
    forking->last_at = row != NULL ? sql_number(row, names_turn ? 2 : 3) : 0;
    if (forking->last_at == 0) {
        struct slice source = JOIN(command->scratch, "session ", quoted(forking->source));
        command_refuse(command, "invalid",
                       row == NULL ? JOIN(command->scratch, "there is no ", source)
                                   : JOIN(command->scratch, source, " has no finished turn",
                                          names_turn ? " \"" : "", command->request_id,
                                          names_turn ? "\"" : ""));
        return;
    }
    if (!copy_begin(&forking->copying)) return;
    struct buffer statement = buffer_in(command->scratch);
    forking->source_id = sql_number(row, 0);
    index_put_list_unfinished(&statement, forking->source_id, forking->last_at);
    command_query(command, false, buffer_slice(&statement), unfinished_listed);
}

const struct command_kind fork_command = {"fork",
                                          "scope to request_id",
                                          sizeof(struct forking),
                                          check_fork,
                                          .runs_alone = true,
                                          .creates_scope = true,
                                          .put_lookups = look_up_source,
                                          .decide = decide_fork};
