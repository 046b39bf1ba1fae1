#include "sim/outside/provider.h"

#include "sim/checks/scheduling.h"
#include "sim/faults.h"
#include "sim/outside/dialect.h"
#include "sim/plan.h"

struct socket {
    bool is_closed;
    struct slice response_id; /* The last that it sent whole, */
    struct slice items;       /* and the conversation through that. */
};

struct response {
    struct request *request; /* The HTTP request, or the socket's opening. */
    struct socket *socket;
    struct mark *mark;
    struct slice head; /* Empty once it has been sent, and on a socket. */
    struct stream stream;
    struct slice messages;
    size_t next_event;
    struct slice unsent; /* Of an HTTP body, as is the next. */
    size_t after_stop;   /* So many bytes follow the stop reason. */
};

static void refuse(struct response *response, unsigned status, const char *code, uint64_t wait_s)
{
    struct slice headers =
        wait_s > 0 ? TEXT("[[\"retry-after\",\"", wait_s, "\"]]") : slice_of("[]");
    struct slice error = TEXT("\"error\":{\"type\":\"", code, "\",\"message\":\"", code, " ",
                              response->mark->label, "\"}}");
    TRACE(NULL, "the provider answers ", status, " ", code);
    response->mark->not_before = EPOCH_MS + world.now + wait_s * 1000;
    response->stream.stop = SIZE_MAX;
    if (response->socket != NULL) {
        stream_add(&response->stream, TEXT("{\"type\":\"error\",\"status\":", status,
                                           ",\"headers\":", headers, ",", error));
    } else {
        response->head = TEXT("{\"ok\":{\"status\":", status, ",\"headers\":", headers, "}}");
        response->unsent = TEXT("{", error);
    }
}

static void speak(struct response *response, const struct dialect *dialect,
                  const struct speech *speech, uint64_t binding)
{
    struct stream *stream = &response->stream;
    stream->chatters = speech->chatters;
    dialect->write(stream, speech, binding);
    if (response->socket != NULL) return;
    struct buffer body = buffer_in(&world.arena);
    size_t through_stop = 0;
    for (size_t i = 0; i < stream->count; i++) {
        PUT(&body, "data: ", stream->events[i]);
        if (i == stream->stop) through_stop = body.len;
        PUT(&body, "\n\n");
    }
    response->head = slice_of("{\"ok\":{\"status\":200,\"headers\":[]}}");
    response->unsent = buffer_slice(&body);
    response->after_stop = body.len - through_stop;
}

static void decide(struct response *response, const struct dialect *dialect, yyjson_val *body)
{
    struct slice messages = response->messages;
    uint64_t binding = dialect->check(body, parse(messages));
    bool refuses = strikes(FAULT_MODEL_REFUSES);
    if (refuses && !one_in(3)) {
        bool is_fatal = one_in(3);
        refuse(response, is_fatal ? 429 : 400, is_fatal ? "insufficient_quota" : "bad_request", 0);
    } else if (plan_has(WITH_HABITS) && json_get(body, "include") != NULL) {
        refuse(response, 400, "'include'", 0);
    } else if (plan_has(WITH_HABITS) && json_get(body, "stream_options") != NULL) {
        refuse(response, 400, "stream_options", 0);
    } else if (plan_has(WITH_SMALL_WINDOW) && messages.len > WINDOW_BYTES) {
        refuse(response, 400, "context_length_exceeded", 0);
    } else if (strikes(FAULT_MODEL_ERROR)) {
        refuse(response, 529, "overloaded_error", 0);
    } else if (strikes(FAULT_MODEL_RATE)) {
        refuse(response, 429, "rate_limit_error",
               one_in(2)                        ? 1
               : plan.is_serving && !one_in(10) ? 2
                                                : 30);
    } else {
        const struct turn *turn = book_unfinished_turn(response->request->book);
        struct speech speech =
            model_speak(response->mark, messages, json_get(body, "tools") != NULL,
                        turn != NULL && json_get(turn->queued->notes, "output") != NULL);
        if (refuses) speech.ending = ENDS_REFUSED;
        speak(response, dialect, &speech, binding);
    }
}

static void send_frame(struct response *response)
{
    struct stream *stream = &response->stream;
    if (response->next_event == stream->stop) {
        response->mark->is_delivered = true;
        response->socket->response_id = response->mark->label;
        response->socket->items = TEXT(json_inside(response->messages), stream->items);
    }
    request_feed(response->request, stream->events[response->next_event++], true);
}

