/* The rules for a call that waits for an answer from outside, and for its progress until then. */
#include "sim/checks/coverage.h"
#include "sim/checks/rules.h"
#include "sim/outside/tools.h"

static uint64_t deadline_of(const struct call *call)
{
    return call->suspended != NULL ? json_get_number(call->suspended->fields, "deadline") : 0;
}

static void apply_progress(struct call *call, const struct entry *entry)
{
    REQUIRE(call->started != NULL && call->suspended == NULL &&
                (call->progress == NULL ||
                 !slice_equals(call->progress->record.payload, entry->record.payload)),
            "progress: of ", call->id, ", which does not run or has said so before");
    call->progress = entry;
}

static void apply_suspended(struct call *call, const struct entry *entry)
{
    const struct tool *tool = tools_find(json_get_string(call->made->fields, "tool"));
    REQUIRE(call->started != NULL && call->suspended == NULL && (tool->suspends || tool->is_unrun),
            call->id, " is suspended, and its tool did not say so");
    call->suspended = entry;
    REQUIRE(!tool->is_unrun || entry->author == NULL ||
                deadline_of(call) ==
                    (tool->timeout_ms != 0 ? entry->record.time + tool->timeout_ms : 0),
            "deadline: ", call->id, " has another than its tool's");
    if (call->answered != NULL) COVER(EARLY_ANSWER);
}

static void apply_answered(struct call *call, const struct entry *entry)
{
    REQUIRE(call->answered == NULL, "answer: ", call->id, " has two");
    REQUIRE(!call_is_asking(call), "answer: ", call->id, " has one before its approval");
    REQUIRE(deadline_of(call) == 0 || entry->record.time < deadline_of(call), "answer: ", call->id,
            " has one after its deadline");
    call->answered = entry;
    call->turn->root->is_woken = true;
}

static void check_result(const struct call *call, const struct entry *entry)
{
    const struct mark *mark = mark_in(entry->record.payload);
    struct slice status = json_get_string(entry->fields, "status");
    bool is_answer = mark != NULL && mark->is_answer;
    if (is_answer || (call->suspended != NULL && call->answered != NULL)) {
        REQUIRE(call->answered != NULL && mark == mark_in(call->answered->record.payload) &&
                    slice_is(status, json_get_true(call->answered->notes, "failed") ? "failed"
                                                                                    : "completed"),
                "answer: the result of ", call->id, " is not the one that was acknowledged");
        REQUIRE(call->started != NULL, "answer: ", call->id,
                " has it for a result, and never started");
        COVER(ANSWER);
        if (call->suspended == NULL) COVER(SAVING_ANSWER);
        if (call->turn->agent.len > 0 || json_get(call->made->fields, "parent") != NULL)
            COVER(NESTED_ANSWER);
    } else if (call->suspended != NULL && !slice_is(status, "cancelled")) {
        REQUIRE(slice_is(status, "failed") && deadline_of(call) != 0 &&
                    entry->record.time + world.set_back >= deadline_of(call),
                "deadline: ", call->id, " ends early, with no answer");
        COVER(DEADLINE);
    }
}

void rules_apply_to_waiting_call(struct call *call, const struct entry *entry)
{
    enum record_kind kind = entry->record.kind;
    if (kind == RECORD_CALL_PROGRESS) apply_progress(call, entry);
    if (kind == RECORD_CALL_SUSPENDED) apply_suspended(call, entry);
    if (kind == RECORD_CALL_ANSWERED) apply_answered(call, entry);
    if (kind == RECORD_CALL_RESULT) check_result(call, entry);
}
