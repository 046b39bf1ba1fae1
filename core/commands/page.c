/* `page`: events from a cursor on. It reads the log directly and needs no state. */
#include "commands/command.h"
#include "journal/event.h"
#include "journal/index.h"

struct paging {
    struct command command;
    uint64_t after;
    uint64_t cursor;
    uint64_t room;      /* In events. */
    uint64_t last_at;   /* The position of the turn's result, if one finished turn is asked for. */
    bool awaits_queued; /* The index says that the first commit has it. */
    bool has_result;
    bool has_events;
    bool has_more;
};

static void check_page(struct command *command)
{
    struct paging *paging = (struct paging *)command;
    command_read_scope(command);
    command_read_request_id(command, false);
    fields_require(&command->fields, "limit");
    paging->cursor = paging->after = fields_number(&command->fields, "after", 0, 0);
    paging->room = fields_number(&command->fields, "limit", 0, 0);
}

static void reply(struct paging *paging)
{
    struct buffer *out = &paging->command.out;
    PUT(out, "],\"next_cursor\":", paging->cursor, ",\"has_more\":", paging->has_more, "}");
    command_reply(&paging->command, buffer_slice(out));
}

/* A page holds at least one event, however large. It is full when one more is found. */
static bool add_event(struct paging *paging, const struct record *record)
{
    const cairn *instance = paging->command.instance;
    struct buffer *out = &paging->command.out;
    size_t before = out->len;
    paging->has_more = paging->room == 0;
    if (paging->has_more) return false;

    buffer_comma(out);
    event_put(out, record, instance->store.value_limit);
    paging->has_more = paging->has_events && out->len > instance->limits.page_bytes;
    if (paging->has_more) {
        out->len = before;
        return false;
    }
    paging->has_events = true;
    paging->cursor = record->seq;
    paging->room--;
    return true;
}

static bool is_of_turn(const struct command *command, const struct record *record)
{
    return command->request_id.len == 0 || slice_equals(record->request_id, command->request_id);
}

static bool is_wanted(struct scan *scan, const struct record *record)
{
    struct paging *paging = CONTAINER_OF(scan, struct paging, command.scan);
    return record_is(record->kind, IS_EVENT) && record->seq > paging->cursor &&
           is_of_turn(&paging->command, record);
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct command *command = CONTAINER_OF(scan, struct command, scan);
    struct paging *paging = (struct paging *)command;
    for (size_t i = 0; i < commit->record_count; i++) {
        const struct record *record = &commit->records[i];
        if (!is_of_turn(command, record)) continue;
        if (record->kind == RECORD_QUEUED) paging->awaits_queued = false;
        if (is_wanted(scan, record) && !add_event(paging, record)) return false;
        paging->has_result |= record->kind == RECORD_RESULT;
    }
    /* A damaged `last_at` must not end it before the result. */
    bool is_past = paging->last_at != 0 && commit->position >= paging->last_at &&
                   (paging->has_result || commit->position <= paging->after);
    return !paging->awaits_queued && !is_past;
}

static void scan_ended(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    (void)tables;
    struct command *command = CONTAINER_OF(scan, struct command, scan);
    if (fault == NULL && ((struct paging *)command)->awaits_queued) fault = &damaged_journal;
    if (fault != NULL && fault != &removed_scope) { /* There are simply no more events. */
        command_fail(command, fault);
    } else {
        reply((struct paging *)command);
    }
}

static void located(struct command *command, const struct tables *tables)
{
    struct paging *paging = (struct paging *)command;
    const struct row *row = sql_first_row(tables, 0);
    PUT(&command->out, "{\"events\":[");
    if (row != NULL && sql_number(row, 0) == 0) {
        command_fail(command, &damaged_journal);
        return;
    }
    if (row == NULL || (command->request_id.len > 0 && sql_number(row, 1) == 0)) {
        reply(paging);
        return;
    }
    paging->last_at = sql_number(row, 2);
    if (paging->cursor < sql_number(row, 1)) paging->awaits_queued = true;
    command_scan(command, (struct scan){
                              .scope_id = sql_number(row, 0),
                              .from = MAX_OF(paging->cursor + 1, sql_number(row, 1)),
                              .reaches = MAX_OF(paging->last_at, sql_number(row, 3)),
                              .seek = true,
                              /* Most commits hold several events. */
                              .page_rows = as_size(paging->room / 4 + 4),
                              .wants = is_wanted,
                              .found = commit_found,
                              .ended = scan_ended,
                          });
}

static void start_page(struct command *command)
{
    struct buffer statement = buffer_in(command->scratch);
    /* Loading the scope has checked where its log ends. */
    index_put_locate(&statement, command->scope_name, command->request_id,
                     !command->scope->loaded && command->request_id.len == 0);
    command_query(command, false, buffer_slice(&statement), located);
}

const struct command_kind page_command = {"page",
                                          "scope after limit request_id",
                                          sizeof(struct paging),
                                          check_page,
                                          .start = start_page,
                                          .reads_log_only = true};
