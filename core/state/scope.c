#include "state/scope.h"

#include "journal/event.h"
#include "state/later_turns.h"

enum {
    UNSYNCED_SPAN = 1024,
    STORAGE_ATTEMPTS = 5,
    LONGEST_BACKOFF_MS = 1000,
    PATIENT_FAILURES = 300, /* After so many, a process need not stay for the next try. */
    USE_MARK_MS = 1000,     /* The order of recently used scopes is exact to this much. */
};

static void begin_reading(struct scope *scope);
static void send_draft(struct scope *scope);

struct scope *scope_new(struct store *store, struct slice name)
{
    struct bridge *bridge = store->bridge;
    struct scope *scope = HEAP_NEW(&bridge->heap, struct scope);
    scope->store = store;
    scope->name = scope->later_turns = scope->lookups = scope->error =
        buffer_on_heap(&bridge->heap);
    PUT(&scope->name, name);
    scope->state.scratch = &bridge->scratch;
    draft_init(&scope->draft, store->value_limit, &bridge->scratch);
    return scope;
}

void scope_free(struct scope *scope)
{
    struct bridge *bridge = scope->store->bridge;
    bridge_abandon(bridge, &scope->wait);

    scan_stop(&scope->scan);
    state_clear(&scope->state);
    draft_free(&scope->draft);
    buffer_free(&scope->name);
    buffer_free(&scope->later_turns);
    buffer_free(&scope->lookups);
    buffer_free(&scope->error);
    heap_free(&bridge->heap, scope);
}

void scope_forget(struct scope *scope)
{
    if (scope->observer != NULL) scope->observer->observe(scope->observer, NULL);
    state_clear(&scope->state);
    scope->id = scope->position = scope->last_context = scope->used_at = 0;
    scope->draft.landed = 0;
    scope->last_row = (struct row_mark){0};
    scope->loaded = scope->was_absent = false;
}

static void apply(struct scope *scope, const struct commit *commit)
{
    if (scope->loaded || scope->was_absent)
        event_publish(scope->store, buffer_slice(&scope->name), commit);
    for (size_t i = 0; i < commit->record_count; i++) {
        if (scope->observer != NULL) scope->observer->observe(scope->observer, &commit->records[i]);
        state_apply(&scope->state, &commit->records[i]);
    }
    scope->position = commit->next_position;
    scope->last_context = commit->last_context;
    scope->last_row = commit->last_row;
}

static void finish(struct scope *scope, struct scope_report report)
{
    struct fault violation = {"format"};
    if (scope->state.violation != NULL && report.outcome != SCOPE_FAILED) { /* invariants.h */
        violation.message =
            JOIN(scope->state.scratch, "the journal is damaged: ", scope->state.violation);
        report = (struct scope_report){.outcome = SCOPE_FAILED, .fault = &violation};
    }
    scope->phase = SCOPE_IDLE;
    scope->fate = DRAFT_NONE;
    draft_clear(&scope->draft);
    scope->failures = 0;
    scope->user->done(scope->user, &report);
}

static void note_error(struct scope *scope, const struct fault *fault)
{
    if (fault->message.ptr == scope->error.ptr) return;
    scope->error.len = 0;
    PUT(&scope->error, fault->message);
}

struct slice scope_outage(const struct scope *scope)
{
    return scope->failures >= STORAGE_ATTEMPTS ? buffer_slice(&scope->error) : NO_SLICE;
}

/* Counts a failure, and says whether that was the last. The next try waits 5, 20, 80, 320 ms,
 * and then a second. */
static bool gives_up(struct scope *scope, const struct fault *fault)
{
    bool hopeless = strcmp(fault->kind, "storage") != 0;
    if (!hopeless && (++scope->failures < STORAGE_ATTEMPTS || scope->user->persists)) {
        note_error(scope, fault);
        return false;
    }
    finish(scope, (struct scope_report){.outcome = SCOPE_FAILED, .fault = fault});
    return true;
}

static void back_off(struct scope *scope, bool resends)
{
    scope->phase = SCOPE_BACKING_OFF;
    scope->resends = resends;
    scope->retry_at = 0; /* Set by the next poll, which knows the time. */
}

