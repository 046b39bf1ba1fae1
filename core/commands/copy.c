#include "commands/copy.h"

#include "journal/index.h"

enum { MOST_BYTES = 512 << 20 };

static void release_copying(struct command *command)
{
    struct copying *copying = (struct copying *)command;
    draft_free(&copying->draft);
    arena_free(&copying->arena);
}

static void refuse_taken(struct command *command)
{
    command_refuse(
        command, "invalid",
        JOIN(command->scratch, "there is already a session ", quoted(command->scope_name)));
}

bool copy_begin(struct copying *copying)
{
    struct command *command = &copying->command;
    if (command->scope->position != FIRST_POSITION) {
        refuse_taken(command);
        return false;
    }
    copying->scope_id = command->scope->id;
    copying->position = FIRST_POSITION;
    copying->arena.heap = command->scratch->heap;
    draft_init(&copying->draft, &copying->arena);
    command->release = release_copying;
    return true;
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
    if (!session_is_agent(record->session)) copying->session_id = arena_keep(&command->arena, id);
}

void copy_commit(struct copying *copying, const struct commit *commit)
{
    struct command *command = &copying->command;
    struct draft *draft = &copying->draft;
    draft->record_count = 0;
    for (size_t i = 0; i < commit->record_count; i++) {
        struct record record = commit->records[i];
        if (draft->record_count == 0) {
            draft_begin(draft, copying->scope_id, copying->position, draft_last_context(draft),
                        record.seq - MIN_OF(record.seq, copying->position), record.time);
            draft->marks_use = true;
        }
        if (record.kind == RECORD_SESSION) copy_session(copying, &record);
        draft_add(draft, &record);
    }
    if (draft->record_count > 0) {
        size_t rows = log_put_draft(&command->out, &command->instance->store, draft);
        copying->position = MAX_OF(draft->next_seq, copying->position + rows); /* C1 */
    }
    arena_reset(&copying->arena);
}

bool copy_has_room(const struct copying *copying)
{
    return copying->command.out.len <= MOST_BYTES;
}

static void reply_copied(struct copying *copying)
{
    struct command *command = &copying->command;
    struct slice id = copying->session_id;
    command_reply(command,
                  JOIN(command->scratch, "{\"session_id\":",
                       id.len > 0 ? JOIN(command->scratch, quoted(id)) : slice_of("null"), "}"));
}

static bool last_commit_found(struct scan *scan, const struct commit *commit)
{
    struct copying *copying = CONTAINER_OF(scan, struct copying, command.scan);
    if (slice_equals(commit->text, buffer_slice(&copying->draft.text))) copying->failure = NO_SLICE;
    return false;
}

static void last_commit_read(struct scan *scan, const struct tables *tables,
                             const struct fault *fault)
{
    (void)tables;
    (void)fault;
    struct copying *copying = CONTAINER_OF(scan, struct copying, command.scan);
    if (copying->failure.len == 0) {
        reply_copied(copying);
    } else {
        command_refuse(&copying->command, "storage", copying->failure);
    }
}

static void copy_answered(struct host_wait *wait, const struct answer *answer)
{
    struct copying *copying = CONTAINER_OF(wait, struct copying, command.wait);
    struct command *command = &copying->command;
    struct tables tables;
    const struct fault *fault = sql_read(&command->instance->bridge, answer, &tables);
    if (fault == NULL) {
        reply_copied(copying);
    } else if (fault->failure == FAILURE_POSITION_TAKEN) {
        refuse_taken(command);
    } else if (fault->failure == FAILURE_DUPLICATE) {
        command_refuse(command, "invalid", slice_of("a turn or a session is in the export twice"));
    } else { /* It may have landed. */
        copying->failure = arena_keep(&command->arena, fault->message);
        command_scan(command, (struct scan){.scope_id = copying->scope_id,
                                            .from = copying->draft.position,
                                            .page_rows = 1,
                                            .found = last_commit_found,
                                            .ended = last_commit_read});
    }
}

void copy_finish(struct copying *copying)
{
    struct command *command = &copying->command;
    if (!copy_has_room(copying)) {
        command_refuse(command, "limit",
                       JOIN(command->scratch, "a session of more than ", MOST_BYTES >> 20,
                            " MiB cannot be copied"));
        return;
    }
    /* Whatever uses the scope next reads it anew, so that it takes none of this for news. */
    if (scope_is_idle(command->scope) && command->scope->position == FIRST_POSITION) {
        scope_forget(command->scope);
    }
    index_put_mark_use(&command->out, copying->scope_id,
                       bridge_wall_clock(&command->instance->bridge));
    command->wait.answered = copy_answered;
    sql_dispatch(&command->instance->bridge, &command->wait, true, command->kind->name,
                 buffer_slice(&command->out));
    buffer_free(&command->out);
}
