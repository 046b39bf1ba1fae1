/* Streamable HTTP. Each message is a POST, which is answered with JSON or a stream of events.
 *
 * libcurl's callbacks may not start or end a transfer, so they only collect, and a timer acts. */
#include "base/text.h"
#include "host/head.h"
#include "host/network.h"
#include "host/secrets.h"
#include "mcp/transport.h"
#include "model/provider/stream/sse.h"

enum {
    MOST_EXCHANGES = 256, /* Beyond them, a server's requests go unanswered. */
    UNAWAITED_MS = 10000,
    USUAL_RETRY_MS = 1000,
    LEAST_RETRY_MS = 50,
};

struct exchange {
    struct resource resource;
    struct list_node in_exchanges;
    struct mcp_home *home;
    struct mcp_server *server; /* NULL once nothing that comes matters. */
    uint64_t id;
    bool names_session;
    bool is_handshake;
    bool is_resumed; /* The server has taken the request, whatever it says now. */
    uv_timer_t *timer;

    struct transfer transfer;
    struct curl_slist *headers;
    struct buffer head;
    struct buffer body; /* What has not been acted on. */
    bool has_ended;
    const char *error;

    struct sse events;
    struct buffer event_id;  /* Of the event that is being read, */
    struct buffer resume_at; /* and of the last whole one. */
    uint64_t retry_ms;
};

static void act(uv_timer_t *timer);

static void close_transfer(struct exchange *exchange)
{
    transfer_close(&exchange->transfer);
    curl_slist_free_all(exchange->headers);
    exchange->headers = NULL;
    exchange->has_ended = false;
    buffer_free(&exchange->head);
    buffer_free(&exchange->body);
    sse_free(&exchange->events);
}

static void release(struct resource *resource)
{
    struct exchange *exchange = CONTAINER_OF(resource, struct exchange, resource);
    reactor_forget(resource);
    list_remove(&exchange->in_exchanges);
    close_transfer(exchange);
    reactor_discard(exchange->timer);
    buffer_free(&exchange->event_id);
    buffer_free(&exchange->resume_at);
    exchange->home->open_links--;
    heap_free(&exchange->home->reactor->heap, exchange);
}

static size_t collect(struct exchange *exchange, struct buffer *buffer, struct slice bytes)
{
    timer_start(exchange->timer, act, 0);
    if (buffer->len > MCP_MESSAGE_BYTES) return CURL_WRITEFUNC_ERROR;
    PUT(buffer, bytes);
    return bytes.len;
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    struct exchange *exchange = context;
    struct slice line = {bytes, size * count};
    if (head_status(line) != 0) exchange->head.len = 0; /* The one before was interim. */
    return collect(exchange, &exchange->head, line);
}

static size_t take_chunk(char *bytes, size_t size, size_t count, void *context)
{
    struct exchange *exchange = context;
    return collect(exchange, &exchange->body, (struct slice){bytes, size * count});
}

static void ended(struct transfer *transfer, const char *error)
{
    struct exchange *exchange = CONTAINER_OF(transfer, struct exchange, transfer);
    exchange->has_ended = true;
    exchange->error = error;
    timer_start(exchange->timer, act, 0);
}

static void take_field(struct sse *events, struct slice line)
{
    struct exchange *exchange = CONTAINER_OF(events, struct exchange, events);
    struct slice name = slice_split(&line, ':');
    if (slice_is(name, "retry")) slice_to_number(trim_space(line), &exchange->retry_ms);
    if (!slice_is(name, "id") || text_has_control(line)) return;
    exchange->event_id.len = 0;
    PUT(&exchange->event_id, trim_space(line));
}

/* Prepares a GET, with the headers of every request and then `more`. */
static CURL *prepare(struct exchange *exchange, const struct mcp_server *server, struct slice more)
{
    struct reactor *reactor = exchange->home->reactor;
    struct arena scratch = {.heap = &reactor->heap};
    struct buffer lines = buffer_in(&scratch);
    /* Without the empty Expect, libcurl would ask before it sends a large body. */
    PUT(&lines, "Expect:\nAccept: application/json, text/event-stream\n", server->settings.headers,
        more);
    if (server->version != NULL) PUT(&lines, "MCP-Protocol-Version: ", server->version, "\n");
    exchange->names_session = server->session.len > 0;
    if (exchange->names_session) PUT(&lines, "Mcp-Session-Id: ", buffer_slice(&server->session));
    for (struct slice rest = buffer_slice(&lines); rest.len > 0;) {
        const char *line = c_string(&scratch, slice_split(&rest, '\n'));
        exchange->headers = curl_slist_append(exchange->headers, line);
        if (exchange->headers == NULL) heap_panic(&reactor->heap, "out of memory");
    }
    arena_free(&scratch);

    exchange->head = exchange->body = buffer_on_heap(&reactor->heap);
    exchange->events = sse_begin(&reactor->heap);
    exchange->events.other_field = take_field;
    exchange->transfer = (struct transfer){ended};
    transfer_init(&exchange->transfer, reactor, server->settings.url);
    CURL *easy = exchange->transfer.easy;
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, exchange->headers);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_chunk);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
    if (exchange->id == 0) curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)UNAWAITED_MS);
    return easy;
}

