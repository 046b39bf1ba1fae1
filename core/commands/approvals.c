/* `approvals`: the calls that wait for an answer in all scopes, oldest first. */
#include "base/text.h"
#include "commands/command.h"

enum { DEFAULT_LISTED = 100, MOST_LISTED = 1000, ID_BYTES = 256 };

struct asked {
    struct slice scope;
    uint64_t scope_id;
    uint64_t position;
    struct slice call_id; /* Escaped. */
    uint64_t created_at;
};

struct listing {
    struct command command;
    uint64_t limit;
    struct asked after;
    struct asked *next;
    struct asked *end;
};

static void check_approvals(struct command *command)
{
    struct fields *fields = &command->fields;
    uint64_t limit = fields_number(fields, "limit", 1, DEFAULT_LISTED);
    struct fields after = {command->scratch, fields_value(fields, "after"),
                           slice_of("approvals: `after`")};
    struct slice scope = NO_SLICE;
    if (after.object != NULL && !yyjson_is_obj(after.object)) {
        fields_refuse(fields, "after", slice_of("must be the last approval of the page before"));
    } else if (after.object != NULL) {
        scope = config_read_scope(&after, "session");
        fields_require(&after, "call_id");
        fields_require(&after, "created_at");
    }
    struct listing *listing = (struct listing *)command;
    listing->limit = MIN_OF(limit, MOST_LISTED);
    listing->after = (struct asked){
        scope, .call_id = JOIN(&command->arena, escaped(fields_name(&after, "call_id", ID_BYTES))),
        .created_at = fields_number(&after, "created_at", 0, 0)};
    fields_merge(fields, &after);
}

static bool is_wanted(struct scan *scan, const struct record *record)
{
    struct listing *listing = CONTAINER_OF(scan, struct listing, command.scan);
    struct arena *scratch = listing->command.scratch;
    return record->kind == RECORD_APPROVAL_REQUESTED &&
           slice_equals(
               JOIN(scratch, escaped(record_read_approval_requested(scratch, record).call_id)),
               listing->next->call_id);
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct listing *listing = CONTAINER_OF(scan, struct listing, command.scan);
    struct buffer *out = &listing->command.out;
    for (const struct record *record = commit->records;
         record < commit->records + commit->record_count; record++) {
        if (!is_wanted(scan, record)) continue;
        struct approval_requested_record requested =
            record_read_approval_requested(listing->command.scratch, record);
        buffer_comma(out);
        PUT(out, "{\"session\":", quoted(listing->next->scope), ",\"request_id\":\"",
            record->request_id, "\",\"call_id\":", quoted(requested.call_id),
            ",\"tool\":", quoted(requested.tool));
        if (requested.error.len > 0) PUT(out, ",\"error\":", quoted(requested.error));
        PUT(out, ",\"input\":", requested.input.len > 0 ? requested.input : slice_of("null"),
            ",\"created_at\":", record->time, "}");
    }
    return false;
}

static void read_next(struct listing *listing);
static void start_approvals(struct command *command);

/* A session that is damaged, or has just been removed, does not keep the others off the list. */
static void commit_read_ended(struct scan *scan, const struct tables *tables,
                              const struct fault *fault)
{
    (void)tables;
    struct listing *listing = CONTAINER_OF(scan, struct listing, command.scan);
    listing->after = *listing->next++;
    if (fault != NULL && strcmp(fault->kind, "storage") == 0) {
        command_fail(&listing->command, fault);
    } else if (fault != NULL && listing->next == listing->end && listing->command.out.len == 1 &&
               ++listing->command.tries < MOST_LISTED) {
        listing->command.out.len = 0;
        start_approvals(&listing->command); /* An empty page would mean the end. */
    } else {
        read_next(listing);
    }
}

static void read_next(struct listing *listing)
{
    struct command *command = &listing->command;
    if (listing->next == listing->end || command->out.len > command->instance->limits.page_bytes) {
        PUT(&command->out, "]");
        command_reply(command, buffer_slice(&command->out));
        return;
    }
    command_scan(command, (struct scan){.scope_id = listing->next->scope_id,
                                        .from = listing->next->position,
                                        .page_rows = 1,
                                        .wants = is_wanted,
                                        .found = commit_found,
                                        .ended = commit_read_ended});
}

static void listed(struct command *command, const struct tables *tables)
{
    struct listing *listing = (struct listing *)command;
    struct arena *arena = &command->arena;
    struct table table = sql_table(tables, 0);
    listing->next = listing->end = ARENA_ARRAY(arena, struct asked, table.count + 1);
    for (const struct row *row = table.rows; table.count > 0; table.count--, row++) {
        *listing->end++ = (struct asked){
            arena_keep(arena, text_repaired(command->scratch, row->cells[0])), sql_number(row, 1),
            sql_number(row, 2), arena_keep(arena, row->cells[3]), sql_number(row, 4)};
    }
    PUT(&command->out, "[");
    read_next(listing);
}

static void start_approvals(struct command *command)
{
    const struct listing *listing = (struct listing *)command;
    struct buffer query = buffer_in(command->scratch);
    PUT_SQL(&query, SQL_LIST_APPROVALS, listing->after.created_at, listing->after.scope,
            listing->after.call_id, listing->limit);
    command_query(command, false, buffer_slice(&query), listed);
}

const struct command_kind approvals_command = {"approvals", "limit after", sizeof(struct listing),
                                               check_approvals, .start = start_approvals};
