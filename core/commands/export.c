/* `export`: a scope's log as JSON lines, a page at a time. Its cursor is a position. */
#include "commands/command.h"
#include "journal/index.h"
#include "journal/portable.h"

struct exporting {
    struct command command;
    uint64_t cursor;
    bool has_more;
};

static void check_export(struct command *command)
{
    command_read_scope(command);
    ((struct exporting *)command)->cursor = fields_number(&command->fields, "after", 0, 0);
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct command *command = CONTAINER_OF(scan, struct command, scan);
    struct exporting *exporting = (struct exporting *)command;
    portable_put_commit(&command->out, commit);
    exporting->cursor = commit->next_position - 1;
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
                       ",\"next_cursor\":", exporting->cursor,
                       ",\"has_more\":", exporting->has_more, "}"));
}

static void located(struct command *command, const struct tables *tables)
{
    uint64_t cursor = ((struct exporting *)command)->cursor;
    const struct row *row = sql_first_row(tables, 0);
    if (row == NULL) {
        command_refuse(command, "invalid",
                       JOIN(command->scratch, "there is no session ", quoted(command->scope_name)));
        return;
    }
    if (cursor == 0) portable_put_header(&command->out);
    command_scan(command, (struct scan){.scope_id = sql_number(row, 0),
                                        .from = cursor + 1,
                                        .page_rows = 16,
                                        .found = commit_found,
                                        .ended = scan_ended});
}

static void start_export(struct command *command)
{
    struct buffer statement = buffer_in(command->scratch);
    index_put_locate(&statement, command->scope_name, NO_SLICE, false);
    command_query(command, false, buffer_slice(&statement), located);
}

const struct command_kind export_command = {"export", "scope after", sizeof(struct exporting),
                                            check_export, .start = start_export};
