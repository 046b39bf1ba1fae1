/* `fork`: a new scope from another's log, up to the end of a turn. */
#include "commands/copy.h"
#include "journal/index.h"

struct forking {
    struct copying copying;
    struct slice source;
    uint64_t source_id;
    uint64_t last_at;
    uint64_t next_at; /* In the source. */
    bool has_title;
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

/* Blobs are only named again, apart from those that the index is made from (I1). */
static bool wants_blobs(struct scan *scan, const struct record *record)
{
    struct forking *forking = CONTAINER_OF(scan, struct forking, copying.command.scan);
    return record->kind == RECORD_STEER_QUEUED ||
           (record->kind == RECORD_QUEUED && !forking->has_title);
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
        forking->has_title |= commit->records[i].kind == RECORD_QUEUED;
    }
    forking->next_at = commit->next_position;
    copy_commit(&forking->copying, &kept);
    return copy_has_room(&forking->copying) && forking->next_at <= forking->last_at;
}

static void source_read(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    (void)tables;
    struct forking *forking = CONTAINER_OF(scan, struct forking, copying.command.scan);
    if (fault != NULL) {
        copy_fail(&forking->copying, fault);
    } else if (forking->next_at > forking->last_at) {
        copy_finish(&forking->copying);
    } else {
        copy_flush(&forking->copying, false);
    }
}

static void read_source(struct copying *copying)
{
    struct forking *forking = (struct forking *)copying;
    command_scan(&copying->command, (struct scan){.scope_id = forking->source_id,
                                                  .from = forking->next_at,
                                                  .reaches = forking->last_at,
                                                  .wants = wants_blobs,
                                                  .found = commit_found,
                                                  .ended = source_read});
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
    forking->copying.fill = read_source;
    copy_begin(&forking->copying);
}

static void source_found(struct command *command, const struct tables *lookups)
{
    struct forking *forking = (struct forking *)command;
    const struct row *row = sql_first_row(lookups, 0);
    bool names_turn = command->request_id.len > 0;
    forking->last_at = row != NULL ? sql_number(row, names_turn ? 2 : 3) : 0;
    if (row != NULL && sql_number(row, 0) == 0) {
        command_fail(command, &damaged_journal);
        return;
    }
    if (forking->last_at == 0) {
        struct slice source = JOIN(command->scratch, "session ", quoted(forking->source));
        command_refuse(command, "invalid",
                       row == NULL ? JOIN(command->scratch, "there is no ", source)
                                   : JOIN(command->scratch, source, " has no finished turn",
                                          names_turn ? " \"" : "", command->request_id,
                                          names_turn ? "\"" : ""));
        return;
    }
    struct buffer statement = buffer_in(command->scratch);
    forking->source_id = sql_number(row, 0);
    index_put_list_unfinished(&statement, forking->source_id, forking->last_at);
    command_query(command, false, buffer_slice(&statement), unfinished_listed);
}

static void decide_fork(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    struct buffer statement = buffer_in(command->scratch);
    index_put_locate(&statement, ((struct forking *)command)->source, command->request_id, true);
    command_query(command, false, buffer_slice(&statement), source_found);
}

const struct command_kind fork_command = {"fork",     "scope to request_id", sizeof(struct forking),
                                          check_fork, .runs_alone = true,    .decide = decide_fork};
