#include "commands/copy.h"

enum { TRANSACTION_BYTES = 1 << 20, PATIENCE_MS = 3600 * 1000, HIDDEN_NAME_LETTERS = 20 };

static void release_copying(struct command *command)
{
    struct copying *copying = (struct copying *)command;
    draft_free(&copying->draft);
    arena_free(&copying->arena);
}

static struct fault name_is_taken(struct command *command)
{
    return (struct fault){"invalid", JOIN(command->scratch, "there is already a session ",
                                          quoted(command->scope_name))};
}

static uint64_t expiry(struct command *command)
{
    return bridge_wall_clock(&command->instance->bridge) + PATIENCE_MS; /* PG4 */
}

static void fill(struct copying *copying)
{
    struct command *command = &copying->command;
    PUT_SQL(&command->out, SQL_RENEW_COPY, copying->scope_id, expiry(command), copying->scope_id);
    copying->fill(copying);
}

static void hidden_scope_made(struct command *command, const struct tables *tables)
{
    struct copying *copying = (struct copying *)command;
    const struct row *row = sql_first_row(tables, 2);
    copying->scope_id = row != NULL ? sql_number(row, 0) : 0;
    copying->position = FIRST_POSITION;
    fill(copying);
}

void copy_begin(struct copying *copying)
{
    struct command *command = &copying->command;
    copying->arena.heap = command->scratch->heap;
    draft_init(&copying->draft, command->instance->store.value_limit, &copying->arena);
    copying->draft.has_overview = command->instance->store.has_overview;
    copying->draft.is_copy = true;
    command->release = release_copying;
    if (command->scope->position > FIRST_POSITION) {
        struct fault fault = name_is_taken(command);
        copy_fail(copying, &fault);
    } else if (copying->scope_id != 0) {
        fill(copying);
    } else {
        struct slice name =
            JOIN(command->scratch, "\t",
                 bridge_random_name(&command->instance->bridge, HIDDEN_NAME_LETTERS));
        struct buffer statements = buffer_in(command->scratch);
        PUT_SQL(&statements, SQL_ADD_SCOPE, name);
        PUT_SQL(&statements, SQL_LIST_COPY, expiry(command), name);
        PUT_SQL(&statements, SQL_FIND_ID, name);
        /* Synced, or after a power cut a late write could find the id to be another copy's. */
        command_query(command, true, buffer_slice(&statements), hidden_scope_made);
    }
}

static void copy_session(struct copying *copying, struct record *record)
{
    struct command *command = &copying->command;
    struct slice id = record_read_session(&copying->arena, record).session_id;
    if (copying->renames || id.len == 0 || !config_is_word(id)) {
        id = bridge_uuid(&command->instance->bridge);
        record->fields =
            record_write_session(&copying->arena, &(struct session_record){.session_id = id})
                .fields;
    }
}

void copy_commit(struct copying *copying, const struct commit *commit)
{
    struct command *command = &copying->command;
    struct draft *draft = &copying->draft;
    for (size_t i = 0; i < commit->record_count; i++) {
        struct record record = commit->records[i];
        if (draft->record_count == 0) {
            draft_begin(draft, copying->scope_id, copying->position, copying->last_context,
                        record.seq - MIN_OF(record.seq, copying->position), record.time);
            draft->marks_use = true;
        }
        if (record.kind == RECORD_SESSION) copy_session(copying, &record);
        draft_add(draft, &record);
    }
    if (draft->record_count > 0) {
        size_t rows = log_put_draft(&command->out, draft);
        draft_note_landed(draft);
        copying->last_context = draft_last_context(draft);
        copying->position = MAX_OF(draft->next_seq, copying->position + rows); /* C1 */
    }
    draft_clear(draft);
    arena_reset(&copying->arena);
}

bool copy_has_room(const struct copying *copying)
{
    return copying->command.out.len < TRANSACTION_BYTES;
}

