#include "model/provider/exchange.h"

#include "model/provider/failure.h"
#include "model/provider/http.h"
#include "model/provider/responses_socket.h"
#include "model/provider/stream/decoder.h"
#include "model/provider/stream/sse.h"

enum {
    /* A host that is fed without a pause runs no timer, so the clock is still read now and then. */
    MOST_MUTED_CHUNKS = 256,
    STALL_CHECKS = 8,
    /* Without `stall_ms`. A server that still sends pings may be thinking. */
    SILENCE_MS = 600000,
    PINGS_MS = 3600000,
    EVENT_SLACK_BYTES = 1 << 20, /* Some events repeat the instructions and the tools. */
};

/*   HEAD --200, 101--> STREAM --> DONE      A socket that is open starts in STREAM.
 *    `----otherwise--> ERROR_BODY --^       One that fails early goes back to HEAD. */
enum stage { STAGE_HEAD, STAGE_STREAM, STAGE_ERROR_BODY, STAGE_DONE };

struct exchange {
    struct responses_socket *socket;
    struct host_wait wait; /* The HTTP request, or the socket's listener. */
    enum stage stage;
    bool on_socket;
    bool may_reconnect; /* The socket was open already, and may have died unnoticed. */

    /* For when the response turns out not to be a stream. */
    uint64_t status;
    struct buffer body;

    uint64_t sent_at;
    uint64_t progress_at; /* 0 until the head comes. */
    uint64_t progress;    /* What the decoder had kept by then. */
    uint64_t heard_at;    /* The same for any bytes. */
    bool has_news;
    bool has_bytes;
    unsigned muted_chunks; /* How many more may come without a poll. */

    struct sse sse;
    struct decoder decoder;
};

static void send_request(struct exchange *exchange, bool on_socket)
{
    struct responses_socket *socket = exchange->socket;
    exchange->on_socket = on_socket;
    exchange->may_reconnect = on_socket && responses_socket_is_open(socket);
    exchange->stage = exchange->may_reconnect ? STAGE_STREAM : STAGE_HEAD;
    socket->listener = on_socket ? &exchange->wait : NULL;
    if (exchange->may_reconnect) {
        responses_socket_send(socket, exchange->decoder.request);
    } else if (on_socket) {
        responses_socket_open(socket, exchange->decoder.request);
    } else {
        responses_socket_close(socket);
        http_post(socket->bridge, &exchange->wait, exchange->decoder.request);
    }
}

/* Nothing has been shown yet, so this costs no attempt. */
static void reconnect(struct exchange *exchange)
{
    const struct request *request = exchange->decoder.request;
    decoder_free(&exchange->decoder);
    decoder_init(&exchange->decoder, exchange->socket->bridge, request, &exchange->socket->head);
    responses_socket_close(exchange->socket);
    send_request(exchange, true);
}

/* Lets go of the transport. A socket stays open only if its response ended in good order. */
static void conclude(struct exchange *exchange)
{
    struct responses_socket *socket = exchange->socket;
    const struct decoder *decoder = &exchange->decoder;
    if (exchange->stage == STAGE_DONE) return;
    exchange->stage = STAGE_DONE;
    bridge_cancel(socket->bridge, &exchange->wait);
    if (!exchange->on_socket) return;

    socket->listener = NULL;
    enum failure_kind kind = decoder->reply.failure.kind;
    if (!decoder->ended || decoder->aborted) {
        responses_socket_close(socket);
    } else if (decoder->reply.outcome == OUTCOME_FAILURE) {
        socket->failures += kind == FAILURE_TRANSIENT || kind == FAILURE_TIMEOUT;
        responses_socket_close(socket);
    } else {
        socket->failures = 0;
        if (decoder->altered) return;
        responses_socket_remember(socket, decoder->request, decoder->response_id,
                                  decoder->reply.stored);
    }
}

static void read_head(struct exchange *exchange, yyjson_val *head)
{
    uint64_t status = json_get_number(head, "status");
    exchange->socket->head.len = 0;
    PUT(&exchange->socket->head, head);
    if (exchange->on_socket && status == 101) {
        exchange->stage = STAGE_STREAM;
        responses_socket_send(exchange->socket, exchange->decoder.request);
        return;
    }
    bool http_would_fail = status == 401 || status == 402 || status == 429;
    if (exchange->on_socket && !http_would_fail) {
        exchange->socket->failures++;
        exchange->socket->refused = status < 500;
        send_request(exchange, false);
        return;
    }
    bool streams = status >= 200 && status < 300;
    exchange->stage = streams ? STAGE_STREAM : STAGE_ERROR_BODY;
    exchange->status = status;
}

