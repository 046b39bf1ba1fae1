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
    bool is_suspended;
};

struct listing {
    struct command command;
    uint64_t limit;
    bool with_suspended;
    struct asked after;
    struct asked *next;
    struct asked *end;
};

static void check_approvals(struct command *command)
{
    struct fields *fields = &command->fields;
    uint64_t limit = fields_number(fields, "limit", 1, DEFAULT_LISTED);
    struct fields after = command_read_after(command, "created_at");
    struct slice scope = NO_SLICE;
    if (after.object != NULL) {
        scope = config_read_scope(&after, "session");
        fields_require(&after, "call_id");
    }
    struct listing *listing = (struct listing *)command;
    listing->limit = MIN_OF(limit, MOST_LISTED);
    listing->with_suspended = fields_flag(fields, "suspended", false);
    listing->after = (struct asked){
        scope, .call_id = JOIN(&command->arena, escaped(fields_name(&after, "call_id", ID_BYTES))),
        .created_at = fields_number(&after, "created_at", 0, 0)};
    fields_merge(fields, &after);
}

static bool is_wanted(struct scan *scan, const struct record *record)
{
    struct listing *listing = CONTAINER_OF(scan, struct listing, command.scan);
    struct arena *scratch = listing->command.scratch;
    if (record->kind !=
        (listing->next->is_suspended ? RECORD_CALL_SUSPENDED : RECORD_APPROVAL_REQUESTED))
        return false;
    struct slice call_id = json_get_string(json_parse(scratch, record->fields), "call_id");
    return slice_equals(JOIN(scratch, escaped(call_id)), listing->next->call_id);
}

static void put_call(struct listing *listing, const struct record *record)
{
    struct buffer *out = &listing->command.out;
    yyjson_val *fields = json_parse(listing->command.scratch, record->fields);
    buffer_comma(out);
    PUT(out, "{\"session\":", quoted(listing->next->scope), ",\"request_id\":\"",
        record->request_id, "\"");
    JSON_EACH_MEMBER (key, fields) {
        if (slice_is_among(json_string(key), "call_id tool error deadline"))
            PUT(out, ",", key, ":", json_member(key));
    }
    if (listing->with_suspended)
        PUT(out, ",\"action\":", listing->next->is_suspended ? "\"resolve\"" : "\"approve\"");
    PUT(out, ",\"input\":", record->payload.len > 0 ? record->payload : slice_of("null"),
        ",\"created_at\":", record->time, "}");
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    for (size_t i = 0; i < commit->record_count; i++) {
        if (is_wanted(scan, &commit->records[i]))
            put_call(CONTAINER_OF(scan, struct listing, command.scan), &commit->records[i]);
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
        struct asked *asked = listing->end++;
        *asked = (struct asked){arena_keep(arena, text_repaired(command->scratch, row->cells[0])),
                                sql_number(row, 1), .call_id = arena_keep(arena, row->cells[3]),
                                .created_at = sql_number(row, 4),
                                .is_suspended = slice_starts_with(row->cells[2], "-")};
        slice_to_number(slice_from(row->cells[2], asked->is_suspended), &asked->position);
    }
    PUT(&command->out, "[");
    read_next(listing);
}

static void start_approvals(struct command *command)
{
    const struct listing *listing = (struct listing *)command;
    if (listing->with_suspended && !command_needs_overview(command)) return;
    struct buffer query = buffer_in(command->scratch);
    PUT_SQL(&query, listing->with_suspended ? SQL_LIST_INBOX : SQL_LIST_APPROVALS,
            listing->after.created_at, listing->after.scope, listing->after.call_id,
            listing->limit);
    command_query(command, false, buffer_slice(&query), listed);
}

const struct command_kind approvals_command = {"approvals", "limit after suspended",
                                               sizeof(struct listing), check_approvals,
                                               .start = start_approvals};
