/* `import` and `fork`: filling a new scope with commits from a file or from another scope.
 *
 * Commits are written anew, which rebuilds the index (I1), and all in one transaction, so the copy
 * is whole or absent. Their events keep their `seq` and are not published. */
#include "commands/command.h"
#include "journal/index.h"
#include "journal/portable.h"

enum { MOST_BYTES = 512 << 20 };

struct copying {
    struct command command;
    struct draft draft;
    struct arena arena; /* For one commit. */
    uint64_t scope_id;
    uint64_t position;
    struct slice session_id; /* Of the latest root. */
    struct slice failure;    /* What the host said of the write. */

    struct slice source; /* fork */
    uint64_t source_id;
    uint64_t last_at;
    struct slice *unfinished; /* The request ids to leave out. */
    size_t unfinished_count;
};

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

/* Refuses the command unless its scope is empty. */
static bool begin_copy(struct copying *copying)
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

static bool is_left_out(const struct copying *copying, const struct record *record)
{
    for (size_t i = 0; i < copying->unfinished_count; i++) {
        if (slice_equals(copying->unfinished[i], record->request_id)) return true;
    }
    return false;
}

static void copy_session(struct copying *copying, struct record *record)
{
    struct command *command = &copying->command;
    struct slice id = json_get_string(json_parse(&copying->arena, record->fields), "session_id");
    if (copying->source.len > 0 || id.len == 0 || !config_is_word(id)) {
        id = bridge_uuid(&command->instance->bridge);
        record->fields = session_record(&copying->arena, record->session, id).fields;
    }
    if (!session_is_agent(record->session)) copying->session_id = arena_keep(&command->arena, id);
}

