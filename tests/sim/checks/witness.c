#include "sim/checks/witness.h"

#include "sim/checks/coverage.h"
#include "sim/faults.h"
#include "sim/host/disk.h"
#include "sim/host/replicas.h"
#include "sim/outside/tools.h"
#include "sim/plan.h"

static struct entry *event_after(struct entry *entry, uint64_t seq, struct slice id)
{
    while (entry != NULL && (!record_is(entry->record.kind, IS_EVENT) || entry->record.seq <= seq ||
                             (id.len > 0 && !slice_equals(entry->record.request_id, id)))) {
        entry = entry->next;
    }
    return entry;
}

/* As docs/guarantees.md has it, and not as the core's table of records does. */
static bool must_be_synced(enum record_kind kind)
{
    return kind == RECORD_QUEUED || kind == RECORD_RESULT || kind == RECORD_CALL ||
           kind == RECORD_CALL_RESULT || kind == RECORD_APPROVAL_REQUESTED ||
           kind == RECORD_APPROVAL_RESOLVED || kind == RECORD_STEER_QUEUED ||
           kind == RECORD_CANCEL_REQUESTED || kind == RECORD_RETRYING ||
           kind == RECORD_CALL_SUSPENDED;
}

static void check_event(struct entry *entry, yyjson_val *event)
{
    struct slice text = TEXT(event);
    REQUIRE(entry != NULL && entry->record.seq == json_get_number(event, "seq"),
            "an event is out of order, or is not in the log: ", text);
    if (entry->event.len > 0) {
        REQUIRE(slice_equals(entry->event, text), "one event was seen as ", entry->event,
                " and as ", text);
        return;
    }
    const struct record *record = &entry->record;
    yyjson_val *body = json_get(event, "event");
    bool omitted = plan_has(WITH_VALUE_LIMIT) && json_get_is(body, "type", "omitted");
    REQUIRE(json_get_is(body, omitted ? "event_type" : "type", record_name(record->kind)) &&
                slice_equals(json_get_string(event, "request_id"), record->request_id) &&
                (omitted || marks_digest(text) ==
                                marks_digest(record->fields) + marks_digest(record->payload)),
            "an event differs from its record: ", text);
    REQUIRE(!plan_has(WITH_VALUE_LIMIT) || TEXT(body).len <= VALUE_LIMIT,
            "an event is larger than value_limit: ", text);
    REQUIRE(entry_is_synced(entry) || !must_be_synced(record->kind),
            "commit, then act: published before its sync: ", text);
    entry->event = text;
}

void witness_events(struct node *node, struct book *book, struct slice events)
{
    struct presence *presence = &node->books[book->number];
    uint64_t *cursor = &presence->published;
    yyjson_val *list = parse(events);
    REQUIRE(yyjson_arr_size(list) > 0, "events are not a list: ", events);
    if (book->removed) return;
    struct entry *entry = book->entries;
    JSON_EACH (event, list) {
        uint64_t seq = json_get_number(event, "seq");
        /* An owner misses nothing. Others publish only while they keep the scope in memory. */
        bool may_skip = node->book != book || !node->is_open || *cursor == 0;
        uint64_t skipped = may_skip ? seq - 1 : 0;
        /* Nor does a watcher miss what was committed since it began. */
        bool is_watching = world.now < presence->watched_until;
        if (is_watching) skipped = MIN_OF(skipped, presence->watched_from);
        entry = event_after(entry, MAX_OF(*cursor, skipped), NO_SLICE);
        check_event(entry, event);
        if (is_watching && entry->author != node) COVER(WATCH);
        *cursor = seq;
    }
}

void witness_page(struct book *book, yyjson_val *page, uint64_t after, struct slice id,
                  const struct entry *newest)
{
    struct entry *entry = event_after(book->entries, after, id);
    JSON_EACH (event, json_get(page, "events")) {
        check_event(entry, event);
        after = entry->record.seq;
        entry = event_after(entry, after, id);
    }
    REQUIRE(json_get_number(page, "next_cursor") == after, "a page has a wrong cursor");
    if (json_get_true(page, "has_more")) {
        REQUIRE(entry != NULL, "a page promises more than there is");
    } else {
        /* A turn's own events end with its result, though a rewind bears its id. */
        bool is_past_result =
            entry != NULL && id.len > 0 && json_get_is(entry->fields, "reason", "rewind");
        REQUIRE(entry == NULL || is_past_result || newest == NULL || entry->write > newest->write,
                "a page ends before the log does");
    }
}

void witness_view(const struct book *book, yyjson_val *view)
{
    yyjson_val *report = json_get(view, "report");
    struct slice status = json_get_string(report, "status");
    const struct turn *turn = book_turn(book, json_get_string(report, "request_id"), NO_SLICE);
    REQUIRE(turn != NULL && entry_is_synced(turn->queued) &&
                turn->queued->record.seq == json_get_number(view, "first_seq"),
            "commit, then act: a turn that is not on disk was reported: ", view);
    JSON_EACH (approval, json_get(view, "approvals")) {
        const struct call *call = book_call(book, json_get_string(approval, "call_id"));
        REQUIRE(call != NULL && entry_is_synced(call->asked), "nobody asked for ", approval);
    }
    JSON_EACH (waiting, json_get(view, "suspended")) {
        const struct call *call = book_call(book, json_get_string(waiting, "call_id"));
        REQUIRE(call != NULL && entry_is_synced(call->suspended), "nothing suspended ", waiting);
    }
    if (slice_is(status, "queued") || slice_is(status, "running")) {
        REQUIRE(!json_get_true(view, "cancel_requested") || entry_is_synced(turn->cancel),
                "commit, then act: a cancel that is not on disk was reported");
        return;
    }
    REQUIRE(entry_is_synced(turn->result) &&
                turn->result->record.seq == json_get_number(view, "last_seq") &&
                slice_equals(status, json_get_string(turn->result->fields, "status")),
            "commit, then act: a result that is not on disk was reported: ", view);
}

