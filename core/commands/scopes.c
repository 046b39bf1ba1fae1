/* The commands that list and remove scopes. */
#include "commands/order.h"
#include "journal/index.h"

enum { DEFAULT_LISTED = 1000 };

struct listing {
    struct command command;
    uint64_t limit;
    bool only_unfinished;
};

static void check_scopes(struct command *command)
{
    struct listing *listing = (struct listing *)command;
    listing->limit = fields_number(&command->fields, "limit", 0, DEFAULT_LISTED);
    listing->only_unfinished = fields_flag(&command->fields, "unfinished", false);
}

static void listed(struct command *command, const struct tables *tables)
{
    struct buffer *out = &command->out;
    struct table table = sql_table(tables, 0);
    PUT(out, "[");
    for (const struct row *row = table.rows; table.count > 0; table.count--, row++) {
        struct slice session_id = row->cells[1];
        buffer_comma(out);
        PUT(out, "{\"scope\":", quoted(row->cells[0]), ",\"session_id\":",
            session_id.len > 0 ? JOIN(command->scratch, "\"", session_id, "\"") : slice_of("null"));
        PUT(out, ",\"title\":\"", row->cells[2], "\",\"used_at\":", sql_number(row, 3),
            ",\"unfinished\":", (bool)(row->cells[4].len > 0), "}");
    }
    PUT(out, "]");
    command_reply(command, buffer_slice(out));
}

static void start_scopes(struct command *command)
{
    struct listing *listing = (struct listing *)command;
    struct buffer statement = buffer_in(command->scratch);
    index_put_list_scopes(&statement, listing->limit, listing->only_unfinished);
    command_query(command, false, buffer_slice(&statement), listed);
}

const struct command_kind scopes_command = {"scopes", "limit unfinished", sizeof(struct listing),
                                            check_scopes, .start = start_scopes};

struct removing {
    struct command command;
    struct purge_waiter waiter;
    bool existed;
};

static void purged(struct purge_waiter *waiter, const struct fault *fault)
{
    struct removing *removing = CONTAINER_OF(waiter, struct removing, waiter);
    if (fault != NULL) {
        command_fail(&removing->command, fault);
    } else {
        command_reply(&removing->command, JOIN(removing->command.scratch, removing->existed));
    }
}

/* The last statement has looked for rows to purge. */
static void purge_rest(struct command *command, const struct tables *tables)
{
    struct removing *removing = (struct removing *)command;
    removing->existed = sql_first_row(tables, 0) != NULL;
    removing->waiter.purged = purged;
    if (sql_first_row(tables, tables->count - 1) == NULL) {
        purged(&removing->waiter, NULL);
        return;
    }
    order_detach(command);
    purge_start(&command->instance->store.purge, &removing->waiter);
}

/* By its id, since a removal that reports failure may land late, when the name is another's. */
static void remove_found(struct command *command, const struct tables *tables)
{
    const struct row *row = sql_first_row(tables, 0);
    if (row == NULL) {
        purge_rest(command, tables);
        return;
    }
    struct buffer statements = buffer_in(command->scratch);
    log_put_check_scope(&statements, sql_number(row, 0));
    PUT_SQL(&statements, SQL_ADD_REMOVAL, sql_number(row, 0));
    purge_put_step(&statements, &command->instance->bridge);
    command_query(command, true, buffer_slice(&statements), purge_rest);
}

/* It does not read the log, so that even a damaged scope can be removed. */
static void start_remove(struct command *command)
{
    struct buffer statements = buffer_in(command->scratch);
    PUT_SQL(&statements, SQL_FIND_ID, command->scope_name);
    purge_put_look(&statements, &command->instance->bridge);
    scope_forget(command->scope);
    command_query(command, false, buffer_slice(&statements), remove_found);
}

const struct command_kind remove_command = {
    "remove",          "scope", sizeof(struct removing), command_read_scope, .start = start_remove,
    .runs_alone = true};
