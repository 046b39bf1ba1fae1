/* The rules for a tool call's records. witness.c holds them against what the tools really did. */
#include "sim/checks/coverage.h"
#include "sim/checks/rules.h"
#include "sim/outside/tools.h"
#include "sim/plan.h"

static const struct tool *tool_of(const struct call *call)
{
    return tools_find(json_get_string(call->made->fields, "tool"));
}

static void add_call(struct book *book, struct turn *turn, const struct entry *entry,
                     struct slice id)
{
    struct slice input = entry->record.payload;
    const struct mark *reply = mark_in(input);
    REQUIRE(book_call(book, id) == NULL, "two calls are named ", id);
    REQUIRE(!turn_is_cancelled(turn), "a cancelled turn made a call");
    REQUIRE(reply == NULL || reply->is_delivered, "a call was taken from a reply that was cut");
    for (const struct call *call = book->fold.calls; call != NULL; call = call->next) {
        REQUIRE(reply == NULL || !slice_equals(call->made->record.payload, input),
                "one call was made twice: ", input);
    }
    struct call *call = NEW(struct call);
    *call = (struct call){book->fold.calls, turn, id, entry};
    book->fold.calls = call;
}

static bool is_serial(const struct call *call)
{
    return plan_has(WITH_ORDER) && tool_of(call) != NULL && tool_of(call)->is_serial;
}

static void check_order(const struct call *call)
{
    struct slice parent = json_get_string(call->made->fields, "parent");
    for (const struct call *earlier = call->next; earlier != NULL; earlier = earlier->next) {
        REQUIRE(earlier->turn != call->turn || earlier->result != NULL ||
                    !slice_equals(json_get_string(earlier->made->fields, "parent"), parent) ||
                    !(is_serial(call) || is_serial(earlier)),
                "order: ", call->id, " started before ", earlier->id, " had its result");
    }
}

static void apply_start(const struct book *book, struct call *call, const struct entry *entry)
{
    const struct tool *tool = tool_of(call);
    REQUIRE(tool != NULL && call->started == NULL, call->id, " was started twice");
    REQUIRE(!turn_is_cancelled(call->turn), "a cancelled turn started ", call->id);
    check_order(call);
    REQUIRE((!tool->needs_approval && (call->asked == NULL || call->asked->author == NULL)) ||
                (call->answer != NULL && json_get_true(call->answer->fields, "approved") &&
                 (call->answer->author != NULL || entry->author == NULL)),
            call->id, " started without approval");
    REQUIRE(call->asked == NULL || call->asked->author == NULL || entry->record.payload.len == 0,
            call->id, " starts with another input than was approved");
    REQUIRE(turn_may_use(call->turn, slice_of(tool->name)), "tools: ", call->turn->id, " starts ",
            tool->name, ", which is not among its own");
    if (call->edit != NULL) COVER(EDIT);
    call->started = entry;
    call->has_started = true;

    uint64_t running = 0;
    for (const struct call *other = book->fold.calls; other != NULL; other = other->next) {
        running += other->turn == call->turn && other->started != NULL &&
                   other->suspended == NULL && other->result == NULL;
    }
    REQUIRE(!plan_has(WITH_TIGHT_LIMITS) || running <= TIGHT_PARALLEL_CALLS,
            "more calls run than limits.parallel_calls");
}

