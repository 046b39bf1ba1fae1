#include "hand.h"

#include <stdlib.h>

enum {
    MAX_OPEN_CALLS = 1024,
    MAX_KEPT_BYTES = 256 * 1024 * 1024,
    /* These catch a `call` that an old link delivers after a newer one has finished with it. */
    MAX_RELEASED_CALLS = 256,
    /* The core's clock may be behind this one. */
    DEADLINE_GRACE_MS = 10 * 60 * 1000,
};

enum call_state { RUNNING, FINISHED, RELEASED };

struct call {
    struct call *next;
    char id[FRAME_MAX_ID_BYTES + 1];
    enum call_state state;
    uint32_t ticket;
    uint32_t link;
    size_t frame_limit;
    double expires_ms;
    bool failed;
    DynBuf value;
};

static struct call *calls; /* Newest first. */
static uint32_t last_ticket;

void hand_greet(uint32_t link)
{
    struct span members = mailbox_received();
    DynBuf *out = mailbox_begin(HAND_SEND, link);
    dbuf_putstr(out, "{\"type\":\"catalog\",\"version\":1,");
    put_span(out, (struct span){members.ptr + 1, members.len - 1});
    mailbox_end(SIZE_MAX);
}

static bool send_result(const struct call *call, const char *outcome, struct span value)
{
    DynBuf *out = mailbox_begin(HAND_SEND, call->link);
    put_quoted(out, "{\"type\":\"result\",\"call_id\":", span_of(call->id));
    put_quoted(out, ",\"outcome\":", span_of(outcome));
    dbuf_putstr(out, ",\"value\":");
    put_span(out, value);
    dbuf_putc(out, '}');
    return mailbox_end(call->frame_limit);
}

static void report(const struct call *call)
{
    if (call->state == RUNNING) return;
    if (call->state == RELEASED || dbuf_error((DynBuf *)&call->value)) {
        send_result(call, "unknown", span_of("\"the hand no longer has the result\""));
    } else if (!send_result(call, call->failed ? "failed" : "completed", span_in(&call->value))) {
        send_result(call, "failed",
                    span_of("\"the tool ran, but its result is larger than max_frame_bytes\""));
    }
}

static void release(struct call *call)
{
    if (call->state == RUNNING) mailbox_post(HAND_STOP, call->ticket, span_of(""));
    call->state = RELEASED;
    dbuf_free(&call->value);
}

/* Forgets what H2 allows, and says whether there is room for another call. */
static bool sweep(double now_ms)
{
    size_t open = 0;
    size_t released = 0;
    size_t bytes = 0;
    for (struct call **link = &calls; *link != NULL;) {
        struct call *call = *link;
        if (call->expires_ms < now_ms) release(call);
        if (call->state == RELEASED && ++released > MAX_RELEASED_CALLS) {
            *link = call->next;
            free(call);
            continue;
        }
        open += call->state != RELEASED;
        bytes += call->value.size;
        link = &call->next;
    }
    return open < MAX_OPEN_CALLS && bytes < MAX_KEPT_BYTES;
}

static void start(const struct call *wanted, double now_ms)
{
    struct call *call = sweep(now_ms) ? malloc(sizeof *call) : NULL;
    if (call == NULL) {
        send_result(wanted, "refused", span_of("\"the hand has too many open calls\""));
        return;
    }
    *call = *wanted;
    call->next = calls;
    call->ticket = ++last_ticket;
    dbuf_init(&call->value);
    calls = call;
    mailbox_post(HAND_RUN, call->ticket, mailbox_received());
}

void hand_receive(uint32_t link, double now_ms)
{
    struct frame frame;
    struct call wanted = {.link = link};
    if (!frame_read(&frame, mailbox_received()) || !frame_id(&frame, "call_id", wanted.id)) {
        mailbox_reject(link, "a frame is malformed");
        return;
    }
    uint64_t limit = frame_number(&frame, "max_frame_bytes");
    wanted.frame_limit = limit < SIZE_MAX ? (size_t)limit : SIZE_MAX;
    wanted.expires_ms = now_ms + (double)frame_number(&frame, "timeout_ms") + DEADLINE_GRACE_MS;

    struct call *call = calls;
    while (call != NULL && strcmp(call->id, wanted.id) != 0) call = call->next;

    bool asks = frame_is(&frame, "type", "ask");
    if (frame_is(&frame, "type", "release")) {
        if (call != NULL) release(call);
    } else if (!asks && !frame_is(&frame, "type", "call")) {
        mailbox_reject(link, "a frame has an unknown type");
    } else if (call != NULL) { /* H1 */
        call->link = link;
        call->frame_limit = wanted.frame_limit;
        report(call);
    } else if (asks) {
        send_result(&wanted, "missing", span_of("null"));
    } else {
        start(&wanted, now_ms);
    }
}

void hand_finish(uint32_t ticket, bool failed)
{
    struct call *call = calls;
    while (call != NULL && call->ticket != ticket) call = call->next;
    if (call == NULL || call->state != RUNNING) return;
    call->state = FINISHED;
    call->failed = failed;
    put_span(&call->value, mailbox_received());
    report(call);
}