static void send(struct copying *copying, bool synced,
                 void (*answered)(struct host_wait *wait, const struct answer *answer))
{
    struct command *command = &copying->command;
    command->wait.answered = answered;
    sql_send(&command->instance->bridge, &command->wait, synced, command->kind->name,
             &command->out);
}

/* The last statement has looked for the copy under its name. */
static void reply(struct copying *copying, const struct tables *tables)
{
    struct command *command = &copying->command;
    const struct row *row = sql_first_row(tables, tables->count - 1);
    if (row == NULL) {
        command_fail(command, copying->failure.kind != NULL ? &copying->failure : &damaged_journal);
        return;
    }
    struct slice id = row->cells[0];
    command_reply(command, JOIN(command->scratch, "{\"session_id\":", id.len > 0 ? "\"" : "null",
                                id, id.len > 0 ? "\"}" : "}"));
}

static void fate_read(struct host_wait *wait, const struct answer *answer)
{
    struct copying *copying = CONTAINER_OF(wait, struct copying, command.wait);
    struct tables tables;
    sql_read(&copying->command.instance->bridge, answer, &tables);
    reply(copying, &tables);
}

/* The last transaction may have landed though it reported failure. Now it no longer can. */
static void abandoned(struct host_wait *wait, const struct answer *answer)
{
    struct copying *copying = CONTAINER_OF(wait, struct copying, command.wait);
    struct command *command = &copying->command;
    struct tables tables;
    sql_read(&command->instance->bridge, answer, &tables);
    if (sql_first_row(&tables, tables.count - 1) != NULL)
        purge_start(&command->instance->store.purge, NULL);
    if (!copying->is_last) {
        command_fail(command, &copying->failure);
        return;
    }
    PUT_SQL(&command->out, SQL_FIND_COPY, copying->scope_id, command->scope_name);
    send(copying, false, fate_read);
}

void copy_fail(struct copying *copying, const struct fault *fault)
{
    struct command *command = &copying->command;
    if (copying->scope_id == 0) {
        command_fail(command, fault);
        return;
    }
    copying->failure = (struct fault){fault->kind, arena_keep(&command->arena, fault->message)};
    command->out.len = 0;
    PUT_SQL(&command->out, SQL_ABANDON_COPY, copying->scope_id);
    purge_put_step(&command->out, &command->instance->store);
    send(copying, true, abandoned);
}

static void written(struct host_wait *wait, const struct answer *answer)
{
    struct copying *copying = CONTAINER_OF(wait, struct copying, command.wait);
    struct tables tables;
    const struct fault *fault = sql_read(&copying->command.instance->bridge, answer, &tables);
    if (fault == NULL) {
        copying->is_last ? reply(copying, &tables) : fill(copying);
        return;
    }
    struct fault told = *fault;
    if (fault->failure == FAILURE_NAME_TAKEN) told = name_is_taken(&copying->command);
    if (fault->failure == FAILURE_DUPLICATE)
        told = (struct fault){"invalid", slice_of("a turn or a session is in the export twice")};
    if (fault->failure == FAILURE_ABANDONED)
        told = (struct fault){"invalid", slice_of("the import has ended, or has waited an hour")};
    copy_fail(copying, &told);
}

void copy_flush(struct copying *copying, bool synced)
{
    send(copying, synced, written);
}

void copy_finish(struct copying *copying)
{
    struct command *command = &copying->command;
    struct buffer *out = &command->out;
    /* Whatever uses the scope next reads it anew, so that it takes none of this for news. */
    if (scope_is_idle(command->scope) && command->scope->position <= FIRST_POSITION) {
        scope_forget(command->scope);
    }
    PUT_SQL(out, SQL_UNLIST_COPY, copying->scope_id);
    PUT_SQL(out, SQL_FREE_NAME, command->scope_name);
    PUT_SQL(out, SQL_NAME_COPY, command->scope_name, bridge_wall_clock(&command->instance->bridge),
            copying->scope_id);
    PUT_SQL(out, SQL_FIND_COPY, copying->scope_id, command->scope_name);
    copying->is_last = true;
    copy_flush(copying, true);
}
