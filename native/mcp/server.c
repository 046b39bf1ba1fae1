#include "base/text.h"
#include "cairn.h"
#include "host/secrets.h"
#include "mcp/redact.h"
#include "mcp/transport.h"
#include "tools/notes.h"
#include "tools/seen.h"

enum { LIST_MIB = 4, MOST_SENDINGS = 8 };

#define CLIENT "{\"name\":\"cairn\",\"version\":\"" CAIRN_VERSION "\"}"
#define STATELESS_VERSION "2026-07-28"
#define STATELESS_META                                                       \
    "\"io.modelcontextprotocol/protocolVersion\":\"" STATELESS_VERSION "\"," \
    "\"io.modelcontextprotocol/clientInfo\":" CLIENT                         \
    ",\"io.modelcontextprotocol/clientCapabilities\":{}"

#define LAST_WITH_HANDSHAKE "2025-11-25"
#define HANDSHAKE \
    "\"protocolVersion\":\"" LAST_WITH_HANDSHAKE "\",\"capabilities\":{},\"clientInfo\":" CLIENT

static const char *const versions[] = {LAST_WITH_HANDSHAKE, "2025-06-18", "2025-03-26",
                                       "2024-11-05"};

#define CALL_OF(node) CONTAINER_OF(node, struct mcp_call, in_calls)

static struct arena new_arena(const struct mcp_server *server)
{
    return (struct arena){.heap = &server->home->reactor->heap};
}

struct slice mcp_server_describe(const struct mcp_server *server, struct arena *arena,
                                 struct slice what)
{
    struct slice text = JOIN(arena, "the MCP server ", quoted(server->settings.name), " ", what);
    return text_repaired(arena, secrets_redact(server->home->workspace->secrets, arena, text));
}

/* `call` is NULL for a request of our own. Returns its id. */
static uint64_t ask(struct mcp_server *server, const char *method, struct slice params,
                    const struct mcp_call *call)
{
    struct arena scratch = new_arena(server);
    uint64_t id = ++server->last_id;
    struct buffer meta = buffer_in(&scratch);
    if (call != NULL) PUT(&meta, "\"progressToken\":", id, server->is_stateless ? "," : "");
    if (server->is_stateless) PUT(&meta, STATELESS_META);
    struct buffer json = buffer_in(&scratch);
    PUT(&json, "{\"jsonrpc\":\"2.0\",\"id\":", id, ",\"method\":\"", method, "\",\"params\":{",
        params, call != NULL ? call->state : NO_SLICE);
    if (meta.len > 0)
        PUT(&json, params.len > 0 ? "," : "", "\"_meta\":{", buffer_slice(&meta), "}");
    PUT(&json, "}}");
    struct mcp_message message = {id, method, buffer_slice(&json)};
    if (call != NULL) message.headers = call->headers;
    server->transport->send(server, &message);
    arena_free(&scratch);
    return id;
}

static struct mcp_call *find_call(const struct mcp_server *server, uint64_t id)
{
    for (struct list_node *node = server->calls.first; node != NULL; node = node->next) {
        if (id != 0 && CALL_OF(node)->id == id) return CALL_OF(node);
    }
    return NULL;
}

bool mcp_server_awaits(const struct mcp_server *server, uint64_t id)
{
    return id != 0 && (id == server->awaited || find_call(server, id) != NULL);
}

static void release(struct mcp_call *call)
{
    list_remove(&call->in_calls);
    reactor_discard(call->deadline);
    arena_free(&call->arena);
}

/* M2. `what` continues "the MCP server ...". */
static void fail(struct mcp_call *call, bool may_have_run, struct slice what)
{
    struct arena scratch = new_arena(call->server);
    const char *lead = may_have_run ? "" : "The call did not run: ";
    struct slice reason = JOIN(&scratch, lead, mcp_server_describe(call->server, &scratch, what));
    release(call);
    call->done(call, may_have_run ? MCP_UNKNOWN : MCP_FAILED, reason);
    arena_free(&scratch);
}