static void resume(uv_timer_t *timer)
{
    struct exchange *exchange = timer->data;
    struct arena scratch = {.heap = exchange->resume_at.heap};
    exchange->is_resumed = true;
    prepare(exchange, exchange->server,
            JOIN(&scratch, "Last-Event-ID: ", buffer_slice(&exchange->resume_at), "\n"));
    transfer_start(&exchange->transfer);
    arena_free(&scratch);
}

static struct slice describe_status(const struct exchange *exchange, struct arena *scratch)
{
    struct slice head = buffer_slice(&exchange->head);
    unsigned status = head_status(head);
    struct slice location = head_get(head, "location");
    if (status == 401) {
        return slice_of("wants credentials (HTTP 401). cairn does not sign in with OAuth: put a "
                        "valid token in the server's `headers`");
    }
    if (status / 100 == 3) {
        return JOIN(scratch, "redirects to ",
                    text_head(slice_split(&location, '?'), MCP_QUOTE_BYTES),
                    ", and no redirect is followed");
    }
    struct slice body =
        secrets_redact(exchange->home->workspace->secrets, scratch, buffer_slice(&exchange->body));
    body = text_head(text_repaired(scratch, trim_space(body)), MCP_QUOTE_BYTES);
    return JOIN(scratch, status / 100 == 2 ? "gave no result, with HTTP " : "answered with HTTP ",
                status, body.len > 0 ? ": " : "", body);
}

static enum mcp_silence judge(const struct exchange *exchange)
{
    unsigned status = head_status(buffer_slice(&exchange->head));
    long sent = 0;
    curl_easy_getinfo(exchange->transfer.easy, CURLINFO_REQUEST_SIZE, &sent);
    if (exchange->is_resumed) return MCP_CUT_OFF;
    if (status == 0) return sent > 0 ? MCP_CUT_OFF : MCP_UNDELIVERED;
    if (status < 300 || status >= 500) return MCP_CUT_OFF;
    /* The protocol asks for 404. The reference server, and those made after it, give 400. */
    bool is_unknown =
        status == 404 || (status == 400 && slice_contains(buffer_slice(&exchange->body), "ession"));
    if (exchange->names_session && is_unknown) return MCP_EXPIRED;
    return status < 400 || status == 401 ? MCP_UNDELIVERED : MCP_REJECTED;
}

/* False if one is too large. */
static bool take_events(struct exchange *exchange)
{
    struct slice chunk = buffer_slice(&exchange->body);
    for (struct slice data;
         exchange->server != NULL && sse_next(&exchange->events, &chunk, &data);) {
        if (data.len > MCP_MESSAGE_BYTES) return false;
        exchange->resume_at.len = 0;
        PUT(&exchange->resume_at, buffer_slice(&exchange->event_id));
        mcp_server_receive(exchange->server, data);
    }
    buffer_clear(&exchange->body);
    return sse_held(&exchange->events) <= MCP_MESSAGE_BYTES;
}

