#include "hand/hand.h"

#include "host/exhaustion.h"

#define NOT_OFFERED "this hand offers no such tool"

enum { RUNTIME_ID_LENGTH = 26 };

struct hand_call {
    struct hand_call *next;
    struct hand *hand;
    uint32_t ticket;
    struct tool_run run;
    struct mcp_call to_server; /* In place of `run`, if it has a server. */
};

static struct hand_call **find_call(struct hand *hand, uint32_t ticket)
{
    struct hand_call **link = &hand->calls;
    while (*link != NULL && (*link)->ticket != ticket) link = &(*link)->next;
    return link;
}

static void remove_call(struct hand_call **link)
{
    struct hand_call *call = *link;
    if (call == NULL) return;
    *link = call->next;
    heap_free(&call->hand->reactor->heap, call);
}

static void finish(struct hand_call *call, enum task_kind kind, struct slice result)
{
    struct hand *hand = call->hand;
    struct arena scratch = {.heap = &hand->reactor->heap};
    worker_post(hand->worker, kind, call->ticket,
                kind == TASK_SUCCEED ? result : JOIN(&scratch, quoted(result)));
    arena_free(&scratch);
    remove_call(find_call(hand, call->ticket));
}

static void call_done(struct tool_run *run, bool ok, struct slice result)
{
    finish(CONTAINER_OF(run, struct hand_call, run), ok ? TASK_SUCCEED : TASK_FAIL, result);
}

static void server_done(struct mcp_call *call, enum mcp_outcome outcome, struct slice result)
{
    static const enum task_kind kinds[] = {
        [MCP_COMPLETED] = TASK_SUCCEED, [MCP_FAILED] = TASK_FAIL, [MCP_UNKNOWN] = TASK_DOUBT};
    finish(CONTAINER_OF(call, struct hand_call, to_server), kinds[outcome], result);
}

static bool offers(const struct hand *hand, struct slice name)
{
    JSON_EACH (tool, hand->tools) {
        if (slice_equals(json_get_string(tool, "name"), name)) return true;
    }
    return false;
}

static void start_call(struct hand *hand, uint32_t ticket, struct slice frame)
{
    struct hand_call *call = HEAP_NEW(&hand->reactor->heap, struct hand_call);
    /* Only cells call a hand's tools. */
    *call = (struct hand_call){hand->calls, hand, ticket, {call_done, .is_for_script = true}};
    hand->calls = call;

    struct arena scratch = {.heap = &hand->reactor->heap};
    yyjson_val *json = json_parse(&scratch, frame);
    struct slice name = json_get_string(json, "tool");
    const struct mcp_tool *tool = mcp_catalog_find(hand->servers, name);
    if (!offers(hand, name)) {
        call_done(&call->run, false, slice_of(NOT_OFFERED));
    } else if (tool != NULL) {
        call->to_server.done = server_done;
        mcp_server_call(tool->server, &call->to_server, tool->listed, json);
    } else {
        workspace_start(hand->workspace, &call->run, name, json);
    }
    arena_free(&scratch);
}

static void stop_call(struct hand_call **link)
{
    if (*link == NULL) return;
    if ((*link)->to_server.server != NULL) {
        mcp_abort(&(*link)->to_server);
    } else {
        workspace_abort(&(*link)->run);
    }
    remove_call(link);
}

static void carry_out(struct worker_listener *listener, enum hand_message_kind kind,
                      uint32_t target, struct slice bytes)
{
    struct hand *hand = CONTAINER_OF(listener, struct hand, listener);
    if (kind == HAND_RUN) {
        start_call(hand, target, bytes);
    } else if (kind == HAND_STOP) {
        stop_call(find_call(hand, target));
    } else {
        struct hand_link *link = hand->links;
        while (link != NULL && link->id != target) link = link->next;
        if (link != NULL) (kind == HAND_SEND ? link->send : link->reject)(link, bytes);
    }
}

static void give_up(struct worker_listener *listener, const char *cause)
{
    heap_panic(&CONTAINER_OF(listener, struct hand, listener)->reactor->heap, cause);
}

static void wake(void *hand)
{
    uv_async_send(((struct hand *)hand)->wake);
}

static void woken(uv_async_t *handle)
{
    worker_pool_deliver(((struct hand *)handle->data)->pool);
}