void witness_drive(const struct node *node, yyjson_val *outcome)
{
    const struct book *book = node->book;
    yyjson_val *view = json_get(outcome, "finished");
    if (book->removed) return;
    if (view != NULL) witness_view(book, view);
    REQUIRE(node->books[book->number].published >= json_get_number(view, "last_seq"),
            "a turn finished before its result was published");
    if (json_get_is(outcome, "kind", "fenced")) {
        REQUIRE(book->fold.open->author != node, "the latest owner thinks that it is fenced");
    } else if (json_get_true(outcome, "retry")) {
        witness_error(node, outcome);
    }
}

void witness_error(const struct node *node, yyjson_val *error)
{
    for (const struct book *book = books; book != NULL; book = book->next) {
        if (book->removed && (json_get_is(error, "error", "the session has been removed") ||
                              json_get_is(error, "error", "retry: `request_id` names no turn")))
            return;
    }
    if (node->replica != NULL && node->replica->is_on_request &&
        json_get_is(error, "kind", "fenced"))
        return;
    REQUIRE(!json_get_true(error, "final"), "the scheduler gives up: ", error);
    struct slice text = json_get_string(error, "error");
    REQUIRE((json_get_is(error, "kind", "storage") && disk_has_failed()) ||
                (plan.has_unnamed && slice_contains(text, "left to the agent")) ||
                slice_contains(text, SHORTAGE) || slice_contains(text, NO_EXECUTOR) ||
                (json_get_is(error, "kind", "closed") && node->closing),
            "an error without cause: ", error);
}

struct effect *witness_effect(struct node *node, struct book *book, const struct mark *run,
                              struct slice tool, yyjson_val *input)
{
    struct slice call_id = run->call_id;
    struct effect *effect = NEW(struct effect);
    *effect = (struct effect){book->effects, call_id, node, book->fold.open, run};
    if (book->removed) return effect;
    const struct call *call = book_call(book, call_id);
    bool has_start = false;
    bool is_as_logged = false;
    struct slice logged = NO_SLICE; /* As it was made, or else shown or checked. */
    for (const struct entry *entry = call != NULL ? call->made : NULL; entry != NULL;
         entry = entry->next) {
        if (!slice_equals(json_get_string(entry->fields, "call_id"), call_id)) continue;
        enum record_kind kind = entry->record.kind;
        bool has_input = kind == RECORD_CALL || kind == RECORD_APPROVAL_REQUESTED ||
                         kind == RECORD_APPROVAL_RESOLVED || kind == RECORD_CALL_STARTED;
        if (has_input && entry->record.payload.len > 0) logged = entry->record.payload;
        if (kind != RECORD_CALL_STARTED || !entry_is_synced(entry)) continue;
        has_start = true;
        is_as_logged |= slice_equals(logged, TEXT(input));
    }
    REQUIRE(has_start, "commit, then act: ", call_id, " runs, and its start is not on disk");
    REQUIRE(slice_equals(json_get_string(call->made->fields, "tool"), tool) && is_as_logged,
            call_id, " runs as something other than the call in the log");

    /* An owner that was suspended starts what it had committed to, as the guarantees allow. */
    const struct tool *declared = tools_find(tool);
    bool is_late = book->fold.open->author != node || declared->is_remote;
    if (is_late) effect->after = call->made;
    REQUIRE(call->result == NULL || is_late, call_id, " runs after its result");
    REQUIRE(!declared->is_unrun && (call->suspended == NULL || is_late), "suspension: ", call_id,
            " runs, though it waits for an answer");
    if (!declared->is_safe) {
        REQUIRE(book_effects(book, call_id) == 0, "second effect: ", call_id, " runs twice");
        REQUIRE(!call_denies_running(call), call_id,
                " runs, and the model was told that it did not");
    }
    for (const struct effect *other = book->effects; other != NULL; other = other->next) {
        REQUIRE(declared->is_remote || other->node != node ||
                    !slice_equals(other->call_id, call_id) || has_rival_since(other->after, node),
                "one process runs ", call_id, " twice");
    }
    if (declared->is_remote) COVER(REMOTE_EFFECT);
    return book->effects = effect;
}

void witness_copy(const struct book *copy, const struct book *source, bool is_fork)
{
    REQUIRE(entry_is_synced(copy->entries), "commit, then act: a copy is not on disk");
    REQUIRE(!is_fork || book_any_turn(copy) == NULL, "a fork has an unfinished turn");
    const struct entry *original = source->entries;
    /* A scheduler may have found an imported turn already. */
    for (const struct entry *entry = copy->entries; entry != NULL && entry->author == NULL;
         entry = entry->next) {
        const struct record *record = &entry->record;
        /* A fork leaves whole turns out, and an import nothing. */
        while (is_fork && original != NULL && original->record.request_id.len > 0 &&
               book_turn(copy, original->record.request_id, NO_SLICE) == NULL) {
            original = original->next;
        }
        REQUIRE(original != NULL && original->record.kind == record->kind &&
                    (slice_equals(original->record.payload, record->payload) ||
                     (!is_fork && (record->kind == RECORD_INSTRUCTED ||
                                   record->kind == RECORD_REQUEST_SETTINGS))) &&
                    (original->record.seq == record->seq || !record_is(record->kind, IS_EVENT)),
                "a copy differs from its source at seq ", record->seq);
        original = original->next;
    }
}
