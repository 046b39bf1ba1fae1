/* `messages`: the latest turns of the conversation, as UI messages. It reads the log directly.
 *
 *   locate --> list a batch of turns --> scan their commits --> add them to the page, latest first
 *                  ^-------------------------------------------------------'
 *
 * The log is read forwards, and a turn's size is not known until then. So a batch that proves too
 * large for the page is dropped, and the page ends there or begins again with one turn. */
#include "commands/command.h"
#include "commands/ui_turn.h"
#include "journal/index.h"

enum {
    FIRST_BATCH = 32,
    LARGEST_BATCH = 128,
    SHORT_GAP = 32, /* Positions. Reading through this many is quicker than another query. */
    ID_BYTES = 256,
};

/* Its `queued` is at `first_at`, and all else that is shown lies from `begin` through `end`. */
struct placed_turn {
    struct ui_turn ui;
    uint64_t first_at, last_at, place;
    uint64_t begin, end;
};

struct shown_turn {
    struct shown_turn *later;
    struct slice messages;
};

struct history {
    struct command command;
    uint64_t scope_id;
    uint64_t limit;  /* Turns still to go on the page. */
    uint64_t before; /* The place of the oldest turn on it. */
    uint64_t until; /* That turn's result, if the batch ends before it, so that no scan reads on. */
    struct shown_turn *oldest;
    size_t bytes;
    bool has_more;

    struct arena arena; /* For the batch. */
    size_t batch_size;
    struct placed_turn *turns; /* Latest first. */
    size_t count;
    struct placed_turn *recent; /* The last that a record named. */
    uint64_t weight;            /* The payloads that it has needed so far. */
    uint64_t resume_at;
};

static void release_history(struct command *command)
{
    arena_free(&((struct history *)command)->arena);
}

static void check_messages(struct command *command)
{
    struct history *history = (struct history *)command;
    command_read_scope(command);
    command->request_id =
        JOIN(&command->arena, escaped(fields_id(&command->fields, "before", ID_BYTES)));
    history->limit = fields_number(&command->fields, "limit", 1, POSITION_END);
    history->before = POSITION_END;
    history->batch_size = FIRST_BATCH;
    history->arena.heap = command->scratch->heap;
    command->release = release_history;
}

/* By now `request_id` is that of the oldest turn on the page. */
static void reply(struct history *history)
{
    struct command *command = &history->command;
    struct buffer *out = &command->out;
    PUT(out, "{\"messages\":[");
    for (const struct shown_turn *turn = history->oldest; turn != NULL; turn = turn->later)
        PUT(out, slice_from(turn->messages, out->ptr[out->len - 1] == '['));
    PUT(out, "],\"next_before\":",
        history->has_more ? JOIN(command->scratch, "\"", command->request_id, "\"")
                          : slice_of("null"),
        "}");
    command_reply(command, buffer_slice(out));
}

static bool has_room(const struct history *history, uint64_t bytes)
{
    return history->bytes + bytes <= history->command.instance->limits.page_bytes;
}

static bool is_too_large(const struct history *history)
{
    return !has_room(history, history->weight) && (history->oldest != NULL || history->count > 1);
}

static struct placed_turn *turn_of(struct history *history, const struct record *record)
{
    if (!record_is(record->kind, IS_EVENT)) return NULL;
    if (slice_equals(history->recent->ui.request_id, record->request_id)) return history->recent;
    for (struct placed_turn *turn = history->turns + history->count; turn-- > history->turns;) {
        if (slice_equals(turn->ui.request_id, record->request_id)) return history->recent = turn;
    }
    return NULL;
}

static bool is_wanted(struct scan *scan, const struct record *record)
{
    struct history *history = CONTAINER_OF(scan, struct history, command.scan);
    struct placed_turn *turn = turn_of(history, record);
    if (turn == NULL || !ui_turn_wants(&turn->ui, record)) return false;
    if (record->kind == RECORD_CALL_PROGRESS && turn->last_at != 0) return false;
    history->weight += payload_length(record->pieces);
    return !is_too_large(history);
}

/* The first position from `from` on that the batch needs, or POSITION_END. */
static uint64_t next_needed(const struct history *history, uint64_t from)
{
    uint64_t next = POSITION_END;
    for (size_t i = history->count; i-- > 0 && next > from;) {
        const struct placed_turn *turn = &history->turns[i];
        if (turn->first_at >= from) next = MIN_OF(next, turn->first_at);
        if (turn->end >= from) next = MIN_OF(next, MAX_OF(turn->begin, from));
    }
    return next;
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct history *history = CONTAINER_OF(scan, struct history, command.scan);
    for (const struct record *record = commit->records;
         record < commit->records + commit->record_count; record++) {
        struct placed_turn *turn = turn_of(history, record);
        if (turn == NULL) continue;
        /* These two repeat the deltas. */
        if (record->pieces.len == 0 && record->kind != RECORD_TEXT && record->kind != RECORD_RESULT)
            history->weight += record->payload.len;
        ui_turn_apply(&turn->ui, record);
    }
    if (is_too_large(history)) return false;
    uint64_t next = next_needed(history, commit->next_position);
    /* If the commit that was sought is missing, reading on finds the damage. */
    if (next <= commit->next_position + SHORT_GAP || commit->next_position <= scan->first)
        return true;
    history->resume_at = next;
    return false;
}

static void list_batch(struct history *history);