void hand_open(struct hand *hand, struct reactor *reactor, struct slice name,
               struct workspace *workspace, struct slice tools)
{
    *hand = (struct hand){.reactor = reactor,
                          .workspace = workspace,
                          .arena.heap = &reactor->heap,
                          .listener = {carry_out, give_up}};
    struct buffer catalog = buffer_in(&hand->arena);
    PUT(&catalog, "{\"runtime_id\":", quoted(random_name(&hand->arena, RUNTIME_ID_LENGTH)));
    if (name.len > 0) PUT(&catalog, ",\"name\":", quoted(name));
    hand->tools = json_parse(&hand->arena, tools);
    if (yyjson_arr_size(hand->tools) > 0) {
        /* A path need not be UTF-8, and reading it as JSON repairs it. */
        struct slice root = JOIN(&hand->arena, quoted(slice_of(workspace->root)));
        PUT(&catalog, ",\"workspace\":", json_parse(&hand->arena, root));
    }
    PUT(&catalog, ",\"max_frame_bytes\":", HAND_FRAME_BYTES, ",\"tools\":", tools, "}");
    hand->catalog = buffer_slice(&catalog);
    hand->wake = reactor_async(reactor, woken, hand);
    hand->pool = worker_pool_open(wake, hand);
    if (hand->pool != NULL) hand->worker = worker_start(hand->pool, &hand->listener);
    if (hand->worker == NULL) give_up(&hand->listener, OUT_OF_MEMORY);
}

void hand_close(struct hand *hand)
{
    while (hand->calls != NULL) stop_call(&hand->calls);
    worker_pool_close(hand->pool);
    reactor_discard(hand->wake);
    arena_free(&hand->arena);
}

void hand_link(struct hand *hand, struct hand_link *link, struct slice instructions)
{
    link->id = ++hand->last_link;
    link->next = hand->links;
    hand->links = link;
    struct arena scratch = {.heap = &hand->reactor->heap};
    struct slice more = instructions.len > 0
                            ? JOIN(&scratch, ",\"instructions\":", quoted(instructions))
                            : NO_SLICE;
    worker_post(hand->worker, TASK_GREET, link->id,
                JOIN(&scratch, "{", json_inside(hand->catalog), more, "}"));
    arena_free(&scratch);
}

void hand_unlink(struct hand *hand, struct hand_link *link)
{
    struct hand_link **place = &hand->links;
    while (*place != NULL && *place != link) place = &(*place)->next;
    if (*place != NULL) *place = link->next;
    if (hand->links == NULL) worker_post(hand->worker, TASK_DROP_CELLS, 0, NO_SLICE);
}

struct hand_check {
    struct tool_run run;
    struct hand_link *link;
    struct arena scratch;
    struct slice call_id;
};

static void check_done(struct tool_run *run, bool ok, struct slice result)
{
    struct hand_check *check = CONTAINER_OF(run, struct hand_check, run);
    struct arena *scratch = &check->scratch;
    check->link->send(
        check->link,
        JOIN(scratch, "{\"type\":\"checked\",\"call_id\":", quoted(check->call_id), ",",
             ok ? json_inside(result) : JOIN(scratch, "\"error\":", quoted(result)), "}"));
}

/* A check has no effect, so the worker need keep no record of it. False if the frame is malformed,
 * which the worker then says. */
static bool answer_check(struct hand *hand, struct hand_link *link, struct slice frame)
{
    struct hand_check check = {{check_done}, link, {.heap = &hand->reactor->heap}};
    yyjson_val *json = json_parse(&check.scratch, frame);
    struct slice name = json_get_string(json, "tool");
    check.call_id = json_get_string(json, "call_id");
    bool is_whole = check.call_id.len > 0;
    if (is_whole && offers(hand, name)) {
        workspace_check(hand->workspace, &check.run, name, json);
    } else if (is_whole) {
        check_done(&check.run, false, slice_of(NOT_OFFERED));
    }
    arena_free(&check.scratch);
    return is_whole;
}

void hand_receive(struct hand *hand, struct hand_link *link, struct slice frame)
{
    if (slice_starts_with(frame, "{\"type\":\"check\"") && answer_check(hand, link, frame)) return;
    worker_post(hand->worker, TASK_RECEIVE, link->id, frame);
}