/* A process that was given the outcome, or that still has the call, must not lose it. */
static void check_kept(const struct book *book, const struct call *call, const struct entry *entry)
{
    const struct effect *effect = book->effects;
    while (effect != NULL && !slice_equals(effect->call_id, call->id)) effect = effect->next;
    if (effect == NULL || effect->request == NULL || effect->request->is_cancelled ||
        effect->node->process != entry->author->process ||
        has_rival_since(effect->after, effect->node)) {
        return;
    }
    bool is_recalled = effect->node != entry->author;
    bool is_kept = mark_in(entry->record.payload) == effect->mark;
    /* Nothing waits for a recall in order to stop, and a safe call waits for its cell to replay. */
    bool waits_for_cell = tool_of(call)->is_safe && json_get(call->made->fields, "parent") != NULL;
    bool is_stopped_unasked =
        effect->request->node != entry->author && (call->turn->root->has_stop || waits_for_cell);
    if (is_recalled && is_kept) COVER(RECALL);
    REQUIRE(!is_kept || is_recalled || effect->progress == 0 ||
                (call->progress != NULL &&
                 slice_equals(call->progress->record.payload, TEXT(effect->progress))),
            "progress: the last of ", call->id, " is not before its result");
    is_kept |= call->suspended != NULL ||
               slice_contains(entry->record.payload, "waited for its answer") ||
               (effect->mark->suspends && call->answered != NULL);
    REQUIRE(is_kept || slice_contains(entry->record.payload, "the tool ran") || is_stopped_unasked,
            "lost result: ", entry->author->name, " has the outcome of ", call->id,
            ", and commits ", entry->record.payload);
}

static void apply_result(const struct book *book, struct call *call, const struct entry *entry)
{
    const struct tool *tool = tool_of(call);
    struct slice output = entry->record.payload;
    struct slice status = json_get_string(entry->fields, "status");
    call->result = entry;
    REQUIRE(!slice_contains(output, "did not repeat"), "a cell's replay diverged");
    if (tool == NULL || entry->author == NULL) return;

    const struct mark *run = mark_in(output);
    bool denied = call->answer != NULL && !json_get_true(call->answer->fields, "approved");
    REQUIRE(run != NULL ? run->is_delivered && slice_equals(run->call_id, call->id)
                        : !slice_is(status, "completed"),
            call->id, " has a result that its tool never gave");
    rules_apply_to_waiting_call(call, entry);
    REQUIRE(denied || !slice_is(status, "denied"), "nobody denied ", call->id);
    if (entry == book->last && entry->landed_at == world.now) check_kept(book, call, entry);
    REQUIRE(!slice_is(status, "unknown") || tool->is_remote ||
                (call->started != NULL && (call->started->author != entry->author ||
                                           has_rival_since(call->started, entry->author))),
            call->id, " is unknown, though no process was lost while it ran");
    REQUIRE(tool->is_safe || !call_denies_running(call) || book_effects(book, call->id) == 0,
            call->id, " ran, and the model is told ", output);
}

void rules_apply_to_call(struct book *book, struct turn *turn, const struct entry *entry)
{
    enum record_kind kind = entry->record.kind;
    struct slice id = json_get_string(entry->fields, "call_id");
    struct call *call = book_call(book, id);
    if (kind == RECORD_CALL) {
        add_call(book, turn, entry, id);
        return;
    }
    REQUIRE(call != NULL && call->turn == turn && call->result == NULL,
            "pairing: ", record_name(kind), " of ", id, " has no open call");

    if (kind == RECORD_APPROVAL_REQUESTED) {
        /* An approval that came with an import does not count, and a check may change an edit. */
        REQUIRE(call->asked == NULL || (call->answer != NULL && (call->answer->author == NULL ||
                                                                 call->answer == call->edit)),
                "approval of ", id, " was asked for twice");
        call->asked = entry;
        call->answer = NULL;
        call->has_approver = false;
    } else if (kind == RECORD_APPROVAL_RESOLVED) {
        REQUIRE(call_is_asking(call), id, " was answered twice, or unasked");
        call->answer = entry;
        if (entry->record.payload.len > 0) call->edit = entry;
        turn->root->is_woken = true;
    } else if (kind == RECORD_CALL_STARTED) {
        apply_start(book, call, entry);
    } else if (kind == RECORD_CALL_HELD) {
        REQUIRE(call->suspended == NULL, id, " is held, though it is suspended");
        call->started = NULL;
    } else if (kind == RECORD_CALL_RESULT) {
        apply_result(book, call, entry);
    } else {
        rules_apply_to_waiting_call(call, entry);
    }
}
