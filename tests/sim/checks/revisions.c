/* The rules for a retry and a rewind. conversation.c holds each request against what they leave. */
#include "sim/checks/coverage.h"
#include "sim/checks/rules.h"

static bool is_placed(const struct turn *turn)
{
    return turn->place != 0 && turn->root == turn && !turn->is_rewound;
}

void rules_check_retry(const struct book *book, const struct turn *retry)
{
    struct slice id = json_get_string(retry->queued->fields, "retry_of");
    const struct turn *failed = book_turn(book, id, NO_SLICE);
    REQUIRE(failed != NULL && failed->result != NULL &&
                !json_get_is(failed->result->fields, "status", "completed") &&
                slice_equals(failed->queued->record.payload, retry->queued->record.payload),
            "retry: ", retry->id, " is not of a turn that failed");
    bool carries_on = json_get_true(retry->queued->notes, "carries_on");
    for (const struct turn *other = book->fold.turns; other != NULL; other = other->next) {
        REQUIRE(!slice_equals(json_get_string(other->queued->fields, "retry_of"), id),
                "retry: ", id, " has two");
        REQUIRE(!carries_on || (is_placed(failed) && failed->began != NULL &&
                                !(is_placed(other) && other->place > failed->place)),
                "retry: ", retry->id, " carries on, and the model cannot know with what");
    }
    if (carries_on) COVER(CARRY_ON);
}

void rules_apply_rewind(struct book *book, const struct entry *entry)
{
    const struct turn *first = book_turn(book, entry->record.request_id, NO_SLICE);
    REQUIRE(first != NULL && is_placed(first), "rewind: of a turn that is not in the conversation");
    REQUIRE(book->fold.head == NULL, "rewind: while ", book->fold.head->id, " is unfinished");
    book->fold.rewind = entry;
    book->fold.cut = NULL;
    for (struct turn *turn = book->fold.turns; turn != NULL; turn = turn->next) {
        if (!is_placed(turn) || turn->place < first->place) continue;
        turn->is_rewound = true;
        if (turn->began != NULL && (book->fold.cut == NULL || turn->place < book->fold.cut->place))
            book->fold.cut = turn;
    }
    book->fold.digest_before_rewind = conversation_digest(book, entry->record.session);
}

/* Returns whether any call has started since `cut`. */
static bool check_note(const struct book *book, const struct entry *cut, struct slice note)
{
    bool has_call = false;
    for (const struct call *call = book->fold.calls; call != NULL; call = call->next) {
        if (!call->has_started || call->made->record.position < cut->record.position) continue;
        const struct mark *run = mark_in(call->result->record.payload);
        REQUIRE(
            slice_contains(
                note, terminated(TEXT("- ", json_get_string(call->made->fields, "tool"), "("))) &&
                (run == NULL || call->result->record.pieces.len > 0 ||
                 slice_contains(note, terminated(run->label))),
            "rewind: the model is not told of ", call->id);
        COVER(REWOUND_CALL);
        has_call = true;
    }
    return has_call;
}

void rules_check_rewind(const struct book *book)
{
    const struct turn *cut = book->fold.cut;
    const struct entry *rewind = book->fold.rewind;
    uint64_t digest = conversation_digest(book, rewind->record.session);
    if (cut == NULL) {
        REQUIRE(digest == book->fold.digest_before_rewind,
                "rewind: of turns that never ran has changed the conversation");
        return;
    }
    struct slice note = book->last->record.payload;
    bool has_note = check_note(book, cut->began, note);
    for (const struct entry *entry = cut->began; entry != rewind; entry = entry->next) {
        has_note |= entry->record.kind == RECORD_PROVIDER_CALL;
        if (entry->record.kind == RECORD_REWRITTEN) COVER(REWOUND_SUMMARY);
    }
    REQUIRE(digest == cut->digest_before + (has_note ? marks_digest(note) : 0),
            "rewind: the conversation is not as it was before ", cut->id);
}