static void cancel(struct mcp_call *call)
{
    struct mcp_server *server = call->server;
    if (call->id == 0) return;
    server->is_suspect = true;
    server->transport->forget(server, call->id);
    /* There the end of the request says it. */
    if (server->is_stateless && server->transport == &mcp_http) return;
    struct slice json = JOIN(&call->arena,
                             "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\","
                             "\"params\":{\"requestId\":",
                             call->id, "}}");
    server->transport->send(server, &(struct mcp_message){0, "notifications/cancelled", json});
}

void mcp_abort(struct mcp_call *call)
{
    cancel(call);
    release(call);
}

static void deadline_passed(uv_timer_t *timer)
{
    struct mcp_call *call = timer->data;
    cancel(call);
    fail(call, call->id != 0,
         JOIN(&call->arena, "did not answer within ", call->server->settings.call_ms / 1000,
              " s (`tool_timeout_sec`)"));
}

/* M1 */
static void send_calls(struct mcp_server *server)
{
    for (struct list_node *node = server->calls.first; node != NULL; node = node->next) {
        struct mcp_call *call = CALL_OF(node);
        if (call->id != 0 || server->state != MCP_READY) continue;
        if (call->sendings++ == 0 && server->settings.call_ms > 0)
            timer_start(call->deadline, deadline_passed, server->settings.call_ms);
        server->may_have_changed = true;
        call->id = ask(server, "tools/call", call->params, call);
    }
}

static void stop(struct mcp_server *server, bool gently)
{
    server->transport->stop(server, gently);
    server->state = MCP_STOPPED;
    server->awaited = 0;
    uv_timer_stop(server->timer);
}

void mcp_server_lose(struct mcp_server *server, struct slice reason)
{
    /* Calls that only waited for a sign of life are for its successor. */
    bool restarts = server->is_relisting && server->calls.count > 0;
    PUT(&server->trouble, server->trouble.len > 0 && reason.len > 0 ? ", and then " : "", reason);
    stop(server, false);
    server->is_relisting = false;
    if (restarts) {
        mcp_server_start(server);
        return;
    }
    while (server->calls.first != NULL) {
        struct mcp_call *call = CALL_OF(server->calls.first);
        fail(call, call->id != 0, buffer_slice(&server->trouble));
    }
}

static void timed_out(uv_timer_t *timer)
{
    struct mcp_server *server = timer->data;
    struct arena scratch = new_arena(server);
    mcp_server_lose(server, JOIN(&scratch, "was not ready within ",
                                 server->settings.start_ms / 1000, " s (`startup_timeout_sec`)"));
    arena_free(&scratch);
}

static void list(struct mcp_server *server, struct slice params)
{
    server->state = MCP_LISTING;
    server->awaited = ask(server, "tools/list", params, NULL);
}

static void shake_hands(struct mcp_server *server)
{
    server->state = MCP_INITIALIZING;
    server->openings++;
    server->version = NULL;
    server->is_stateless = false;
    server->awaited = ask(server, "initialize", slice_of(HANDSHAKE), NULL);
}

static void discover(struct mcp_server *server)
{
    server->state = MCP_DISCOVERING;
    server->openings++;
    server->version = STATELESS_VERSION;
    server->is_stateless = true;
    server->awaited = ask(server, "server/discover", NO_SLICE, NULL);
}

static void begin(struct mcp_server *server, void (*opening)(struct mcp_server *server))
{
    server->is_suspect = false;
    server->openings = 0;
    server->pages.len = server->session.len = 0;
    timer_start(server->timer, timed_out, server->settings.start_ms); /* M3 */
    opening(server);
}

void mcp_server_start(struct mcp_server *server)
{
    struct arena scratch = new_arena(server);
    server->trouble.len = 0;
    struct slice error = server->transport->start(server, &scratch);
    if (error.len > 0) mcp_server_lose(server, error);
    if (error.len == 0) begin(server, server->transport == &mcp_http ? discover : shake_hands);
    arena_free(&scratch);
}