void scope_poll(struct scope *scope)
{
    if (scope->phase != SCOPE_BACKING_OFF) return;
    struct bridge *bridge = scope->store->bridge;
    if (scope->retry_at == 0) {
        unsigned delay = (5U << 2 * MIN_OF(scope->failures, STORAGE_ATTEMPTS)) / 4;
        scope->retry_at = bridge->now + MIN_OF(delay, LONGEST_BACKOFF_MS);
    }
    bool is_due = scope->failures < PATIENT_FAILURES ? bridge_due(bridge, scope->retry_at)
                                                     : bridge_due_if_alive(bridge, scope->retry_at);
    if (is_due) (scope->resends ? send_draft : begin_reading)(scope);
}

static void note_landing(struct scope *scope, uint64_t next_position)
{
    struct draft *draft = &scope->draft;
    draft_note_landed(draft);
    scope->unsynced = draft->synced ? 0 : scope->unsynced + (next_position - draft->position);
    scope->tail_in_doubt = false;
    if (draft->marked_use) scope->used_at = draft->time;
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct scope *scope = CONTAINER_OF(scan, struct scope, scan);
    if (scope->fate == DRAFT_IN_DOUBT) { /* A2 */
        bool ours = slice_equals(commit->text, buffer_slice(&scope->draft.text));
        scope->fate = ours ? DRAFT_LANDED : DRAFT_OVERTAKEN;
        if (ours) note_landing(scope, commit->next_position);
    }
    /* A3: another writer's tail may be unsynced too, and is lost together with this one's. */
    if (scope->loaded) scope->unsynced += commit->next_position - commit->position;
    apply(scope, commit);
    return true;
}

static void report_end_of_log(struct scope *scope, const struct tables *tables)
{
    if (!scope->loaded) scope->tail_in_doubt = scope->state.turns != NULL; /* A3 */
    scope->loaded = true;

    struct scope_report report = {.outcome = SCOPE_STALE};
    switch (scope->fate) {
    case DRAFT_NONE:
        report.outcome = SCOPE_FRESH;
        report.lookups = *tables;
        break;
    case DRAFT_LANDED:
        report.outcome = SCOPE_COMMITTED;
        break;
    case DRAFT_OVERTAKEN:
        break;
    case DRAFT_IN_DOUBT: { /* Nobody has written, so the database itself failed. */
        struct fault fault = {"storage", buffer_slice(&scope->error)};
        if (!gives_up(scope, &fault)) back_off(scope, true);
        return;
    }
    }
    finish(scope, report);
}

static void reading_ended(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    struct scope *scope = CONTAINER_OF(scan, struct scope, scan);
    if (fault == NULL) {
        report_end_of_log(scope, tables);
        return;
    }
    if (fault != &removed_scope) {
        if (!gives_up(scope, fault)) back_off(scope, false);
        return;
    }
    /* Its name may have been used again since. */
    scope_forget(scope);
    if (scope->fate != DRAFT_NONE) {
        finish(scope, (struct scope_report){.outcome = SCOPE_STALE});
    } else if (!gives_up(scope,
                         &(struct fault){"storage", slice_of("the scope keeps vanishing")})) {
        begin_reading(scope);
    }
}

static void later_turn_read(struct scan *scan, const struct tables *tables,
                            const struct fault *fault)
{
    if (fault != NULL) {
        reading_ended(scan, tables, fault);
    } else {
        begin_reading(CONTAINER_OF(scan, struct scope, scan));
    }
}

static void scope_found(struct host_wait *wait, const struct answer *answer)
{
    struct scope *scope = CONTAINER_OF(wait, struct scope, wait);
    struct tables tables;
    const struct fault *fault = sql_read(scope->store->bridge, answer, &tables);
    const struct row *row = sql_first_row(&tables, tables.count - 1);
    if (row != NULL) {
        scope->id = sql_number(row, 0);
        scope->position = MAX_OF(scope->was_absent ? 0 : sql_number(row, 1), FIRST_POSITION);
        scope->reaches = sql_number(row, 2);
        scope->later_turns.len = 0;
        PUT(&scope->later_turns, row->cells[3]);
    }
    if (fault == NULL && scope->id == 0 && (row != NULL || scope->user->creates)) {
        fault = &damaged_journal;
    }

    if (fault != NULL) {
        if (!gives_up(scope, fault)) back_off(scope, false);
    } else if (row == NULL) {
        finish(scope, (struct scope_report){.outcome = SCOPE_FRESH});
    } else {
        begin_reading(scope);
    }
}

