/* The commands that list, remove and prune scopes. */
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
    struct slice reply; /* Once the rows are gone. */
    uint64_t before;    /* For `prune`. */
    uint64_t count;
};

static void purged(struct purge_waiter *waiter, const struct fault *fault)
{
    struct removing *removing = CONTAINER_OF(waiter, struct removing, waiter);
    if (fault != NULL) {
        command_fail(&removing->command, fault);
    } else {
        command_reply(&removing->command, removing->reply);
    }
}

/* The last statement has looked for rows to purge. */
static void purge_rest(struct command *command, const struct tables *tables)
{
    struct removing *removing = (struct removing *)command;
    removing->waiter.purged = purged;
    if (sql_first_row(tables, tables->count - 1) == NULL) {
        purged(&removing->waiter, NULL);
        return;
    }
    order_detach(command);
    purge_start(&command->instance->store.purge, &removing->waiter);
}

static void removed(struct command *command, const struct tables *tables)
{
    ((struct removing *)command)->reply =
        slice_of(sql_first_row(tables, 0) != NULL ? "true" : "false");
    purge_rest(command, tables);
}

/* By its id, since a removal that reports failure may land late, when the name is another's. */
static void remove_found(struct command *command, const struct tables *tables)
{
    const struct row *row = sql_first_row(tables, 0);
    if (row == NULL) {
        removed(command, tables);
        return;
    }
    struct buffer statements = buffer_in(command->scratch);
    log_put_check_scope(&statements, sql_number(row, 0));
    PUT_SQL(&statements, SQL_ADD_REMOVAL, sql_number(row, 0));
    PUT_SQL(&statements, SQL_UNNAME, sql_number(row, 0));
    purge_put_step(&statements, &command->instance->store);
    command_query(command, true, buffer_slice(&statements), removed);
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

static void check_prune(struct command *command)
{
    fields_require(&command->fields, "before");
    ((struct removing *)command)->before = command_read_time(command, "before");
}

static void prune_some(struct command *command);

static void pruned(struct command *command, const struct tables *tables)
{
    struct removing *removing = (struct removing *)command;
    struct table names = sql_table(tables, 0);
    for (size_t i = 0; i < names.count; i++) {
        struct scope_queue *queue =
            scope_queue_find(&command->instance->scheduler, names.rows[i].cells[0]);
        /* One that is in use finds out by itself, as when another instance removes it. */
        if (queue == NULL || queue->job_count > 0 || !scope_is_idle(queue->scope)) continue;
        scope_forget(queue->scope);
        task_wake(&command->instance->bridge, &queue->task);
    }
    removing->count += names.count;
    if (names.count > 0) {
        prune_some(command);
        return;
    }
    removing->reply = JOIN(&command->arena, removing->count);
    purge_rest(command, tables);
}

/* One transaction chooses the scopes and takes their names, so a turn that is submitted meanwhile
 * either keeps its scope or begins a new one. */
static void prune_some(struct command *command)
{
    uint64_t before = ((struct removing *)command)->before;
    struct buffer statements = buffer_in(command->scratch);
    PUT_SQL(&statements, SQL_LIST_UNUSED, before, before);
    PUT_SQL(&statements, SQL_REMOVE_UNUSED, before, before);
    PUT_SQL(&statements, SQL_UNNAME_UNUSED, before, before);
    purge_put_step(&statements, &command->instance->store);
    command_query(command, true, buffer_slice(&statements), pruned);
}

const struct command_kind prune_command = {"prune", "before", sizeof(struct removing), check_prune,
                                           .start = prune_some};
