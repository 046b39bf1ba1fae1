/* `timeline`: a page of what happened in a scope, one item in full, or the request of an item.
 * It reads the log directly.
 *
 *   locate --> read the last commit --> fold a window of the log --> reply
 *                                         ^-- too few items --'  `--> read the request's context
 *
 * The log is read forwards, so a page is the end of a window that has proved wide enough. The scan
 * goes on past the window until the items that begin in it have ended. */
#include "commands/command.h"
#include "commands/timeline_items.h"
#include "journal/index.h"
#include "model/context/sent_request.h"

enum {
    DEFAULT_ITEMS = 30,
    MOST_ITEMS = 1000,
    ID_BYTES = 40,
    POSITIONS_PER_ITEM = 8,
    WIDENING = 4,
    LEAD_IN = 1100, /* More than the gap that a crash leaves. */
};

struct projecting {
    struct command command;
    struct timeline timeline;
    uint64_t limit;
    uint64_t before;
    struct slice item_id;
    uint64_t item_seq;
    bool wants_request;

    uint64_t scope_id;
    uint64_t log_end;
    uint64_t width;
    bool has_start; /* The window begins where the log does. */
    struct sent_request sent;
};

static struct projecting *of_scan(struct scan *scan)
{
    return CONTAINER_OF(scan, struct projecting, command.scan);
}

static void release_projecting(struct command *command)
{
    arena_free(&((struct projecting *)command)->timeline.arena);
    context_clear(&((struct projecting *)command)->sent.context);
}

static void check_timeline(struct command *command)
{
    struct projecting *projecting = (struct projecting *)command;
    struct fields *fields = &command->fields;
    command_read_scope(command);
    uint64_t limit = fields_number(fields, "limit", 1, DEFAULT_ITEMS);
    projecting->limit = MIN_OF(limit, MOST_ITEMS);
    projecting->before = fields_number(fields, "before", 1, POSITION_END);
    projecting->width = projecting->limit * POSITIONS_PER_ITEM;
    projecting->wants_request = fields_flag(fields, "request", false);
    if (projecting->wants_request) fields_require(fields, "item");

    struct slice seq = projecting->item_id = fields_name(fields, "item", ID_BYTES);
    slice_split(&seq, '-');
    if (projecting->item_id.len > 0) {
        if (!slice_to_number(seq, &projecting->item_seq))
            fields_refuse(fields, "item", slice_of("is not the id of an item"));
        projecting->before = projecting->item_seq + 1;
        projecting->width = LEAD_IN;
    }
    projecting->timeline.arena.heap = projecting->sent.context.arena.heap = command->scratch->heap;
    command->release = release_projecting;
}

static void reply_empty(struct projecting *projecting)
{
    command_reply(&projecting->command,
                  slice_of(projecting->item_id.len > 0
                               ? "null"
                               : "{\"items\":[],\"next_before\":null,\"last_seq\":0}"));
}

/* Replies if the scan has failed. */
static bool has_failed(struct scan *scan, const struct fault *fault)
{
    if (fault == &removed_scope) {
        reply_empty(of_scan(scan));
    } else if (fault != NULL) {
        command_fail(&of_scan(scan)->command, fault);
    }
    return fault != NULL;
}

static bool context_commit_found(struct scan *scan, const struct commit *commit)
{
    struct projecting *projecting = of_scan(scan);
    const struct item *request = projecting->timeline.chosen;
    for (const struct record *record = commit->records;
         record < commit->records + commit->record_count; record++) {
        if (!slice_equals(record->session, request->conversation)) continue;
        if (record->kind == RECORD_USAGE && record->seq == request->reply_seq) {
            sent_request_drop_reply(&projecting->sent, commit->position);
            return false;
        }
        sent_request_apply(&projecting->sent, projecting->command.scratch, record);
    }
    return true;
}

static void context_read(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    (void)tables;
    struct projecting *projecting = of_scan(scan);
    struct command *command = &projecting->command;
    if (has_failed(scan, fault)) return;
    sent_request_put(&command->out, command->scratch, &projecting->sent);
    command_reply(command, buffer_slice(&command->out));
}

/* The index knows only where the context begins now. */
static void context_found(struct command *command, const struct tables *tables)
{
    struct projecting *projecting = (struct projecting *)command;
    const struct item *request = projecting->timeline.chosen;
    const struct row *row = sql_first_row(tables, 0);
    uint64_t from = row != NULL ? sql_number(row, 1) : 0;
    projecting->sent.is_summary = request->is_summary;
    projecting->sent.is_answered = request->reply_seq != 0;
    command_scan(command, (struct scan){.scope_id = projecting->scope_id,
                                        .from = from < request->sent_until ? from : 0,
                                        .until = request->sent_until,
                                        .context_only = true,
                                        .found = context_commit_found,
                                        .ended = context_read});
}

static void reply_with_item(struct projecting *projecting)
{
    struct command *command = &projecting->command;
    const struct item *item = projecting->timeline.chosen;
    if (item == NULL || item->is_tentative ||
        (projecting->wants_request && item->kind != ITEM_REQUEST)) {
        reply_empty(projecting);
    } else if (projecting->wants_request) {
        struct buffer statement = buffer_in(command->scratch);
        index_put_find_context(&statement, projecting->scope_id, item->conversation);
        command_query(command, false, buffer_slice(&statement), context_found);
    } else {
        timeline_put_item(&command->out, &projecting->timeline, item);
        command_reply(command, buffer_slice(&command->out));
    }
}

