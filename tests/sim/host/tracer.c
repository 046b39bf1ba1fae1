#include "sim/host/tracer.h"

/* A span that outlasts a process, as one process has started it. */
struct span {
    struct span *next;
    const struct node *node;
    const struct book *book;
    struct slice id;
    bool is_open;
    bool was_exported;
};

static struct span *spans;

void tracer_begin(void)
{
    spans = NULL;
}

static void start_turn(struct request *request)
{
    const uint64_t sixteen_digits = 1000000000000000;
    struct slice id = TEXT(sixteen_digits + world.steps);
    struct slice own = json_get_string(request->json, "resumes");
    if (own.len == 0) own = TEXT("00-", id, id, "-", id, "-01");
    request_answer_later(request, 0, TEXT("{\"ok\":\"", own, "\"}"));
}

static void export_span(struct span *span)
{
    for (const struct span *other = spans; other != NULL; other = other->next) {
        REQUIRE(!other->was_exported || other->book != span->book ||
                    !slice_equals(other->id, span->id),
                "the span ", span->id, " is exported twice");
    }
    span->was_exported = true;
}

void tracer_serve(struct request *request)
{
    struct slice op = json_get_string(request->json, "op");
    struct slice id = json_get_string(request->json, "span");
    if (slice_is(op, "trace_start")) start_turn(request);
    if (slice_is(op, "span_start") && json_get_true(request->json, "lasting")) {
        struct span *span = NEW(struct span);
        *span = (struct span){spans, request->node, request->book, id, true};
        spans = span;
    }
    for (struct span *span = spans; span != NULL; span = span->next) {
        if (!span->is_open || span->node != request->node || span->book != request->book) continue;
        bool ends = slice_is(op, "span_end") && slice_equals(span->id, id);
        if (ends) export_span(span);
        span->is_open = !ends && !slice_is(op, "trace_leave");
    }
}
