#include "hand.h"

#include <stdlib.h>

#include "../cell/cell.h"

enum {
    MAX_OPEN_CALLS = 1024,
    MAX_KEPT_BYTES = 256 * 1024 * 1024,
    /* These catch a `call` that an old link delivers after a newer one has finished with it. */
    MAX_RELEASED_CALLS = 256,
    /* Counted apart, so that ordinary calls do not push them out while their sender sleeps. */
    MAX_VOIDED_CALLS = 1024,
    /* The core's clock may be behind this one. */
    DEADLINE_GRACE_MS = 10 * 60 * 1000,
};

enum call_state { MISSING, RUNNING, FINISHED, RELEASED };

struct call {
    struct call *next;
    char id[FRAME_MAX_ID_BYTES + 1];
    enum call_state state;
    uint64_t void_through; /* The latest start that was answered `missing`, or 0. */
    uint32_t ticket;
    uint32_t link;
    size_t frame_limit;
    double expires_ms;
    enum hand_outcome outcome;
    DynBuf value;
};

static struct call *calls; /* Newest first. */
static uint32_t last_ticket;

void hand_greet(uint32_t link)
{
    struct span members = mailbox_received();
    DynBuf *out = mailbox_begin(HAND_SEND, link);
    put_number(out, "{\"type\":\"catalog\",\"version\":1,\"language\":", CELL_LANGUAGE_LATEST);
    dbuf_putc(out, ',');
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
    static const char *const outcomes[] = {"completed", "failed", "unknown"};
    if (call->state == RUNNING) return;
    if (call->state == RELEASED || dbuf_error((DynBuf *)&call->value)) {
        send_result(call, "unknown", span_of("\"the hand no longer has the result\""));
    } else if (!send_result(call, outcomes[call->outcome], span_in(&call->value))) {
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

static bool is_open(const struct call *call)
{
    return call->state == RUNNING || call->state == FINISHED;
}

/* Forgets what H2 and H4 allow, and says whether there is room to run another call. */
static bool sweep(double now_ms)
{
    size_t open = 0;
    size_t released = 0;
    size_t voided = 0;
    size_t bytes = 0;
    for (struct call **link = &calls; *link != NULL;) {
        struct call *call = *link;
        if (is_open(call) && call->expires_ms < now_ms) release(call);
        if (!is_open(call) && (call->void_through > 0 ? ++voided > MAX_VOIDED_CALLS
                                                      : ++released > MAX_RELEASED_CALLS)) {
            *link = call->next;
            free(call);
            continue;
        }
        open += is_open(call);
        bytes += call->value.size;
        link = &call->next;
    }
    return open < MAX_OPEN_CALLS && bytes < MAX_KEPT_BYTES;
}

/* The call of that id, which is MISSING if it is new. NULL if memory ran out. */
static struct call *find_or_add(const char id[FRAME_MAX_ID_BYTES + 1])
{
    struct call *call = calls;
    while (call != NULL && strcmp(call->id, id) != 0) call = call->next;
    if (call != NULL) return call;

    call = malloc(sizeof *call);
    if (call == NULL) return NULL;
    *call = (struct call){.next = calls, .state = MISSING};
    memcpy(call->id, id, strlen(id) + 1);
    dbuf_init(&call->value);
    calls = call;
    return call;
}

/* H2 */
static void answer_to(struct call *call, uint32_t link, const struct frame *frame)
{
    uint64_t limit = frame_number(frame, "max_frame_bytes");
    call->link = link;
    call->frame_limit = limit < SIZE_MAX ? (size_t)limit : SIZE_MAX;
}

static void run(struct call *call, double deadline_ms)
{
    call->state = RUNNING;
    call->ticket = ++last_ticket;
    call->expires_ms = deadline_ms + DEADLINE_GRACE_MS;
    mailbox_post(HAND_RUN, call->ticket, mailbox_received());
}

void hand_receive(uint32_t link, double now_ms)
{
    struct frame frame;
    char id[FRAME_MAX_ID_BYTES + 1];
    if (!frame_read(&frame, mailbox_received()) || !frame_id(&frame, "call_id", id)) {
        mailbox_reject(link, "a frame is malformed");
        return;
    }
    bool asks = frame_is(&frame, "type", "ask");
    bool releases = frame_is(&frame, "type", "release");
    if (!asks && !releases && !frame_is(&frame, "type", "call")) {
        mailbox_reject(link, "a frame has an unknown type");
        return;
    }
    bool has_room = sweep(now_ms);
    struct call *call = find_or_add(id);
    if (call == NULL) {
        mailbox_reject(link, "the hand is out of memory");
        return;
    }
    if (releases) {
        release(call);
        return;
    }
    /* H4. It gets no answer, which the core could take for that of a later start. */
    uint64_t start = frame_number(&frame, "start");
    if (!asks && call->void_through > 0 && start <= call->void_through) return;

    answer_to(call, link, &frame);
    if (call->state != MISSING) { /* H1 */
        report(call);
    } else if (asks) {
        if (start > call->void_through) call->void_through = start;
        send_result(call, "missing", span_of("null"));
    } else if (has_room) {
        run(call, now_ms + (double)frame_number(&frame, "timeout_ms"));
    } else {
        send_result(call, "refused", span_of("\"the hand has too many open calls\""));
    }
}

void hand_finish(uint32_t ticket, enum hand_outcome outcome)
{
    struct call *call = calls;
    while (call != NULL && call->ticket != ticket) call = call->next;
    if (call == NULL || call->state != RUNNING) return;
    call->state = FINISHED;
    call->outcome = outcome;
    put_span(&call->value, mailbox_received());
    report(call);
}
