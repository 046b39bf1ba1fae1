#include "host/host.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "host/commands.h"
#include "host/exhaustion.h"
#include "host/model.h"
#include "host/transactions.h"

enum { WATCH_MS = 1000, STEP_MS = 10 };

/* A copy of what the core asked for. One without JSON cancels `id`. */
struct request {
    struct request *next;
    uint32_t id;
    size_t json_length;
    size_t body_length;
    char bytes[];
};

struct sleep {
    struct job job;
    uv_timer_t *timer;
};

static void stay_awake(uv_idle_t *idle)
{
    (void)idle; /* While it is active, the loop does not block before it reaches the pump. */
}

void host_ask_for_poll(struct host *host)
{
    host->needs_poll = true;
    uv_idle_start(host->awake, stay_awake);
}

void host_complete(struct host *host, uint32_t id, struct slice json)
{
    if (id != 0) cairn_complete(host->core, id, json.ptr, json.len);
    host_ask_for_poll(host);
}

void host_answer_bytes(struct host *host, uint32_t id, struct slice bytes)
{
    cairn_complete_bytes(host->core, id, bytes.ptr, bytes.len);
    host_ask_for_poll(host);
}

void host_answer(struct host *host, uint32_t id, struct slice json_value)
{
    host_complete(host, id, JOIN(&host->scratch, "{\"ok\":", json_value, "}"));
}

void host_refuse(struct host *host, uint32_t id, struct slice detail)
{
    host_complete(host, id, JOIN(&host->scratch, "{\"error\":{\"detail\":", quoted(detail), "}}"));
}

void host_hold(struct host *host, struct job *job, uint32_t id)
{
    job->host = host;
    job->id = id;
    hash_table_add(&host->jobs_by_id, &host->reactor->heap, &job->in_jobs_by_id, id);
    list_append(&host->jobs, &job->in_jobs);
}

void host_release(struct job *job)
{
    hash_table_remove(&job->host->jobs_by_id, &job->in_jobs_by_id);
    list_remove(&job->in_jobs);
}

struct job *host_find_job(struct host *host, uint64_t id)
{
    struct hash_node *node = hash_table_chain(&host->jobs_by_id, (uint32_t)id);
    while (node != NULL && node->hash != id) node = node->next;
    return node != NULL ? CONTAINER_OF(node, struct job, in_jobs_by_id) : NULL;
}

static void abort_job(struct job *job)
{
    if (job == NULL) return;
    host_release(job);
    job->abort(job);
}

static void end_sleep(struct job *job)
{
    struct sleep *sleep = CONTAINER_OF(job, struct sleep, job);
    reactor_discard(sleep->timer);
    heap_free(&job->host->reactor->heap, sleep);
}

static void slept(uv_timer_t *timer)
{
    struct job *job = timer->data;
    host_answer(job->host, job->id, slice_of("null"));
    abort_job(job);
}

static void start_sleep(struct host *host, uint32_t id, yyjson_val *request)
{
    struct sleep *sleep = HEAP_NEW(&host->reactor->heap, struct sleep);
    sleep->job.abort = end_sleep;
    sleep->timer = reactor_timer(host->reactor, &sleep->job);
    timer_start(sleep->timer, slept, json_get_number(request, "milliseconds"));
    host_hold(host, &sleep->job, id);
}

static void watch_database(uv_timer_t *timer)
{
    struct host *host = timer->data;
    if (host->database != NULL) database_check(host->database);
    timer_start(timer, watch_database, WATCH_MS);
}

struct slice host_lock(struct host *host, struct arena *arena, struct lock_file *lock,
                       struct slice name, bool *is_taken)
{
    const char *database = database_path(host->database);
    int error = database != NULL ? lock_file_take(lock, arena, database, name) : 0;
    *is_taken = error == EAGAIN;
    if (error == 0 || *is_taken) return NO_SLICE;
    return JOIN(arena, "cannot lock ", lock->path, ": ", strerror(error));
}

