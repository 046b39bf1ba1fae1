#include "sim/host/node.h"

#include <stdlib.h>

#include "sim/checks/scheduling.h"
#include "sim/checks/setup.h"
#include "sim/checks/witness.h"
#include "sim/faults.h"
#include "sim/host/disk.h"
#include "sim/host/replicas.h"
#include "sim/host/timers.h"
#include "sim/host/tracer.h"
#include "sim/host/workers.h"
#include "sim/outside/application.h"
#include "sim/outside/hand.h"
#include "sim/outside/provider.h"
#include "sim/outside/tools.h"
#include "sim/plan.h"

enum { DRAIN_MS = 5000 };

struct node *nodes;
static unsigned started;
static bool power_is_out;

static bool is_sql(const struct request *request)
{
    return slice_is_among(json_get_string(request->json, "op"), "store log");
}

static void serve(struct request *request)
{
    struct slice op = json_get_string(request->json, "op");
    if (!is_sql(request)) setup_check_request(request);
    if (is_sql(request)) {
        disk_serve(request);
    } else if (slice_is(op, "events")) {
        witness_events(request->node, request->book, request->body);
    } else if (slice_is(op, "sleep")) {
        timers_serve(request);
    } else if (slice_is(op, "yield")) {
        request_answer_later(request, roll(2), OK_NULL);
    } else if (slice_is_among(op, "lock unlock is_locked")) {
        workers_serve(request);
    } else if (slice_is_among(op, "session error")) {
        replicas_serve(request);
    } else if (slice_is_among(op, "trace_start trace_leave span_start span_end")) {
        tracer_serve(request);
    } else if (request->book == NULL) {
        violation(TEXT("a request names no session: ", request->json));
    } else if (slice_is(op, "tool_recall")) {
        tools_recall(request);
    } else if (slice_is(op, "tool_call")) {
        tools_serve(request);
    } else if (slice_is(op, "tool_check")) {
        tools_check(request);
    } else if (slice_is_among(op, "instructions output_check")) {
        application_serve(request);
    } else if (slice_starts_with(op, "remote_") || slice_is(op, "prepare")) {
        hand_serve(request);
    } else {
        provider_serve(request);
    }
}

static struct slice join_spans(struct slice spans)
{
    struct buffer whole = buffer_in(&world.arena);
    const struct slice *parts = (const void *)spans.ptr;
    for (size_t i = 0; i < spans.len / sizeof *parts; i++) PUT(&whole, parts[i]);
    return buffer_slice(&whole);
}

static void on_dispatch(void *context, uint32_t id, const char *json, size_t length,
                        const char *body, size_t body_length)
{
    struct node *node = context;
    if (faults_kill(node)) return;
    struct request *request = NEW(struct request);
    *request = (struct request){node->requests, node, id, parse((struct slice){json, length}),
                                arena_keep(&world.arena, (struct slice){body, body_length})};
    REQUIRE(request->json != NULL, "a request is not JSON");
    if (json_get_true(request->json, "spans")) {
        request->body = join_spans((struct slice){body, body_length});
    }
    struct slice scope = json_get_string(request->json, "scope");
    request->book = scope.len > 0 ? ledger_book(scope) : node->book;
    node->requests = request;
    serve(request);
}

struct request *node_find_request(const struct node *node, uint64_t id)
{
    struct request *request = node->requests;
    while (request != NULL && request->id != id) request = request->next;
    REQUIRE(request != NULL, "the core names a request that it never made: ", id);
    return request;
}

static void on_cancel(void *context, uint32_t id)
{
    struct node *node = context;
    if (faults_kill(node)) return;
    struct request *request = node_find_request(node, id);
    struct slice op = json_get_string(request->json, "op");
    REQUIRE(!is_sql(request), "a transaction was cancelled");
    if (!slice_is(op, "sleep")) TRACE(node, "aborts its ", op);
    request->is_cancelled = true;
    request->aborted = !strikes(FAULT_LATE);
}

static double on_clock(void *context, uint32_t monotonic)
{
    (void)context;
    return (double)(monotonic ? world.now : wall_clock());
}

static void on_random(void *context, uint8_t *bytes, size_t length)
{
    (void)context;
    for (size_t i = 0; i < length; i++) bytes[i] = (uint8_t)roll(256);
}

static void on_reply(void *context, uint32_t id, const char *json, size_t length)
{
    struct node *node = context;
    if (faults_kill(node)) return;
    struct slice text = {json, length};
    struct order **link = &node->orders;
    while (*link != NULL && (*link)->id != id) link = &(*link)->next;
    struct order *order = *link;
    REQUIRE(order != NULL, "a command was answered twice: ", text);
    *link = order->next;

    yyjson_val *reply = parse(text);
    yyjson_val *ok = json_get(reply, "ok");
    REQUIRE(reply != NULL, "a reply is not JSON: ", text);
    setup_check_secrecy(text);
    if (order->answered != NULL || ok == NULL) TRACE(node, "replies to ", id, ": ", text);
    if (ok == NULL && !order->may_be_refused) witness_error(node, reply);
    if (order->answered != NULL) order->answered(order, ok);
}

static void on_panicked(void *context, const char *message, size_t length)
{
    struct node *node = context;
    REQUIRE(node->out_of_memory, "the core panicked: ", ((struct slice){message, length}));
    node->dead = true;
}