bool mcp_server_relist(struct mcp_server *server)
{
    if (server->state != MCP_READY || server->calls.count > 0) return false;
    server->is_relisting = true;
    server->is_suspect = server->may_have_changed = false;
    timer_start(server->timer, timed_out, server->settings.start_ms); /* M3 */
    list(server, NO_SLICE);
    return true;
}

/* The server has refused the request that it was sent in this state. */
static void refused(struct mcp_server *server, struct slice reason)
{
    bool is_discovering = server->state == MCP_DISCOVERING;
    if (server->state != MCP_LISTING && server->openings == 1) {
        if (!is_discovering) PUT(&server->trouble, reason);
        (is_discovering ? shake_hands : discover)(server);
    } else {
        /* Why it refused the handshake says more than that it knows no other way. */
        mcp_server_lose(server, is_discovering ? NO_SLICE : reason);
    }
}

static void initialized(struct mcp_server *server, struct arena *scratch, yyjson_val *result)
{
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        if (json_get_is(result, "protocolVersion", versions[i])) server->version = versions[i];
    }
    if (server->version == NULL) {
        struct slice named = text_head(json_get_string(result, "protocolVersion"), 64);
        mcp_server_lose(server, JOIN(scratch, "speaks the unknown revision ", quoted(named)));
        return;
    }
    server->state = MCP_CONFIRMING;
    server->awaited = ++server->last_id;
    struct mcp_message message = {
        server->awaited, "notifications/initialized",
        slice_of("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}")};
    server->transport->send(server, &message);
    /* Only a pipe keeps messages in order. */
    if (server->transport == &mcp_stdio) list(server, NO_SLICE);
}

/* Both its answer and its refusal list the revisions that it speaks. */
static void discovered(struct mcp_server *server, yyjson_val *result, yyjson_val *error)
{
    bool is_spoken = false;
    JSON_EACH (version, result != NULL ? json_get(result, "supportedVersions")
                                       : json_get(json_get(error, "data"), "supported"))
        is_spoken |= slice_is(json_string(version), STATELESS_VERSION);
    if (is_spoken) {
        server->trouble.len = 0;
        list(server, NO_SLICE);
    } else {
        refused(server, NO_SLICE);
    }
}

static void listed(struct mcp_server *server, struct arena *scratch, yyjson_val *result)
{
    JSON_EACH (tool, json_get(result, "tools")) {
        buffer_comma(&server->pages);
        PUT(&server->pages,
            mcp_redact(server->home->workspace->secrets, scratch, JOIN(scratch, tool)));
    }
    if (!yyjson_is_arr(json_get(result, "tools"))) {
        mcp_server_lose(server, slice_of("gave no list of tools"));
    } else if (server->pages.len > LIST_MIB << 20) {
        mcp_server_lose(server, JOIN(scratch, "lists more than ", LIST_MIB, " MiB of tools"));
    } else if (json_get_string(result, "nextCursor").len > 0) {
        list(server, JOIN(scratch, "\"cursor\":", json_get(result, "nextCursor")));
    } else {
        server->tools.len = 0;
        PUT(&server->tools, buffer_slice(&server->pages));
        buffer_clear(&server->pages);
        server->state = MCP_READY;
        server->is_relisting = false;
        server->awaited = 0;
        uv_timer_stop(server->timer);
        send_calls(server);
    }
}

static struct slice describe_error(const struct mcp_server *server, struct arena *scratch,
                                   yyjson_val *error)
{
    struct slice text =
        secrets_redact(server->home->workspace->secrets, scratch, JOIN(scratch, error));
    return JOIN(scratch, "answered with the error ", text_head(text, 4 * (size_t)MCP_QUOTE_BYTES));
}

/* The core takes anything else for plain data, and so for a success. */
static bool is_tool_result(yyjson_val *result)
{
    yyjson_val *content = json_get(result, "content");
    JSON_EACH (part, content) {
        if (json_get_string(part, "type").len == 0) return false;
    }
    return yyjson_is_obj(result) && (content == NULL || yyjson_is_arr(content));
}