static void send_chunk(struct response *response)
{
    struct slice chunk = response->unsent;
    size_t size = (size_t)between(1, response->stream.chatters ? 100 : chunk.len / 2 + 500);
    chunk.len = MIN_OF(chunk.len, size);
    response->unsent = slice_from(response->unsent, chunk.len);
    response->mark->is_delivered = response->unsent.len <= response->after_stop;
    request_feed(response->request, chunk, true);
}

static void transmit(void *subject)
{
    struct response *response = subject;
    struct request *request = response->request;
    struct socket *socket = response->socket;
    if (request->aborted || (socket != NULL && socket->is_closed)) return;
    bool is_over =
        socket != NULL ? response->next_event == response->stream.count : response->unsent.len == 0;

    if (strikes(FAULT_MODEL_CUT)) {
        if (socket != NULL) socket->is_closed = true;
        bool breaks = response->head.len > 0 || one_in(2);
        request_answer(request, breaks ? ERROR_ANSWER("connection reset") : OK_NULL, false);
        return;
    }
    if (is_over && socket == NULL) request_answer(request, OK_NULL, false);
    if (is_over) return;

    if (response->head.len > 0) {
        request_feed(request, response->head, false);
        response->head = NO_SLICE;
    } else if (socket != NULL) {
        for (uint64_t frames = between(1, 4); frames > 0; frames--) {
            if (response->next_event < response->stream.count) send_frame(response);
        }
    } else {
        send_chunk(response);
    }
    later(strikes(FAULT_MODEL_STALL) ? 2 * PATIENCE_MS : roll(15), request->node, transmit,
          response);
}

static const struct dialect *dialect_at(struct slice endpoint)
{
    if (slice_contains(endpoint, claude_dialect.path)) return &claude_dialect;
    return slice_contains(endpoint, chat_dialect.path) ? &chat_dialect : &codex_dialect;
}

static void respond(struct request *request, struct socket *socket, struct slice text)
{
    const struct dialect *dialect = dialect_at(json_get_string(request->json, "endpoint"));
    /* Unlike the core's reader, this one repairs nothing. */
    yyjson_doc *strict = yyjson_read(text.ptr, text.len, YYJSON_READ_NUMBER_AS_RAW);
    REQUIRE(strict != NULL, "history: a request is not valid JSON: ", text);
    yyjson_val *body = yyjson_doc_get_root(strict);

    struct response *response = NEW(struct response);
    response->request = request;
    response->socket = socket;
    response->mark = mark_new();
    response->messages = TEXT(json_get(body, dialect->messages));
    struct slice previous = json_get_string(body, "previous_response_id");
    if (previous.len > 0) {
        REQUIRE(socket != NULL && slice_equals(previous, socket->response_id),
                "history: previous_response_id is not the socket's last");
        response->messages = TEXT("[", socket->items, ",", slice_from(response->messages, 1));
    }
    response->mark->history = marks_digest(response->messages);
    response->mark->is_spare =
        slice_contains(json_get_string(request->json, "endpoint"), SPARE_MODEL);
    REQUIRE(response->mark->is_spare == json_get_is(body, "model", SPARE_MODEL) &&
                response->mark->is_spare == (json_get(request->json, "fallback") != NULL),
            "fallback: a request has one model's name or key, and another's address");
    response->mark->asked_at = EPOCH_MS + world.now;
    TRACE(request->node, "ASKS the model, with ", response->messages.len,
          " bytes of messages: ", response->mark->label);
    decide(response, dialect, body);
    yyjson_doc_free(strict);
    later(roll(10), request->node, transmit, response);
}

static void upgrade(void *subject)
{
    struct request *request = subject;
    if (strikes(FAULT_MODEL_CUT)) {
        request_answer(request, ERROR_ANSWER("connection refused"), false);
    } else {
        request_feed(request, slice_of("{\"ok\":{\"status\":101,\"headers\":[]}}"), false);
    }
}

void provider_serve(struct request *request)
{
    request->node->books[request->book->number].asked_at = world.now;
    if (!json_get_is(request->json, "op", "socket_send") && node_is_short(request->node)) {
        request_answer_later(request, roll(2), SHORTAGE_ANSWER);
    } else if (json_get_is(request->json, "op", "http_start")) {
        scheduling_check_start(request);
        respond(request, NULL, request->body);
    } else if (json_get_is(request->json, "op", "socket_open")) {
        request->state = NEW(struct socket);
        later(roll(5), request->node, upgrade, request);
    } else {
        REQUIRE(json_get_is(request->json, "op", "socket_send"), "unknown: ", request->json);
        struct request *opening =
            node_find_request(request->node, json_get_number(request->json, "socket"));
        request_answer_later(request, 0, OK_NULL);
        respond(opening, opening->state, request->body);
    }
}
