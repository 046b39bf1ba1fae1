/* `usage`: the tokens and the cost of every request in a scope's log, by model.
 *
 * Release 0.1.0 recorded no cost, and a model only in the result of a turn that completed. The
 * requests of its other turns are counted under "unknown". */
#include "commands/command.h"
#include "journal/index.h"
#include "journal/records/attempts.h"

struct model_total {
    struct model_total *next;
    struct slice model;
    struct usage usage;
};

struct totalling {
    struct command command;
    struct model_total *totals;
    struct slice unnamed_id; /* A turn whose requests so far named no model, or empty. */
    struct usage unnamed;
};

static void add(struct totalling *totalling, struct slice model, const struct usage *usage)
{
    struct model_total **link = &totalling->totals;
    if (model.len == 0) model = slice_of("unknown");
    while (*link != NULL && !slice_equals((*link)->model, model)) link = &(*link)->next;
    if (*link == NULL) {
        *link = ARENA_NEW(&totalling->command.arena, struct model_total);
        (*link)->model = arena_keep(&totalling->command.arena, model);
    }
    usage_add(&(*link)->usage, usage);
}

static void add_unnamed(struct totalling *totalling, struct slice model)
{
    if (totalling->unnamed_id.len > 0) add(totalling, model, &totalling->unnamed);
    totalling->unnamed_id = NO_SLICE;
    totalling->unnamed = (struct usage){0};
}

static void take_record(struct totalling *totalling, const struct record *record)
{
    struct command *command = &totalling->command;
    bool is_of_unnamed = slice_equals(record->request_id, totalling->unnamed_id);
    if (record->kind == RECORD_RESULT && is_of_unnamed) {
        yyjson_val *ok = json_get(json_parse(command->scratch, record->fields), "ok");
        add_unnamed(totalling, json_get_string(ok, "model"));
    }
    if (record->kind != RECORD_USAGE) return;
    struct usage_record request = record_read_usage(command->scratch, record);
    if (request.model.len > 0) {
        add(totalling, request.model, &request.usage);
        return;
    }
    if (!is_of_unnamed) {
        add_unnamed(totalling, NO_SLICE);
        totalling->unnamed_id = arena_keep(&command->arena, record->request_id);
    }
    usage_add(&totalling->unnamed, &request.usage);
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    for (size_t i = 0; i < commit->record_count; i++)
        take_record(CONTAINER_OF(scan, struct totalling, command.scan), &commit->records[i]);
    return true;
}

static void scan_ended(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    (void)tables;
    struct totalling *totalling = CONTAINER_OF(scan, struct totalling, command.scan);
    struct command *command = &totalling->command;
    if (fault != NULL && fault != &removed_scope) {
        command_fail(command, fault);
        return;
    }
    add_unnamed(totalling, NO_SLICE);
    PUT(&command->out, "{");
    for (const struct model_total *total = totalling->totals; fault == NULL && total != NULL;
         total = total->next) {
        struct buffer member = buffer_in(command->scratch);
        usage_put(&member, &total->usage);
        buffer_comma(&command->out);
        PUT(&command->out, quoted(total->model),
            slice_from(buffer_slice(&member), strlen("\"usage\"")));
    }
    PUT(&command->out, "}");
    command_reply(command, buffer_slice(&command->out));
}

static bool wants_no_blobs(struct scan *scan, const struct record *record)
{
    (void)scan;
    (void)record;
    return false;
}

static void located(struct command *command, const struct tables *tables)
{
    const struct row *row = sql_first_row(tables, 0);
    if (row == NULL) {
        command_reply(command, slice_of("{}"));
    } else if (sql_number(row, 0) == 0) {
        command_fail(command, &damaged_journal);
    } else {
        command_scan(command, (struct scan){.scope_id = sql_number(row, 0),
                                            .reaches = sql_number(row, 3),
                                            .wants = wants_no_blobs,
                                            .found = commit_found,
                                            .ended = scan_ended});
    }
}

static void start_usage(struct command *command)
{
    struct buffer statement = buffer_in(command->scratch);
    index_put_locate(&statement, command->scope_name, NO_SLICE, true);
    command_query(command, false, buffer_slice(&statement), located);
}

const struct command_kind usage_command = {"usage",
                                           "scope",
                                           sizeof(struct totalling),
                                           command_read_scope,
                                           .start = start_usage,
                                           .reads_log_only = true};