static void act(uv_timer_t *timer)
{
    struct exchange *exchange = timer->data;
    struct mcp_server *server = exchange->server;
    struct slice head = buffer_slice(&exchange->head);
    bool is_ok = head_status(head) / 100 == 2;
    struct slice type = head_get(head, "content-type");
    bool streams =
        is_ok && equals_in_any_case(trim_space(slice_split(&type, ';')), "text/event-stream");
    if (server != NULL && is_ok && exchange->is_handshake && server->state == MCP_INITIALIZING) {
        server->session.len = 0;
        PUT(&server->session, head_get(head, "mcp-session-id"));
    }
    bool is_too_large =
        exchange->body.len > MCP_MESSAGE_BYTES || (streams && !take_events(exchange));
    /* With no handshake, the protocol's own errors come with this status. */
    bool may_be_answer =
        is_ok || (head_status(head) == 400 && server != NULL && server->is_stateless);
    if (exchange->server != NULL && may_be_answer && exchange->has_ended && !is_too_large)
        mcp_server_receive(server, buffer_slice(&exchange->body));

    bool is_awaited = exchange->server != NULL && mcp_server_awaits(server, exchange->id);
    if (!exchange->has_ended && !is_too_large && (is_awaited || exchange->id == 0)) return;
    if (is_awaited && streams && !is_too_large && exchange->resume_at.len > 0 &&
        !exchange->server->is_stateless) {
        close_transfer(exchange);
        timer_start(timer, resume, MAX_OF(exchange->retry_ms, LEAST_RETRY_MS));
        return;
    }
    struct arena scratch = {.heap = &exchange->home->reactor->heap};
    if (is_awaited) {
        enum mcp_silence silence = judge(exchange);
        struct slice reason =
            is_too_large ? JOIN(&scratch, "sent a message of more than ", MCP_MESSAGE_MIB, " MiB")
            : exchange->error != NULL
                ? JOIN(&scratch, silence == MCP_CUT_OFF ? "broke off: " : "cannot be reached: ",
                       exchange->error)
                : describe_status(exchange, &scratch);
        mcp_server_unanswered(server, exchange->id, silence, reason);
    }
    arena_free(&scratch);
    release(&exchange->resource);
}

/* Only one that is awaited knows its server, so the others can outlast it. */
static struct exchange *add_exchange(struct mcp_server *server, uint64_t id)
{
    struct reactor *reactor = server->home->reactor;
    struct exchange *exchange = HEAP_NEW(&reactor->heap, struct exchange);
    *exchange =
        (struct exchange){{release}, .home = server->home, .id = id, .retry_ms = USUAL_RETRY_MS};
    exchange->timer = reactor_timer(reactor, exchange);
    exchange->event_id = exchange->resume_at = buffer_on_heap(&reactor->heap);
    reactor_keep(reactor, &exchange->resource);
    server->home->open_links++;
    if (id != 0) exchange->server = server;
    if (id != 0) list_append(&server->exchanges, &exchange->in_exchanges);
    return exchange;
}

static void post(struct mcp_server *server, const struct mcp_message *message)
{
    if (message->method == NULL && server->home->open_links > MOST_EXCHANGES) return;
    struct slice method = slice_of(message->method != NULL ? message->method : "");
    struct exchange *exchange = add_exchange(server, message->id);
    exchange->is_handshake = slice_is(method, "initialize");
    struct buffer more = buffer_on_heap(&server->home->reactor->heap);
    PUT(&more, "Content-Type: application/json\n");
    if (server->is_stateless) PUT(&more, "Mcp-Method: ", method, "\n", message->headers);
    CURL *easy = prepare(exchange, server, buffer_slice(&more));
    buffer_free(&more);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)message->json.len);
    transfer_require(&exchange->transfer,
                     curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, message->json.ptr));
    /* M1. If a connection that it has used before breaks, libcurl sends the request again. */
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)slice_is(method, "tools/call"));
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, (long)slice_is(method, "tools/call"));
    transfer_start(&exchange->transfer);
}

/* 0 stands for all. */
static void forget(struct mcp_server *server, uint64_t id)
{
    for (struct list_node *node = server->exchanges.first, *next; node != NULL; node = next) {
        struct exchange *exchange = CONTAINER_OF(node, struct exchange, in_exchanges);
        next = node->next;
        if (id != 0 && exchange->id != id) continue;
        list_remove(node);
        exchange->server = NULL;
        timer_start(exchange->timer, act, 0);
    }
}

static struct slice start(struct mcp_server *server, struct arena *arena)
{
    const char *error = network_start(server->home->reactor);
    return error != NULL ? JOIN(arena, "cannot be reached: ", error) : NO_SLICE;
}

static void stop(struct mcp_server *server, bool gently)
{
    forget(server, 0);
    if (!gently || server->session.len == 0) return;
    struct exchange *exchange = add_exchange(server, 0);
    CURL *easy = prepare(exchange, server, NO_SLICE);
    transfer_require(&exchange->transfer, curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, "DELETE"));
    transfer_start(&exchange->transfer);
}

const struct mcp_transport mcp_http = {start, post, forget, stop};