static void fail_with_body(struct exchange *exchange, bool is_cut)
{
    struct decoder *decoder = &exchange->decoder;
    struct complaint complaint = {
        .status = exchange->stage == STAGE_ERROR_BODY ? exchange->status : 0,
        .head = json_parse(&decoder->scratch, buffer_slice(decoder->head)),
        .body = json_parse(&decoder->scratch, buffer_slice(&exchange->body)),
        .text = buffer_slice(&exchange->body),
        .is_cut = is_cut,
        .wall_clock = bridge_wall_clock(decoder->bridge),
    };
    yyjson_val *details = failure_details(complaint.body);
    bool is_error = details != complaint.body || json_present(json_get(details, "error")) ||
                    yyjson_is_str(json_get(details, "message"));
    if (exchange->stage == STAGE_ERROR_BODY || is_error) {
        decoder_fail(decoder, failure_read(&decoder->arena, complaint));
    } else if (complaint.body != NULL || slice_contains(complaint.text, "<html")) {
        struct slice message = slice_of("the endpoint did not answer with an event stream");
        decoder_fail(decoder, (struct failure){FAILURE_CONFIGURATION, message});
    }
}

static bool event_fits(struct decoder *decoder, size_t size)
{
    uint64_t limit = decoder->request->config->limits.reply_bytes;
    if (size <= limit + EVENT_SLACK_BYTES) return true;
    struct slice message =
        JOIN(&decoder->arena, "an event is larger than limits.reply_bytes (", limit, ")");
    decoder_fail(decoder, (struct failure){FAILURE_LIMIT, message});
    return false;
}

static void read_bytes(struct exchange *exchange, struct slice bytes)
{
    struct decoder *decoder = &exchange->decoder;
    exchange->has_bytes = exchange->has_news = true;
    struct slice rest = bytes;
    if (exchange->stage == STAGE_STREAM && exchange->on_socket) {
        if (event_fits(decoder, bytes.len)) decoder_read(decoder, bytes);
        return;
    }
    if (exchange->stage == STAGE_STREAM) {
        for (struct slice data; !decoder->ended && sse_next(&exchange->sse, &rest, &data);) {
            if (event_fits(decoder, data.len)) decoder_read(decoder, data);
        }
        event_fits(decoder, sse_held(&exchange->sse));
    }
    if (decoder->began) return;
    size_t room = COMPLAINT_BYTES - exchange->body.len;
    buffer_put_bytes(&exchange->body, bytes.ptr, MIN_OF(bytes.len, room));
    if (bytes.len >= room && exchange->stage == STAGE_ERROR_BODY) fail_with_body(exchange, true);
}

/* Some servers leave out the blank line after their last event. */
static void read_last_event(struct exchange *exchange)
{
    struct slice ending = slice_of("\n\n");
    struct slice data;
    struct decoder *decoder = &exchange->decoder;
    if (!sse_next(&exchange->sse, &ending, &data)) return;
    if (slice_is(data, "[DONE]") || json_parse(&decoder->scratch, data) != NULL) {
        decoder_read(decoder, data);
    }
}

static void read_end(struct exchange *exchange, const struct answer *answer)
{
    struct decoder *decoder = &exchange->decoder;
    struct failure broken = {0};
    if (answer->kind == ANSWER_ERROR) {
        enum failure_kind kind =
            exchange->stage == STAGE_HEAD ? FAILURE_UNREACHABLE : FAILURE_TRANSIENT;
        broken = failure_from_host(&decoder->arena, kind, answer->value, answer->bytes);
    }
    if (exchange->stage == STAGE_ERROR_BODY) {
        fail_with_body(exchange, answer->kind == ANSWER_ERROR);
    } else if (broken.kind == FAILURE_AUTH || broken.kind == FAILURE_CONFIGURATION) {
        decoder_fail(decoder, broken);
    } else if (exchange->on_socket && exchange->stage == STAGE_HEAD) {
        /* A browser cannot tell a refused upgrade from a server that is down. HTTP will. */
        exchange->socket->failures++;
        send_request(exchange, false);
    } else if (exchange->may_reconnect && !decoder->began) {
        reconnect(exchange);
    } else if (answer->kind == ANSWER_ERROR && !decoder->may_end) {
        decoder_fail(decoder, broken);
    } else {
        read_last_event(exchange);
        if (!decoder->began) fail_with_body(exchange, false);
        decoder_close(decoder);
    }
}

