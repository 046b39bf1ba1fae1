#include "turn/session.h"

#include "journal/index.h"
#include "turn/driver.h"

enum { RETRY_MS = 250 };

struct session *session_get(struct driver *driver, struct slice key)
{
    struct session **link = &driver->sessions;
    while (*link != NULL && !slice_equals((*link)->key, key)) link = &(*link)->next;
    if (*link != NULL) return *link;

    struct heap *heap = &driver->bridge->heap;
    struct session *session = *link = HEAP_NEW(heap, struct session);
    session->driver = driver;
    session->arena.heap = session->context.arena.heap = heap;
    session->key = arena_keep(&session->arena, key);
    session->socket = responses_socket_new(driver->bridge);
    return session;
}

void session_free(struct session *session)
{
    struct bridge *bridge = session->driver->bridge;
    struct session **link = &session->driver->sessions;
    while (*link != session) link = &(*link)->next;
    *link = session->next;

    bridge_abandon(bridge, &session->wait);
    scan_stop(&session->scan);
    responses_socket_free(session->socket);
    context_clear(&session->context);
    values_clear(&session->values, &bridge->heap);
    arena_free(&session->arena);
    heap_free(&bridge->heap, session);
}

static void apply(struct session *session, const struct record *record)
{
    struct arena *scratch = &session->driver->bridge->scratch;
    if (record->kind == RECORD_CELL_STORED) {
        values_apply(&session->values, scratch, record->payload);
    } else {
        context_apply(&session->context, scratch, record);
    }
}

/* Other runs may have results in hand, which stopping the driver would throw away. */
static void fail_reading(struct session *session, const struct fault *fault)
{
    struct driver *driver = session->driver;
    if (!driver->user.persists || strcmp(fault->kind, "storage") != 0) {
        driver_stop(driver, fault);
        return;
    }
    context_clear(&session->context);
    values_clear(&session->values, &driver->bridge->heap);
    session->phase = SESSION_UNREAD;
    session->retry_at = driver->bridge->now + RETRY_MS;
}

static bool commit_found(struct scan *scan, const struct commit *commit)
{
    struct session *session = CONTAINER_OF(scan, struct session, scan);
    for (size_t i = 0; i < commit->record_count; i++) {
        const struct record *record = &commit->records[i];
        if (record_is(record->kind, IS_CONTEXT) && slice_equals(record->session, session->key)) {
            apply(session, record);
        }
    }
    return true;
}

static void reading_ended(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    struct session *session = CONTAINER_OF(scan, struct session, scan);
    (void)tables;
    session->phase = SESSION_READY;
    if (fault != NULL) fail_reading(session, fault);
}

static void session_found(struct host_wait *wait, const struct answer *answer)
{
    struct session *session = CONTAINER_OF(wait, struct session, wait);
    struct driver *driver = session->driver;
    struct tables tables;
    const struct fault *fault = sql_read(driver->bridge, answer, &tables);
    const struct row *row = sql_first_row(&tables, 1);
    if (row == NULL) {
        if (fault == NULL) fault = sql_first_row(&tables, 0) ? &damaged_journal : &removed_scope;
        fail_reading(session, fault);
        return;
    }
    session->id = arena_keep(&session->arena, row->cells[0]);
    session->phase = SESSION_READING;
    session->scan = (struct scan){
        .store = driver->scope->store,
        .operation = "context",
        .scope_id = driver->scope->id,
        .from = sql_number(row, 1),
        .until = driver->scope->position,
        .context_only = true,
        .found = commit_found,
        .ended = reading_ended,
    };
    scan_start(&session->scan);
}

bool session_read(struct session *session)
{
    if (session->phase == SESSION_UNREAD &&
        bridge_due(session->driver->bridge, session->retry_at)) {
        struct driver *driver = session->driver;
        struct buffer statement = buffer_in(&driver->bridge->scratch);
        log_put_check_scope(&statement, driver->scope->id);
        index_put_find_context(&statement, driver->scope->id, session->key);
        session->phase = SESSION_FINDING;
        session->wait.answered = session_found;
        sql_dispatch(driver->bridge, &session->wait, false, "context", buffer_slice(&statement));
    }
    return session->phase == SESSION_READY;
}

void session_begin(struct session *session, struct slice id)
{
    session->id = arena_keep(&session->arena, id);
    session->phase = SESSION_READY;
}

void session_observe(struct session *session, const struct record *record)
{
    struct arena *scratch = &session->driver->bridge->scratch;
    if (record->kind == RECORD_SESSION) {
        session_begin(session, json_get_string(json_parse(scratch, record->fields), "session_id"));
    } else if (session->phase == SESSION_READY) {
        apply(session, record);
        if (record_is(record->kind, IS_EVENT))
            responses_socket_forget(session->socket); /* It broke X1. */
    }
}

struct record session_record(struct arena *arena, struct slice key, struct slice id)
{
    return (struct record){
        .kind = RECORD_SESSION,
        .session = key,
        .fields = JOIN(arena, "{\"session_id\":", quoted(id), "}"),
    };
}