static struct item *item_at(struct list_node *node)
{
    return CONTAINER_OF(node, struct item, in_order);
}

/* Returns false if the window does not show where the page begins. */
static bool reply_with_page(struct projecting *projecting)
{
    struct buffer *out = &projecting->command.out;
    struct list_node *first = projecting->timeline.items.last;
    /* A cursor cannot part items that one record began. */
    for (uint64_t count = 1; first != NULL && first->previous != NULL; count++) {
        if (count >= projecting->limit && item_at(first->previous)->seq < item_at(first)->seq)
            break;
        first = first->previous;
    }
    bool has_more = first != NULL && first->previous != NULL;
    if (!has_more && !projecting->has_start) return false;

    PUT(out, "{\"items\":[");
    for (struct list_node *node = first; node != NULL; node = node->next) {
        buffer_comma(out);
        timeline_put_item(out, &projecting->timeline, item_at(node));
    }
    PUT(out, "],\"next_before\":",
        has_more ? JOIN(projecting->command.scratch, item_at(first)->seq) : slice_of("null"),
        ",\"last_seq\":", projecting->log_end - 1, "}");
    command_reply(&projecting->command, buffer_slice(out));
    return true;
}

static bool is_wanted(struct scan *scan, const struct record *record)
{
    return timeline_wants(&of_scan(scan)->timeline, record);
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct projecting *projecting = of_scan(scan);
    struct timeline *timeline = &projecting->timeline;
    timeline_apply(timeline, commit);
    if (commit->next_position <= projecting->before) return true;
    if (projecting->item_id.len == 0) return timeline->open.count > 0;
    return timeline->chosen != NULL && timeline->chosen->open.list != NULL;
}

static void fold_window(struct projecting *projecting);

static void window_read(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    (void)tables;
    struct projecting *projecting = of_scan(scan);
    const struct timeline *timeline = &projecting->timeline;
    if (has_failed(scan, fault)) return;
    timeline_finish(&projecting->timeline,
                    bridge_wall_clock(&projecting->command.instance->bridge));
    bool was_primed =
        projecting->has_start || timeline->chosen != NULL || timeline->items.count > 0;
    if (projecting->item_id.len > 0 && was_primed) {
        reply_with_item(projecting);
    } else if (projecting->item_id.len > 0 || !reply_with_page(projecting)) {
        projecting->width *= WIDENING;
        fold_window(projecting);
    }
}

static void fold_window(struct projecting *projecting)
{
    struct timeline *timeline = &projecting->timeline;
    uint64_t end = MIN_OF(projecting->before, projecting->log_end);
    uint64_t from = end - MIN_OF(end, projecting->width);
    projecting->has_start = from <= FIRST_POSITION;
    arena_reset(&timeline->arena);
    *timeline = (struct timeline){.arena = timeline->arena,
                                  .scratch = projecting->command.scratch,
                                  .before = projecting->before,
                                  .is_primed = projecting->has_start,
                                  .chosen_id = projecting->item_id,
                                  .chosen_seq = projecting->item_seq};
    timeline->text = timeline->reasoning = buffer_in(&timeline->arena);
    command_scan(&projecting->command, (struct scan){.scope_id = projecting->scope_id,
                                                     .from = from,
                                                     .reaches = projecting->log_end - 1,
                                                     .seek = true,
                                                     .page_rows = as_size(projecting->width),
                                                     .wants = is_wanted,
                                                     .found = commit_found,
                                                     .ended = window_read});
}

static bool last_commit_found(struct scan *scan, const struct commit *commit)
{
    of_scan(scan)->log_end = commit->next_position;
    return false;
}

static void end_found(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    (void)tables;
    struct projecting *projecting = of_scan(scan);
    if (has_failed(scan, fault)) return;
    bool is_empty = projecting->log_end == 0 || projecting->item_seq > projecting->log_end;
    (is_empty ? reply_empty : fold_window)(projecting);
}

static void located(struct command *command, const struct tables *tables)
{
    struct projecting *projecting = (struct projecting *)command;
    const struct row *row = sql_first_row(tables, 0);
    projecting->scope_id = row != NULL ? sql_number(row, 0) : 0;
    if (row == NULL) {
        reply_empty(projecting);
    } else if (projecting->scope_id == 0) {
        command_fail(command, &damaged_journal);
    } else {
        command_scan(command, (struct scan){.scope_id = projecting->scope_id,
                                            .from = POSITION_END,
                                            .seek = true,
                                            .wants = is_wanted,
                                            .found = last_commit_found,
                                            .ended = end_found});
    }
}

static void start_timeline(struct command *command)
{
    struct buffer statement = buffer_in(command->scratch);
    index_put_locate(&statement, command->scope_name, NO_SLICE, false);
    command_query(command, false, buffer_slice(&statement), located);
}

const struct command_kind timeline_command = {
    "timeline",     "scope limit before item request", sizeof(struct projecting),
    check_timeline, .start = start_timeline,           .reads_log_only = true};