/* Returns false once the copy has grown too large. */
static bool copy_commit(struct copying *copying, const struct commit *commit)
{
    struct command *command = &copying->command;
    struct draft *draft = &copying->draft;
    draft->record_count = 0;
    for (size_t i = 0; i < commit->record_count; i++) {
        struct record record = commit->records[i];
        if (is_left_out(copying, &record)) continue;
        if (draft->record_count == 0) {
            draft_begin(draft, copying->scope_id, copying->position,
                        record.seq - MIN(record.seq, copying->position), record.time);
            draft->marks_use = true;
        }
        if (record.kind == RECORD_SESSION) copy_session(copying, &record);
        draft_add(draft, &record);
    }
    if (draft->record_count > 0) {
        size_t rows = log_put_draft(&command->out, &command->instance->store, draft);
        copying->position = MAX(draft->next_seq, copying->position + rows); /* C1 */
    }
    arena_reset(&copying->arena);
    return command->out.len <= MOST_BYTES;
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

static void copy_answered(struct wait *wait, const struct answer *answer)
{
    struct copying *copying = CONTAINER_OF(wait, struct copying, command.wait);
    struct command *command = &copying->command;
    struct tables tables;
    const struct fault *fault = sql_read(&command->instance->bridge, answer, &tables);
    if (fault == NULL) {
        reply_copied(copying);
    } else if (slice_contains(fault->message, "UNIQUE constraint failed: cairn_log")) {
        refuse_taken(command);
    } else if (slice_contains(fault->message, "UNIQUE constraint failed")) {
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

static void finish_copy(struct copying *copying)
{
    struct command *command = &copying->command;
    if (command->out.len > MOST_BYTES) {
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

static void check_import(struct command *command)
{
    command_read_scope(command);
    fields_require(&command->fields, "lines");
    fields_text(&command->fields, "lines");
}

/* Returns what is wrong with a line that follows the header, or nothing. */
static struct slice import_line(struct copying *copying, yyjson_val *line)
{
    struct commit commit;
    struct slice fault = portable_read_commit(&commit, &copying->arena, line);
    if (fault.len == 0) copy_commit(copying, &commit);
    return fault;
}

static void decide_import(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    struct copying *copying = (struct copying *)command;
    if (!begin_copy(copying)) return;
    struct slice rest = fields_text(&command->fields, "lines");
    if (slice_starts_with(rest, "\xEF\xBB\xBF")) rest = slice_from(rest, 3);

    enum { BEFORE_HEADER, IN_COMMITS, AFTER_END } part = BEFORE_HEADER;
    for (size_t number = 1; rest.len > 0 && command->out.len <= MOST_BYTES; number++) {
        struct slice text = slice_split(&rest, '\n');
        while (text.len > 0 && (uint8_t)text.ptr[text.len - 1] <= ' ') text.len--;
        if (text.len == 0) continue;

        yyjson_val *line = json_parse(&copying->arena, text);
        struct slice fault = NO_SLICE;
        if (part == BEFORE_HEADER) {
            fault = portable_check_header(&copying->arena, line);
            part = IN_COMMITS;
        } else if (line == NULL || part == AFTER_END) {
            fault = slice_of(line == NULL ? "it is not JSON" : "it follows the end of the session");
        } else if (portable_is_end(line)) {
            part = AFTER_END;
        } else {
            fault = import_line(copying, line);
        }
        if (fault.len == 0) continue;
        command_refuse(command, "invalid", JOIN(command->scratch, "line ", number, ": ", fault));
        return;
    }
    if (part == AFTER_END || command->out.len > MOST_BYTES) {
        finish_copy(copying);
    } else {
        command_refuse(command, "invalid",
                       slice_of(part == BEFORE_HEADER
                                    ? "there is nothing to import"
                                    : "the export is cut short: its last line is missing"));
    }
}

const struct command_kind import_command = {
    "import",     "scope lines",         sizeof(struct copying),
    check_import, .creates_scope = true, .decide = decide_import};

static void check_fork(struct command *command)
{
    ((struct copying *)command)->source = config_read_scope(&command->fields, "scope");
    command->scope_name = config_read_scope(&command->fields, "to");
    command_read_request_id(command, false);
}

static bool source_commit_found(struct scan *scan, const struct commit *commit)
{
    struct copying *copying = CONTAINER_OF(scan, struct copying, command.scan);
    return copy_commit(copying, commit) && commit->position < copying->last_at;
}

static void source_read(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    (void)tables;
    struct copying *copying = CONTAINER_OF(scan, struct copying, command.scan);
    if (fault == NULL && scan->from <= copying->last_at && copying->command.out.len <= MOST_BYTES) {
        command_refuse(&copying->command, "storage",
                       slice_of("the session was removed during the fork"));
    } else if (fault != NULL) {
        command_fail(&copying->command, fault);
    } else {
        finish_copy(copying);
    }
}

static void unfinished_listed(struct command *command, const struct tables *tables)
{
    struct copying *copying = (struct copying *)command;
    struct table table = sql_table(tables, 0);
    copying->unfinished = ARENA_ARRAY(&command->arena, struct slice, table.count);
    for (size_t i = 0; i < table.count; i++) {
        copying->unfinished[i] = arena_keep(&command->arena, table.rows[i].cells[0]);
    }
    copying->unfinished_count = table.count;
    command_scan(command, (struct scan){.scope_id = copying->source_id,
                                        .from = FIRST_POSITION,
                                        .found = source_commit_found,
                                        .ended = source_read});
}

static void look_up_source(struct command *command, struct buffer *out)
{
    index_put_locate(out, ((struct copying *)command)->source, command->request_id, true);
}

static void decide_fork(struct command *command, const struct tables *lookups)
{
    struct copying *copying = (struct copying *)command;
    const struct row *row = sql_first_row(lookups, 0);
    bool names_turn = command->request_id.len > 0;
    copying->last_at = row != NULL ? sql_number(row, names_turn ? 2 : 3) : 0;
    if (copying->last_at == 0) {
        struct slice source = JOIN(command->scratch, "session ", quoted(copying->source));
        command_refuse(command, "invalid",
                       row == NULL ? JOIN(command->scratch, "there is no ", source)
                                   : JOIN(command->scratch, source, " has no finished turn",
                                          names_turn ? " \"" : "", command->request_id,
                                          names_turn ? "\"" : ""));
        return;
    }
    if (!begin_copy(copying)) return;
    struct buffer statement = buffer_in(command->scratch);
    copying->source_id = sql_number(row, 0);
    index_put_list_unfinished(&statement, copying->source_id, copying->last_at);
    command_query(command, false, buffer_slice(&statement), unfinished_listed);
}

const struct command_kind fork_command = {"fork",
                                          "scope to request_id",
                                          sizeof(struct copying),
                                          check_fork,
                                          .creates_scope = true,
                                          .put_lookups = look_up_source,
                                          .decide = decide_fork};