static size_t shown_bytes(const struct exchange *exchange)
{
    return exchange_text(exchange).len + exchange_reasoning(exchange).len;
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct exchange *exchange = CONTAINER_OF(wait, struct exchange, wait);
    struct decoder *decoder = &exchange->decoder;
    if (answer->kind == ANSWER_BYTES) {
        size_t shown = shown_bytes(exchange);
        read_bytes(exchange, answer->bytes);
        bool is_muted = exchange->muted_chunks > 0;
        exchange->muted_chunks -= is_muted;
        if (!decoder->ended && (is_muted || shown == shown_bytes(exchange))) {
            bridge_needs_no_poll(decoder->bridge);
        }
    } else if (answer->kind == ANSWER_VALUE && exchange->stage == STAGE_HEAD) {
        read_head(exchange, answer->value);
        if (!decoder->ended) bridge_needs_no_poll(decoder->bridge);
    } else {
        read_end(exchange, answer);
    }
    if (!decoder->ended) return;
    if (decoder->lost_thread && exchange->may_reconnect && decoder->kept == 0) {
        reconnect(exchange);
    } else {
        conclude(exchange);
    }
}

struct exchange *exchange_start(struct responses_socket *socket, const struct request *request)
{
    struct bridge *bridge = socket->bridge;
    struct exchange *exchange = HEAP_NEW(&bridge->heap, struct exchange);
    exchange->socket = socket;
    exchange->wait = (struct host_wait){.answered = answered, .stream = true};
    exchange->body = buffer_on_heap(&bridge->heap);
    exchange->sent_at = bridge->now;
    exchange->sse = sse_begin(&bridge->heap);
    decoder_init(&exchange->decoder, bridge, request, &socket->head);
    bool has_socket = request->config->subscription && !request->facts.of[NO_RESPONSES_API];
    send_request(exchange, has_socket && responses_socket_is_usable(socket));
    return exchange;
}

static void time_out(struct exchange *exchange, const char *what, uint64_t limit)
{
    struct decoder *decoder = &exchange->decoder;
    if (exchange->stage == STAGE_ERROR_BODY) fail_with_body(exchange, true);
    if (decoder->may_end) decoder_finish(decoder);
    decoder_fail(decoder,
                 (struct failure){FAILURE_TIMEOUT, JOIN(&decoder->arena, what, limit, ")"),
                                  .outage = decoder->kept > 0 ? OUTAGE_NONE : OUTAGE_DOWN});
    conclude(exchange);
}

static void check_deadlines(struct exchange *exchange)
{
    struct bridge *bridge = exchange->socket->bridge;
    const struct limits *limits = &exchange->decoder.request->config->limits;
    uint64_t silence_ms = limits->stall_ms > 0 ? limits->stall_ms : SILENCE_MS;
    uint64_t pings_ms = limits->stall_ms > 0 ? limits->stall_ms : PINGS_MS;
    /* Most of what arrives causes no poll, so progress is looked for at intervals. */
    bridge_due(bridge, bridge->now + silence_ms / STALL_CHECKS + 1);
    bool has_head = exchange->stage != STAGE_HEAD;
    if (has_head && (exchange->progress_at == 0 || exchange->progress != exchange->decoder.kept)) {
        exchange->progress_at = bridge->now;
        exchange->progress = exchange->decoder.kept;
    }
    if (exchange->has_news) exchange->heard_at = bridge->now;
    exchange->has_news = false;

    const char *stalled = "the reply stalled for longer than limits.stall_ms (";
    if (!exchange->has_bytes && bridge_due(bridge, exchange->sent_at + limits->first_byte_ms)) {
        time_out(exchange, "the provider sent nothing within limits.first_byte_ms (",
                 limits->first_byte_ms);
    } else if (has_head && bridge_due(bridge, exchange->progress_at + pings_ms)) {
        time_out(exchange, stalled, pings_ms);
    } else if (exchange->has_bytes && bridge_due(bridge, exchange->heard_at + silence_ms)) {
        time_out(exchange, stalled, silence_ms);
    }
}

void exchange_mute(struct exchange *exchange)
{
    exchange->muted_chunks = MOST_MUTED_CHUNKS;
}

const struct reply *exchange_poll(struct exchange *exchange)
{
    exchange->muted_chunks = 0;
    if (exchange->stage != STAGE_DONE) check_deadlines(exchange);
    return exchange->stage == STAGE_DONE ? &exchange->decoder.reply : NULL;
}

struct slice exchange_text(const struct exchange *exchange)
{
    return text_stream_text(&exchange->decoder.text);
}

struct slice exchange_reasoning(const struct exchange *exchange)
{
    return text_stream_text(&exchange->decoder.reasoning);
}

const struct reply *exchange_abort(struct exchange *exchange)
{
    decoder_abort(&exchange->decoder);
    conclude(exchange);
    return &exchange->decoder.reply;
}

void exchange_free(struct exchange *exchange)
{
    if (exchange == NULL) return;
    conclude(exchange);
    decoder_free(&exchange->decoder);
    sse_free(&exchange->sse);
    buffer_free(&exchange->body);
    heap_free(&exchange->socket->bridge->heap, exchange);
}