static void serve_lock(struct host *host, uint32_t id, struct slice op, struct slice name)
{
    const char *database = database_path(host->database);
    bool is_taken = false;
    if (slice_is(op, "unlock")) {
        lock_file_release(&host->worker_lock);
        host_answer(host, id, slice_of("null"));
    } else if (slice_is(op, "is_locked")) {
        is_taken = database != NULL && lock_file_is_held(database, name);
        host_answer(host, id, JOIN(&host->scratch, is_taken));
    } else {
        struct slice error = host_lock(host, &host->scratch, &host->worker_lock, name, &is_taken);
        if (error.len > 0) host_refuse(host, id, error);
        if (error.len == 0) host_answer(host, id, slice_of(is_taken ? "false" : "true"));
    }
}

static void notify(struct host *host, struct handler hook, yyjson_val *request)
{
    if (hook.start != NULL) hook.start(hook.context, host, 0, request);
}

static void publish(struct host *host, struct slice events)
{
    if (host->published.start == NULL) return;
    JSON_EACH (event, json_parse(&host->scratch, events)) notify(host, host->published, event);
}

static void carry_out(struct host *host, uint32_t id, yyjson_val *request, struct slice body)
{
    struct slice op = json_get_string(request, "op");
    host->scope = json_get_string(request, "scope");
    if (slice_is(op, "store") || slice_is(op, "log")) {
        transactions_start(host, id, slice_is(op, "store"), body);
    } else if (slice_is(op, "events")) {
        publish(host, body);
    } else if (slice_is(op, "sleep")) {
        start_sleep(host, id, request);
    } else if (slice_is_among(op, "lock unlock is_locked")) {
        serve_lock(host, id, op, json_get_string(request, "name"));
    } else if (slice_is(op, "session")) {
        host->is_due |= json_get_is(request, "state", "due");
        if (json_get_is(request, "state", "released")) notify(host, host->released, request);
        notify(host, host->noticed, request);
    } else if (slice_is(op, "error")) {
        transactions_note_error(host, request);
        notify(host, host->noticed, request);
    } else if (slice_is(op, "prepare")) {
        host_answer(host, id, slice_of("null")); /* `remote` starts and redials by itself. */
    } else if (slice_starts_with(op, "http_")) {
        model_request(host, id, request, body);
    } else if (slice_is(op, "socket_open")) {
        model_socket_open(host, id, request);
    } else if (slice_is(op, "socket_send")) {
        model_socket_send(host, id, host_find_job(host, json_get_number(request, "socket")), body);
    } else if (slice_starts_with(op, "tool_") && host->tools.start != NULL) {
        host->tools.start(host->tools.context, host, id, request);
    } else if (slice_starts_with(op, "remote_") && host->remote.start != NULL) {
        host->remote.start(host->remote.context, host, id, request);
    } else {
        host_refuse(host, id, JOIN(&host->scratch, "this host cannot carry out ", op));
    }
}

static void drop_request(struct host *host)
{
    struct request *request = host->first;
    host->first = request->next;
    if (host->first == NULL) host->last = &host->first;
    free(request);
}

static void take_steps(void *context)
{
    struct host *host = context;
    uint64_t yield_at = uv_hrtime() + (STEP_MS * 1000000ULL);
    while (host->reactor->failure == NULL && host->panic[0] == '\0') {
        if (host->yields && uv_hrtime() > yield_at) {
            uv_idle_start(host->awake, stay_awake);
            return;
        }
        /* Replies go first, so that a hook sees every event that its reply does not cover. */
        if (commands_call_hook(host)) continue;
        struct request *request = host->first;
        if (request == NULL && !host->needs_poll) break;
        if (request == NULL) {
            host->needs_poll = false;
            cairn_poll(host->core);
            continue;
        }
        struct slice json = {request->bytes, request->json_length};
        struct slice body = {request->bytes + json.len, request->body_length};
        if (json.len == 0) abort_job(host_find_job(host, request->id));
        if (json.len > 0) carry_out(host, request->id, json_parse(&host->scratch, json), body);
        drop_request(host);
        arena_reset(&host->scratch);
    }
    uv_idle_stop(host->awake);
}