static void add_batch(struct history *history)
{
    struct command *command = &history->command;
    for (struct placed_turn *turn = history->turns; turn < history->turns + history->count;
         turn++) {
        if (!turn->ui.is_queued || (turn->last_at != 0 && !turn->ui.has_result)) {
            command_fail(command, &damaged_journal);
            return;
        }
        struct buffer messages = buffer_on_heap(command->scratch->heap);
        ui_turn_put(&messages, &turn->ui);
        struct shown_turn *shown = ARENA_NEW(&command->arena, struct shown_turn);
        *shown = (struct shown_turn){history->oldest, buffer_hand_over(&messages, &command->arena)};
        if (history->oldest != NULL && !has_room(history, shown->messages.len)) {
            history->has_more = true;
            history->limit = 0;
            break;
        }
        history->oldest = shown;
        history->bytes += shown->messages.len;
        history->before = turn->place;
        history->until = turn->last_at;
        history->limit--;
        command->request_id = arena_keep(&command->arena, turn->ui.request_id);
    }
    history->batch_size = MIN_OF(history->batch_size * 2, LARGEST_BATCH);
    (history->has_more && history->limit > 0 ? list_batch : reply)(history);
}

static void scan_from(struct history *history, uint64_t from);

static void scan_ended(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    (void)tables;
    struct history *history = CONTAINER_OF(scan, struct history, command.scan);
    if (fault == &removed_scope) {
        history->oldest = NULL;
        history->has_more = false;
        reply(history);
    } else if (fault != NULL) {
        command_fail(&history->command, fault);
    } else if (is_too_large(history)) {
        history->batch_size = 1;
        history->has_more = true;
        (history->oldest != NULL ? reply : list_batch)(history);
    } else if (history->resume_at < POSITION_END) {
        scan_from(history, history->resume_at);
    } else {
        add_batch(history);
    }
}

static void scan_from(struct history *history, uint64_t from)
{
    history->resume_at = POSITION_END;
    command_scan(&history->command, (struct scan){.scope_id = history->scope_id,
                                                  .from = from,
                                                  .until = history->until,
                                                  .seek = true,
                                                  .page_rows = history->count * 4,
                                                  .wants = is_wanted,
                                                  .found = commit_found,
                                                  .ended = scan_ended});
}

/* A turn does nothing until it has its place and the one before it has ended, except be cancelled.
 * So what other turns did while it waited is not read for its sake. */
static void take_row(struct history *history, const struct row *row, const struct row *previous)
{
    struct placed_turn *turn = &history->turns[history->count++];
    turn->ui.arena = &history->arena;
    turn->ui.scratch = history->command.scratch;
    turn->ui.request_id = arena_keep(&history->arena, row->cells[3]);
    turn->first_at = sql_number(row, 0);
    turn->last_at = sql_number(row, 1);
    turn->begin = turn->place = sql_number(row, 2);
    turn->end = turn->last_at != 0 ? turn->last_at : POSITION_END;
    if (previous != NULL) {
        turn->ui.previous_id = arena_keep(&history->arena, previous->cells[3]);
        turn->begin = MAX_OF(turn->place, sql_number(previous, 1));
        if (sql_number(previous, 1) == 0 && turn->last_at == 0) turn->end = turn->place;
    }
    turn->begin = MIN_OF(turn->begin, turn->end);
    if (turn->end >= history->until) history->until = 0;
}

static void batch_listed(struct command *command, const struct tables *tables)
{
    struct history *history = (struct history *)command;
    struct table table = sql_table(tables, 0);
    arena_reset(&history->arena);
    history->has_more = table.count > history->batch_size;
    history->recent = history->turns =
        ARENA_ARRAY(&history->arena, struct placed_turn, table.count + 1);
    history->weight = history->count = 0;
    for (size_t i = 0; i < MIN_OF(table.count, history->batch_size); i++)
        take_row(history, &table.rows[i], i + 1 < table.count ? &table.rows[i + 1] : NULL);
    if (history->count > 0) {
        scan_from(history, next_needed(history, FIRST_POSITION));
    } else {
        reply(history);
    }
}

/* With one turn more, which tells whether there are any and what the oldest waited for. */
static void list_batch(struct history *history)
{
    struct buffer statement = buffer_in(history->command.scratch);
    history->batch_size = (size_t)MIN_OF(history->batch_size, history->limit);
    index_put_list_placed(&statement, history->scope_id, history->before, history->batch_size + 1);
    command_query(&history->command, false, buffer_slice(&statement), batch_listed);
}

static void before_found(struct command *command, const struct tables *tables)
{
    struct history *history = (struct history *)command;
    const struct row *row = sql_first_row(tables, 0);
    history->before = row != NULL ? sql_number(row, 2) : 0;
    if (row != NULL && history->before != 0) {
        history->until = sql_number(row, 1);
        list_batch(history);
    } else {
        command_refuse(command, "invalid", slice_of("`before` names no turn of the conversation"));
    }
}

static void located(struct command *command, const struct tables *tables)
{
    struct history *history = (struct history *)command;
    const struct row *row = sql_first_row(tables, 0);
    history->scope_id = row != NULL ? sql_number(row, 0) : 0; /* No turn has the scope 0. */
    if (row != NULL && history->scope_id == 0) {
        command_fail(command, &damaged_journal);
    } else if (command->request_id.len == 0) {
        list_batch(history);
    } else {
        struct buffer statement = buffer_in(command->scratch);
        index_put_find_turn(&statement, history->scope_id, command->request_id);
        command_query(command, false, buffer_slice(&statement), before_found);
    }
}

static void start_messages(struct command *command)
{
    struct buffer statement = buffer_in(command->scratch);
    index_put_locate(&statement, command->scope_name, NO_SLICE, false);
    command_query(command, false, buffer_slice(&statement), located);
}

const struct command_kind messages_command = {
    "messages",     "scope limit before",    sizeof(struct history),
    check_messages, .start = start_messages, .reads_log_only = true};