static void complete(struct mcp_call *call, struct arena *scratch, yyjson_val *result)
{
    struct buffer json = buffer_in(scratch);
    PUT(&json, "{", json_get(result, "content") == NULL ? "\"content\":[]" : "");
    JSON_EACH_MEMBER (key, result) {
        if (slice_is_among(json_string(key), "resultType _meta")) continue;
        buffer_comma(&json);
        PUT(&json, key, ":", json_member(key));
    }
    PUT(&json, "}");
    seen_add_output(
        &(struct tool_call){call->server->home->workspace, scratch, .session = call->session},
        buffer_slice(&json));
    struct slice value =
        mcp_redact(call->server->home->workspace->secrets, scratch, buffer_slice(&json));
    bool is_lost_error = json_get_true(result, "isError") && value.ptr[0] != '{';
    release(call);
    call->done(call, is_lost_error ? MCP_FAILED : MCP_COMPLETED, value);
}

static void answered(struct mcp_call *call, struct arena *scratch, yyjson_val *message)
{
    struct mcp_server *server = call->server;
    yyjson_val *result = json_get(message, "result");
    yyjson_val *error = json_get(message, "error");
    yyjson_val *state = json_get(result, "requestState");
    server->is_suspect = false;
    if (json_present(error)) {
        struct slice reason =
            mcp_server_describe(server, scratch, describe_error(server, scratch, error));
        release(call);
        call->done(call, MCP_FAILED, reason);
    } else if (!json_present(json_get(result, "resultType")) ||
               json_get_is(result, "resultType", "complete")) {
        if (is_tool_result(result)) {
            complete(call, scratch, result);
        } else {
            fail(call, true, slice_of("gave a result of the wrong shape"));
        }
    } else if (json_get_is(result, "resultType", "input_required") && yyjson_is_str(state) &&
               yyjson_obj_size(json_get(result, "inputRequests")) == 0 &&
               call->sendings < MOST_SENDINGS) {
        call->state = JOIN(&call->arena, ",\"requestState\":", state);
        call->id = 0;
        send_calls(server);
    } else {
        fail(call, true, slice_of("left it unfinished, and wants input that cairn cannot give"));
    }
}

/* No capability was declared, so a ping is all that a server may ask for. */
static void answer_request(struct mcp_server *server, struct arena *scratch, yyjson_val *message)
{
    const char *answer = json_get_is(message, "method", "ping")
                             ? "\"result\":{}"
                             : "\"error\":{\"code\":-32601,\"message\":\"Method not found\"}";
    struct slice json =
        JOIN(scratch, "{\"jsonrpc\":\"2.0\",\"id\":", json_get(message, "id"), ",", answer, "}");
    server->transport->send(server, &(struct mcp_message){.json = json});
}

static void note_progress(struct mcp_server *server, struct arena *scratch, yyjson_val *params)
{
    struct mcp_call *call = find_call(server, json_get_number(params, "progressToken"));
    if (call == NULL || call->progress == NULL) return;
    struct buffer json = buffer_in(scratch);
    JSON_EACH_MEMBER (key, params) {
        if (slice_is_among(json_string(key), "progress total message") &&
            !yyjson_is_ctn(json_member(key))) {
            PUT(&json, json.len > 0 ? "," : "{", key, ":", json_member(key));
        }
    }
    if (json.len > 0 && json.len <= MCP_QUOTE_BYTES)
        call->progress(call, mcp_redact(server->home->workspace->secrets, scratch,
                                        JOIN(scratch, buffer_slice(&json), "}")));
}

