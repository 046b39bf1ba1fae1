/* `export`: a scope's log as JSON lines, a page at a time.
 *
 * Its cursor is `id:position`. The id keeps a later scope of the same name out of the export. */
#include "commands/command.h"
#include "journal/index.h"
#include "journal/portable.h"

struct exporting {
    struct command command;
    uint64_t scope_id; /* 0 for the first page. */
    uint64_t position;
    bool has_more;
};

static void check_export(struct command *command)
{
    struct exporting *exporting = (struct exporting *)command;
    command_read_scope(command);
    if (fields_value(&command->fields, "after") == NULL) return;
    struct slice cursor = fields_text(&command->fields, "after");
    if (!slice_to_number(slice_split(&cursor, ':'), &exporting->scope_id) ||
        !slice_to_number(cursor, &exporting->position) || exporting->scope_id == 0) {
        fields_refuse(&command->fields, "after", slice_of("is not the cursor of an export"));
    }
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct command *command = CONTAINER_OF(scan, struct command, scan);
    struct exporting *exporting = (struct exporting *)command;
    portable_put_commit(&command->out, command->scratch, commit);
    exporting->position = commit->next_position;
    exporting->has_more = command->out.len >= command->instance->limits.page_bytes;
    return !exporting->has_more;
}

static void scan_ended(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    (void)tables;
    struct command *command = CONTAINER_OF(scan, struct command, scan);
    struct exporting *exporting = (struct exporting *)command;
    if (fault != NULL) {
        command_fail(command, fault);
        return;
    }
    if (!exporting->has_more) portable_put_end(&command->out);
    command_reply(command,
                  JOIN(command->scratch, "{\"lines\":", quoted(buffer_slice(&command->out)),
                       ",\"next_cursor\":\"", exporting->scope_id, ":", exporting->position,
                       "\",\"has_more\":", exporting->has_more, "}"));
}

static void located(struct command *command, const struct tables *tables)
{
    struct exporting *exporting = (struct exporting *)command;
    const struct row *row = sql_first_row(tables, 0);
    if (row == NULL) {
        command_refuse(command, "invalid",
                       JOIN(command->scratch, "there is no session ", quoted(command->scope_name)));
        return;
    }
    if (sql_number(row, 0) == 0) {
        command_fail(command, &damaged_journal);
        return;
    }
    if (exporting->scope_id == 0) {
        exporting->scope_id = sql_number(row, 0);
        portable_put_header(&command->out);
    } else if (exporting->scope_id != sql_number(row, 0)) {
        command_fail(command, &removed_scope);
        return;
    }
    command_scan(command, (struct scan){.scope_id = exporting->scope_id,
                                        .from = exporting->position,
                                        .reaches = sql_number(row, 3),
                                        .page_rows = 16,
                                        .found = commit_found,
                                        .ended = scan_ended});
}

static void start_export(struct command *command)
{
    struct buffer statement = buffer_in(command->scratch);
    index_put_locate(&statement, command->scope_name, NO_SLICE, true);
    command_query(command, false, buffer_slice(&statement), located);
}

const struct command_kind export_command = {
    "export",     "scope after",         sizeof(struct exporting),
    check_export, .start = start_export, .reads_log_only = true};
