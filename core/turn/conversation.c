#include "turn/conversation.h"

#include "journal/index.h"
#include "turn/driver.h"

enum { RETRY_MS = 250 };

struct conversation *conversation_get(struct driver *driver, struct slice key)
{
    struct conversation **link = &driver->conversations;
    while (*link != NULL && !slice_equals((*link)->key, key)) link = &(*link)->next;
    if (*link != NULL) return *link;

    struct heap *heap = &driver->bridge->heap;
    struct conversation *conversation = *link = HEAP_NEW(heap, struct conversation);
    conversation->driver = driver;
    conversation->arena.heap = conversation->context.arena.heap = heap;
    conversation->key = arena_keep(&conversation->arena, key);
    conversation->socket = responses_socket_new(driver->bridge);
    return conversation;
}

void conversation_free(struct conversation *conversation)
{
    struct bridge *bridge = conversation->driver->bridge;
    struct conversation **link = &conversation->driver->conversations;
    while (*link != conversation) link = &(*link)->next;
    *link = conversation->next;

    bridge_abandon(bridge, &conversation->wait);
    scan_stop(&conversation->scan);
    responses_socket_free(conversation->socket);
    context_clear(&conversation->context);
    values_clear(&conversation->values, &bridge->heap);
    arena_free(&conversation->arena);
    heap_free(&bridge->heap, conversation);
}

static void apply(struct conversation *conversation, const struct record *record)
{
    struct arena *scratch = &conversation->driver->bridge->scratch;
    if (!values_apply(&conversation->values, scratch, record)) {
        context_apply(&conversation->context, scratch, record);
    }
}

/* Other runs may have results in hand, which stopping the driver would throw away. */
static void fail_reading(struct conversation *conversation, const struct fault *fault)
{
    struct driver *driver = conversation->driver;
    if (!driver->user.persists || strcmp(fault->kind, "storage") != 0) {
        driver_stop(driver, fault);
        return;
    }
    context_clear(&conversation->context);
    values_clear(&conversation->values, &driver->bridge->heap);
    conversation->phase = CONVERSATION_UNREAD;
    conversation->retry_at = driver->bridge->now + RETRY_MS;
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct conversation *conversation = CONTAINER_OF(scan, struct conversation, scan);
    for (size_t i = 0; i < commit->record_count; i++) {
        const struct record *record = &commit->records[i];
        if (record_is(record->kind, IS_CONTEXT) &&
            slice_equals(record->session, conversation->key)) {
            apply(conversation, record);
        }
    }
    return true;
}

static void reading_ended(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    struct conversation *conversation = CONTAINER_OF(scan, struct conversation, scan);
    (void)tables;
    conversation->phase = CONVERSATION_READY;
    if (fault != NULL) fail_reading(conversation, fault);
}

static void conversation_found(struct host_wait *wait, const struct answer *answer)
{
    struct conversation *conversation = CONTAINER_OF(wait, struct conversation, wait);
    struct driver *driver = conversation->driver;
    struct tables tables;
    const struct fault *fault = sql_read(driver->bridge, answer, &tables);
    const struct row *row = sql_first_row(&tables, 1);
    if (row == NULL) {
        if (fault == NULL) fault = sql_first_row(&tables, 0) ? &damaged_journal : &removed_scope;
        fail_reading(conversation, fault);
        return;
    }
    conversation->id = arena_keep(&conversation->arena, row->cells[0]);
    conversation->phase = CONVERSATION_READING;
    conversation->scan = (struct scan){
        .store = driver->scope->store,
        .operation = "context",
        .scope_id = driver->scope->id,
        .from = sql_number(row, 1),
        .until = driver->scope->position,
        .context_only = true,
        .found = commit_found,
        .ended = reading_ended,
    };
    scan_start(&conversation->scan);
}

bool conversation_read(struct conversation *conversation)
{
    if (conversation->phase == CONVERSATION_UNREAD &&
        bridge_due(conversation->driver->bridge, conversation->retry_at)) {
        struct driver *driver = conversation->driver;
        struct buffer statement = buffer_in(&driver->bridge->scratch);
        log_put_check_scope(&statement, driver->scope->id);
        index_put_find_context(&statement, driver->scope->id, conversation->key);
        conversation->phase = CONVERSATION_FINDING;
        conversation->wait.answered = conversation_found;
        sql_dispatch(driver->bridge, &conversation->wait, false, "context",
                     buffer_slice(&statement));
    }
    return conversation->phase == CONVERSATION_READY;
}

void conversation_begin(struct conversation *conversation, struct slice id)
{
    conversation->id = arena_keep(&conversation->arena, id);
    conversation->phase = CONVERSATION_READY;
}

void conversation_observe(struct conversation *conversation, const struct record *record)
{
    struct arena *scratch = &conversation->driver->bridge->scratch;
    if (record->kind == RECORD_SESSION) {
        conversation_begin(conversation, record_read_session(scratch, record).session_id);
    } else if (conversation->phase == CONVERSATION_READY) {
        apply(conversation, record);
        if (record_is(record->kind, IS_EVENT))
            responses_socket_forget(
                conversation->socket); /* The context has changed other than by growing (X1). */
    }
}

static void stage_in(struct scope *scope, struct slice key, struct slice request_id,
                     struct record record)
{
    record.session = key;
    record.request_id = request_id;
    scope_stage(scope, &record);
}

void conversation_stage_rewrite(struct scope *scope, const struct conversation *conversation,
                                struct slice request_id, const struct context *after,
                                struct rewritten_record head)
{
    struct arena arena = {.heap = after->arena.heap};
    struct slice key = conversation->key;
    struct rewrite_writer writer = rewrite_begin(&conversation->context, after);
    head.keeps = writer.keeps;
    stage_in(scope, key, request_id, record_write_rewritten(&arena, &head));
    if (!writer.keeps && conversation->values.first != NULL) {
        stage_in(scope, key, request_id, values_record(values_json(&conversation->values, &arena)));
    }
    while (rewrite_has_more(&writer)) {
        stage_in(scope, key, request_id, rewrite_next_record(&writer, &arena));
        arena_reset(&arena);
    }
    arena_free(&arena);
}