static void *on_reallocate(void *context, void *pointer, size_t size)
{
    struct node *node = context;
    if (size == 0) {
        node->blocks -= pointer != NULL;
        free(pointer);
        return NULL;
    }
    if (!node->dead && (node->is_starved || strikes(FAULT_NO_MEMORY))) {
        node->out_of_memory = true;
        return NULL;
    }
    node->blocks += pointer == NULL;
    return realloc(pointer, size);
}

void nodes_begin(void)
{
    nodes = NULL;
    started = 0;
}

struct node *node_start(void)
{
    struct node *node = NEW(struct node);
    node->name = TEXT("p", ++started);
    node->process = node;
    node->hindered_until = world.now;
    node->has_cause_to_write = !disk_is_current();
    node->next = nodes;
    nodes = node;
    node->core = cairn_new(&(cairn_host){node, on_dispatch, on_cancel, on_clock, on_random,
                                         on_reply, on_panicked, on_reallocate});
    node->dead = node->core == NULL;
    node_command(node, plan_configure(started % 2 == 1), (struct order){0});
    return node;
}

void nodes_lose_power(void)
{
    for (struct node *node = nodes; node != NULL; node = node->next) {
        node->dead = true;
        node->out_of_memory = false;
    }
    power_is_out = true;
}

void node_excuse(struct node *node, uint64_t duration_ms)
{
    node->excused_until = MAX_OF(node->excused_until, world.now + duration_ms);
    node->hindered_until = MAX_OF(node->hindered_until, world.now + duration_ms);
}

bool node_is_short(struct node *node)
{
    if (world.now >= node->short_until && strikes(FAULT_SHORTAGE)) {
        node->short_until = world.now + between(1, 500);
    }
    if (world.now < node->short_until) node_excuse(node, LONGEST_BACKOFF_MS);
    return world.now < node->short_until;
}

static void bury(struct node *node)
{
    TRACE(node, "is gone");
    cairn_free(node->core);
    REQUIRE(node->blocks == 0, node->name, " leaked ", node->blocks, " blocks");
    for (struct order *order = node->orders; order != NULL; order = order->next) {
        if (order->answered != NULL) order->answered(order, NULL);
    }
}

void nodes_bury(void)
{
    for (struct node **link = &nodes; *link != NULL;) {
        struct node *node = *link;
        REQUIRE(node->dead || !node->out_of_memory, "a failed allocation went unreported");
        if (node->dead) {
            *link = node->next;
            bury(node);
        } else {
            link = &node->next;
        }
    }
    if (power_is_out) disk_lose_tail();
    power_is_out = false;
}

static void poll(void *subject)
{
    cairn_poll(((struct node *)subject)->core);
}

/* B1 lets a host gather several calls before it polls. */
static void poll_soon(struct node *node)
{
    if (one_in(5)) {
        later(roll(2), node, poll, node);
    } else {
        poll(node);
    }
}

void node_command(struct node *node, struct slice json, struct order order)
{
    order.next = node->orders;
    order.node = node;
    order.id = ++node->last_order;
    node->orders = NEW(struct order);
    *node->orders = order;
    if (node->dead) return;
    if (order.answered != NULL) TRACE(node, "command ", order.id, ": ", json);
    cairn_command(node->core, order.id, json.ptr, json.len);
    poll_soon(node);
}

static void closed(struct order *order, yyjson_val *ok)
{
    struct node *node = order->node;
    REQUIRE(node->dead || (ok != NULL && node->orders == NULL), "close left a command unanswered");
    if (!node->dead) scheduling_check_drain(node);
    node->dead = true;
}

void node_close(void *subject)
{
    struct node *node = subject;
    if (node->closing) return;
    node->closing = true;
    uint64_t drain_ms = node->replica == NULL || one_in(4) ? 0 : one_in(3) ? roll(30) : DRAIN_MS;
    node->drains_until = world.now + drain_ms;
    node_command(node, TEXT("{\"close\":{\"drain_ms\":", drain_ms, "}}"),
                 (struct order){.answered = closed});
}

void request_feed(struct request *request, struct slice bytes, bool is_raw)
{
    struct node *node = request->node;
    if (node->dead || request->aborted) return;
    node->heard += !is_sql(request);
    /* Memory of its own lets a sanitizer see whether the core keeps or overruns it (B3). */
    char *lent = malloc(MAX_OF(bytes.len, 1));
    REQUIRE(lent != NULL, "out of memory");
    if (bytes.len > 0) memcpy(lent, bytes.ptr, bytes.len);
    (is_raw ? cairn_complete_bytes : cairn_complete)(node->core, request->id, lent, bytes.len);
    free(lent);
    poll_soon(node);
}

static void answer_again(void *subject)
{
    struct request *request = subject;
    request_feed(request, request->answer, request->is_raw);
}

void request_answer(struct request *request, struct slice bytes, bool is_raw)
{
    request->answer = bytes;
    request->is_raw = is_raw;
    request_feed(request, bytes, is_raw);
    if (request->node->dead || request->aborted || !strikes(FAULT_DUPLICATE)) return;
    later(roll(30), request->node, answer_again, request);
}

static void answer_now(void *subject)
{
    struct request *request = subject;
    request_answer(request, request->answer, false);
}

void request_answer_later(struct request *request, uint64_t delay_ms, struct slice json)
{
    request->answer = json;
    later(delay_ms, request->node, answer_now, request);
}