static void take(struct mcp_server *server, struct arena *scratch, yyjson_val *message)
{
    uint64_t id = json_get_number(message, "id");
    yyjson_val *result = json_get(message, "result");
    yyjson_val *error = json_get(message, "error");
    if (json_get(message, "method") != NULL) {
        if (json_present(json_get(message, "id"))) answer_request(server, scratch, message);
        server->may_have_changed |=
            json_get_is(message, "method", "notifications/tools/list_changed");
        if (json_get_is(message, "method", "notifications/progress"))
            note_progress(server, scratch, json_get(message, "params"));
    } else if (find_call(server, id) != NULL) {
        answered(find_call(server, id), scratch, message);
    } else if (!mcp_server_awaits(server, id)) {
        return; /* It answers a call that was given up. */
    } else if (server->state == MCP_DISCOVERING) {
        discovered(server, result, error);
    } else if (json_present(error)) {
        refused(server, describe_error(server, scratch, error));
    } else if (server->state == MCP_INITIALIZING) {
        initialized(server, scratch, result);
    } else if (server->state == MCP_LISTING) {
        listed(server, scratch, result);
    }
}

bool mcp_server_receive(struct mcp_server *server, struct slice text)
{
    struct arena scratch = new_arena(server);
    yyjson_val *json = json_parse(&scratch, text);
    bool is_message = json_get(json, "jsonrpc") != NULL;
    if (is_message) take(server, &scratch, json);
    /* Revision 2025-03-26 has batches. */
    JSON_EACH (message, json) {
        if (json_get(message, "jsonrpc") != NULL && server->state != MCP_STOPPED)
            take(server, &scratch, message);
    }
    arena_free(&scratch);
    return is_message;
}

void mcp_server_unanswered(struct mcp_server *server, uint64_t id, enum mcp_silence silence,
                           struct slice reason)
{
    struct mcp_call *call = find_call(server, id);
    if (call != NULL && silence == MCP_EXPIRED && call->sendings == 1) { /* M1 */
        call->id = 0;
        if (server->state == MCP_READY) begin(server, shake_hands);
    } else if (call != NULL) {
        fail(call, silence == MCP_CUT_OFF, reason);
    } else if (server->state == MCP_CONFIRMING) {
        list(server, NO_SLICE);
    } else if (silence != MCP_UNDELIVERED) {
        refused(server, reason);
    } else {
        mcp_server_lose(server, reason);
    }
}

void mcp_server_call(struct mcp_server *server, struct mcp_call *call, yyjson_val *tool,
                     yyjson_val *request)
{
    yyjson_val *input = json_get(request, "input");
    /* Its list is the sign of life, since not every revision has a ping. */
    if (server->is_suspect) mcp_server_relist(server);
    *call = (struct mcp_call){call->done, call->progress, server, .arena = new_arena(server)};
    call->params =
        JOIN(&call->arena, "\"name\":", json_get(tool, "name"), ",\"arguments\":", input);
    call->session = arena_keep(&call->arena, json_get_string(request, "session"));
    struct tool_call reader = {server->home->workspace, &call->arena, .session = call->session,
                               .scope = json_get_string(request, "scope")};
    /* The tool may write it over the key that it stands for. */
    struct slice mark = notes_find_added_redaction(&reader, NO_SLICE, call->params);
    if (mark.len > 0) {
        fail(call, false, JOIN(&call->arena, "would be sent ", mark));
        return;
    }
    struct buffer headers = buffer_in(&call->arena);
    if (server->transport == &mcp_http) mcp_put_call_headers(&headers, tool, input);
    call->headers = buffer_slice(&headers);
    list_append(&server->calls, &call->in_calls);
    call->deadline = reactor_timer(server->home->reactor, call);
    (server->state == MCP_STOPPED ? mcp_server_start : send_calls)(server);
}

void mcp_server_init(struct mcp_server *server, struct mcp_home *home,
                     const struct mcp_settings *settings)
{
    *server = (struct mcp_server){home, *settings, settings->url != NULL ? &mcp_http : &mcp_stdio};
    server->tools = server->pages = server->trouble = server->session =
        buffer_on_heap(&home->reactor->heap);
    server->timer = reactor_timer(home->reactor, server);
}

void mcp_server_close(struct mcp_server *server)
{
    stop(server, true);
    reactor_discard(server->timer);
    buffer_free(&server->tools);
    buffer_free(&server->pages);
    buffer_free(&server->trouble);
    buffer_free(&server->session);
}
