#include "support/host.h"

#define START_OF_2027 1798761600000.0

static void on_dispatch(void *context, uint32_t id, const char *json, size_t length,
                        const char *body, size_t body_length)
{
    struct test_host *host = context;
    struct test_request *request = ARENA_NEW(&host->arena, struct test_request);
    request->id = id;
    request->json = json_parse(&host->arena, (struct slice){json, length});
    request->body = arena_keep(&host->arena, (struct slice){body, body_length});
    *host->last_request = request;
    host->last_request = &request->next;
}

static void on_cancel(void *context, uint32_t id)
{
    struct test_host *host = context;
    for (struct test_request *request = host->requests; request != NULL; request = request->next) {
        request->cancelled |= request->id == id;
    }
}

static double on_clock(void *context, uint32_t monotonic)
{
    return ((struct test_host *)context)->now + (monotonic ? 0 : START_OF_2027);
}

static void on_random(void *context, uint8_t *bytes, size_t length)
{
    struct test_host *host = context;
    for (size_t i = 0; i < length; i++) {
        host->random = host->random * 6364136223846793005U + 1442695040888963407U;
        bytes[i] = (uint8_t)(host->random >> 56);
    }
}

static void on_reply(void *context, uint32_t id, const char *json, size_t length)
{
    struct test_host *host = context;
    CHECK(id == host->last_command && host->reply.len == 0);
    host->reply = arena_keep(&host->arena, (struct slice){json, length});
}

static void on_panicked(void *context, const char *message, size_t length)
{
    (void)context;
    (void)fprintf(stderr, "the core panicked: %.*s\n", (int)length, message);
    abort();
}

static void out_of_memory(struct heap *heap, const char *message)
{
    on_panicked(heap, message, strlen(message));
}

struct test_host *host_new(struct database *database)
{
    struct test_host *host = calloc(1, sizeof *host);
    CHECK(host != NULL);
    host->database = database;
    host->heap.escape = out_of_memory;
    host->arena.heap = &host->heap;
    host->events = buffer_on_heap(&host->heap);
    host->last_request = host->next_request = &host->requests;
    /* Hosts that follow one another on a database must not draw the same ids. */
    host->random = (uint64_t)sqlite3_total_changes(database->sqlite);
    host->core = cairn_new(&(cairn_host){host, on_dispatch, on_cancel, on_clock, on_random,
                                         on_reply, on_panicked, NULL});
    CHECK(host->core != NULL);
    return host;
}

void host_free(struct test_host *host)
{
    cairn_free(host->core);
    heap_free_all(&host->heap);
    free(host);
}

void host_answer(struct test_host *host, uint32_t id, const char *json)
{
    cairn_complete(host->core, id, json, strlen(json));
    cairn_poll(host->core);
}

void host_answer_bytes(struct test_host *host, uint32_t id, struct slice bytes)
{
    cairn_complete_bytes(host->core, id, bytes.ptr, bytes.len);
    cairn_poll(host->core);
}

static void run_sql(struct test_host *host, const struct test_request *request)
{
    struct buffer out = buffer_in(&host->arena);
    if (database_run(host->database, request->body, &out)) {
        host_answer_bytes(host, request->id, buffer_slice(&out));
        return;
    }
    struct slice error =
        JOIN(&host->arena, "{\"error\":{\"detail\":", quoted(buffer_slice(&out)), "}}");
    cairn_complete(host->core, request->id, error.ptr, error.len);
    cairn_poll(host->core);
}

static void carry_out(struct test_host *host, struct test_request *request)
{
    struct slice op = json_get_string(request->json, "op");
    if (slice_is(op, "store") || slice_is(op, "log")) {
        run_sql(host, request);
    } else if (slice_is(op, "events")) {
        buffer_comma(&host->events);
        PUT(&host->events, json_inside(request->body));
    } else if (slice_is(op, "sleep")) {
        host->sleep = request;
        host->wake_at = host->now + (double)json_get_number(request->json, "milliseconds");
    } else if (!request->cancelled) {
        CHECK(host->serve != NULL);
        host->serve(host, request);
    }
}

yyjson_val *host_command(struct test_host *host, struct slice json)
{
    host->reply = NO_SLICE;
    cairn_command(host->core, ++host->last_command, json.ptr, json.len);
    cairn_poll(host->core);

    while (*host->next_request != NULL || host->reply.len == 0) {
        struct test_request *request = *host->next_request;
        if (request != NULL) {
            host->next_request = &request->next;
            carry_out(host, request);
            continue;
        }
        request = host->sleep;
        CHECK(request != NULL && !request->cancelled); /* Or else the core hangs. */
        host->sleep = NULL;
        host->now = host->wake_at;
        host_answer(host, request->id, "{\"ok\":null}");
    }
    return json_parse(&host->arena, host->reply);
}

yyjson_val *host_ok(struct test_host *host, const char *json)
{
    yyjson_val *ok = json_get(host_command(host, slice_of(json)), "ok");
    if (ok == NULL)
        (void)fprintf(stderr, "%s\n%.*s\n", json, (int)host->reply.len, host->reply.ptr);
    CHECK(ok != NULL);
    return ok;
}