static void pump(uv_check_t *check)
{
    struct host *host = check->data;
    if (!reactor_try(host->reactor, take_steps, host) && host->first != NULL) {
        /* A job that had not started yet cannot be aborted. */
        struct job *job = host_find_job(host, host->first->id);
        if (job != NULL) host_release(job);
    }
    arena_reset(&host->scratch);
}

/* It is not on the heap, whose panic would leave the core half way (X2). */
static void dispatch(void *context, uint32_t id, const char *json, size_t length, const char *body,
                     size_t body_length)
{
    struct host *host = context;
    struct request *request = malloc(sizeof *request + length + body_length);
    if (request == NULL) {
        reactor_fail(host->reactor, OUT_OF_MEMORY);
        return;
    }
    *request = (struct request){NULL, id, length, body_length};
    if (length > 0) memcpy(request->bytes, json, length);
    if (body_length > 0) memcpy(request->bytes + length, body, body_length);
    *host->last = request;
    host->last = &request->next;
}

static void cancel(void *context, uint32_t id)
{
    dispatch(context, id, NULL, 0, NULL, 0);
}

static void panicked(void *context, const char *message, size_t length)
{
    struct host *host = context;
    snprintf(host->panic, sizeof host->panic, "cairn stopped: %.*s", (int)length, message);
}

const struct service *host_service(const struct host *host, yyjson_val *request)
{
    if (host->routes == NULL) return &host->service;
    return &host->routes->items[json_get_number(request, "fallback")].service;
}

static void start_core(struct host *host)
{
    cairn_host callbacks = {host,        dispatch,       cancel,  core_clock,
                            core_random, commands_reply, panicked};
    host->core = cairn_new(&callbacks);
    if (host->core == NULL) heap_panic(&host->reactor->heap, OUT_OF_MEMORY);
    host_tell(host, JOIN(&host->scratch, "{\"configure\":{\"http_get\":true,\"fallbacks\":",
                         (bool)(host->routes != NULL), "}}"));
}

static void end_core(struct host *host)
{
    while (host->jobs.last != NULL) abort_job(CONTAINER_OF(host->jobs.last, struct job, in_jobs));
    while (host->first != NULL) drop_request(host);
    cairn_free(host->core);
}

void host_init(struct host *host, struct reactor *reactor, const struct routes *routes)
{
    struct heap *heap = &reactor->heap;
    *host = (struct host){.reactor = reactor,
                          .routes = routes,
                          .arena.heap = heap,
                          .scratch.heap = heap,
                          .rows = buffer_on_heap(heap),
                          .outage = buffer_on_heap(heap),
                          .last = &host->first,
                          .awake = HEAP_NEW(heap, uv_idle_t),
                          .pump = HEAP_NEW(heap, uv_check_t)};
    uv_idle_init(&reactor->loop, host->awake);
    uv_check_init(&reactor->loop, host->pump);
    host->pump->data = host;
    uv_check_start(host->pump, pump);
    uv_unref((uv_handle_t *)host->pump);
    host->retry = reactor_timer(reactor, host);
    host->watch = reactor_timer(reactor, host);
    timer_start(host->watch, watch_database, WATCH_MS);
    start_core(host);
}

void host_renew(struct host *host)
{
    end_core(host);
    lock_file_release(&host->worker_lock);
    start_core(host);
}

void host_close(struct host *host)
{
    end_core(host);
    hash_table_free(&host->jobs_by_id, &host->reactor->heap);
    hash_table_free(&host->commands_by_id, &host->reactor->heap);
    database_close(host->database);
    lock_file_release(&host->worker_lock);
    lock_file_release(&host->session_lock);
    reactor_discard(host->awake);
    reactor_discard(host->pump);
    reactor_discard(host->watch);
    reactor_discard(host->retry);
    buffer_free(&host->rows);
    buffer_free(&host->outage);
    arena_free(&host->scratch);
    arena_free(&host->arena);
}