static void begin_reading(struct scope *scope)
{
    struct scope_user *user = scope->user;
    struct buffer *lookups = &scope->lookups;
    lookups->len = 0;

    if (scope->id == 0) {
        scope->phase = SCOPE_FINDING;
        scope->wait.answered = scope_found;
        log_put_find_scope(lookups, buffer_slice(&scope->name), user->creates);
        sql_dispatch(scope->store->bridge, &scope->wait, false, "find", buffer_slice(lookups));
        return;
    }
    if (user->put_lookups != NULL && scope->fate == DRAFT_NONE) user->put_lookups(user, lookups);

    scope->phase = SCOPE_READING;
    scope->scan = (struct scan){
        .store = scope->store,
        .operation = "read",
        .scope_id = scope->id,
        .from = scope->position,
        .reaches = scope->reaches,
        .lookups = buffer_slice(lookups),
        .name = buffer_slice(&scope->name),
        .tail = &scope->last_row,
        .found = commit_found,
        .ended = reading_ended,
    };
    if (later_turns_aim(scope, &scope->scan)) scope->scan.ended = later_turn_read;
    scan_start(&scope->scan);
}

void scope_refresh(struct scope *scope, struct scope_user *user)
{
    scope->user = user;
    begin_reading(scope);
}

uint64_t scope_next_seq(struct scope *scope)
{
    struct draft *draft = &scope->draft;
    if (draft->text.len == 0) {
        uint64_t time = bridge_wall_clock(scope->store->bridge);
        draft_begin(draft, scope->id, scope->position, scope->last_context,
                    scope->tail_in_doubt ? UNSYNCED_SPAN : 0, time);
        draft->synced = scope->tail_in_doubt; /* A3: the skip itself must not be lost. */
        draft->has_overview = scope->store->has_overview;
        draft->marks_use = time >= scope->used_at + USE_MARK_MS;
    }
    return draft->next_seq;
}

void scope_stage(struct scope *scope, const struct record *record)
{
    scope_next_seq(scope);
    draft_add(&scope->draft, record);
}

static void written(struct host_wait *wait, const struct answer *answer)
{
    struct scope *scope = CONTAINER_OF(wait, struct scope, wait);
    if (answer->kind != ANSWER_VALUE) { /* A2 */
        note_error(scope, sql_read(scope->store->bridge, answer, &(struct tables){0}));
        scope->fate = DRAFT_IN_DOUBT;
        begin_reading(scope);
        return;
    }

    struct commit commit;
    if (!draft_read(&scope->draft, &commit, scope->draft_rows)) {
        finish(scope, (struct scope_report){.outcome = SCOPE_FAILED, .fault = &damaged_journal});
        return;
    }
    note_landing(scope, commit.next_position);
    apply(scope, &commit);
    finish(scope, (struct scope_report){.outcome = SCOPE_COMMITTED});
}

static void send_draft(struct scope *scope)
{
    struct bridge *bridge = scope->store->bridge;
    struct draft *draft = &scope->draft;
    struct buffer statements = sql_buffer(bridge);
    buffer_reserve(&statements, draft->text.len + draft->text.len / 512 + draft->index.len);
    if (store_is_postgres(scope->store)) {
        struct slice name = buffer_slice(&scope->name);
        PUT_SQL(&statements, SQL_BEGIN_COMMIT, scope->id, name, scope->last_row.key,
                scope->last_row.checksum, scope_name_hash(name),
                scope->attendant->reserve_ms(scope->attendant));
    }
    scope->draft_rows = log_put_draft(&statements, draft);

    uint64_t span = MAX_OF(draft->next_seq - draft->position, scope->draft_rows);
    draft->synced |= scope->unsynced + span > UNSYNCED_SPAN; /* A3 */
    scope->phase = SCOPE_WRITING;
    scope->wait.answered = written;
    batch_write(&scope->store->batches, &scope->wait, draft->synced, scope->fate == DRAFT_IN_DOUBT,
                scope->user->operation, &statements);
    buffer_free(&statements);
}

void scope_commit(struct scope *scope, struct scope_user *user)
{
    scope->user = user;
    send_draft(scope);
}
