/* The rules for messages and deltas: a reply answers exactly what the log holds before it, and what
 * readers saw of it is what the provider sent. */
#include "sim/checks/coverage.h"
#include "sim/checks/rules.h"
#include "sim/plan.h"

struct message {
    struct message *previous;
    const struct entry *entry;
    uint64_t digest;
};

struct conversation {
    struct conversation *next;
    struct slice session;
    struct message *last;
    struct message *earlier; /* What was last before the latest rewrite. */
};

static struct conversation *conversation_of(struct book *book, struct slice session)
{
    struct conversation **link = &book->fold.conversations;
    while (*link != NULL && !slice_equals((*link)->session, session)) link = &(*link)->next;
    if (*link == NULL) *link = NEW(struct conversation);
    (*link)->session = session;
    return *link;
}

uint64_t conversation_digest(const struct book *book, struct slice session)
{
    const struct conversation *conversation = book->fold.conversations;
    while (conversation != NULL && !slice_equals(conversation->session, session))
        conversation = conversation->next;
    uint64_t digest = 0;
    for (const struct message *message = conversation != NULL ? conversation->last : NULL;
         message != NULL; message = message->previous) {
        digest += message->digest;
    }
    return digest;
}

static bool is_a(const struct message *message, enum record_kind kind)
{
    return message != NULL && message->entry->record.kind == kind;
}

static void withdraw(struct conversation *conversation, yyjson_val *notes)
{
    uint64_t inputs = json_get_number(notes, "inputs");
    for (; inputs > 0 && is_a(conversation->last, RECORD_USER_MESSAGE); inputs--) {
        conversation->last = conversation->last->previous;
    }
    if (!json_get_true(notes, "results")) return;
    for (struct message *message = conversation->last;
         message != NULL && !is_a(message, RECORD_REPLY_MESSAGE); message = message->previous) {
        if (is_a(message, RECORD_RESULT_MESSAGE)) message->digest = 0;
    }
}

/* Its index in a request, which has the results of a reply in the order of their calls. */
static size_t place_of(const struct message *last, const struct message *message)
{
    uint64_t call = json_get_number(message->entry->notes, "index");
    size_t place = 0;
    bool is_sibling = is_a(message, RECORD_RESULT_MESSAGE);
    for (const struct message *other = message->previous; other != NULL; other = other->previous) {
        is_sibling &= is_a(other, RECORD_RESULT_MESSAGE);
        place += !is_sibling || json_get_number(other->entry->notes, "index") <= call;
    }
    size_t overtaken = 0;
    for (; last != message; last = last->previous) {
        overtaken = !is_a(last, RECORD_RESULT_MESSAGE)
                        ? 0
                        : overtaken + (json_get_number(last->entry->notes, "index") < call);
    }
    return place + (is_a(message, RECORD_RESULT_MESSAGE) ? overtaken : 0);
}

/* Signed reasoning is an element of the reply's list in every dialect that has it. */
static uint64_t digest_without_reasoning(const struct entry *entry)
{
    yyjson_val *reply = parse(entry->record.payload);
    uint64_t digest = marks_digest(entry->record.payload);
    JSON_EACH (part, reply) {
        if (slice_is_among(json_get_string(part, "type"), "thinking reasoning"))
            digest -= marks_digest(TEXT(part));
    }
    return digest;
}

static void keep(struct conversation *conversation, yyjson_val *notes)
{
    for (uint64_t at = json_get_number(notes, "from"); at < json_get_number(notes, "until"); at++) {
        const struct message *kept = conversation->earlier;
        while (kept != NULL && place_of(conversation->earlier, kept) != at) kept = kept->previous;
        REQUIRE(kept != NULL, "a rewrite keeps a message that there was not");
        struct message *message = NEW(struct message);
        *message = (struct message){conversation->last, kept->entry, kept->digest};
        if (is_a(kept, RECORD_REPLY_MESSAGE) && json_get_true(notes, "unbind"))
            message->digest = digest_without_reasoning(kept->entry);
        conversation->last = message;
    }
}

static void end_step(struct turn *turn, const struct message *last, const struct entry *usage)
{
    uint64_t retry_at = turn->retry_at;
    turn->steps++;
    turn->streaming = turn->retries = turn->retry_at = turn->deltas.len = 0;
    if (!is_a(last, RECORD_REPLY_MESSAGE) || last->entry->record.position != usage->record.position)
        return;
    const struct mark *reply = mark_in(last->entry->record.payload);
    if (reply == NULL) return;

    REQUIRE(reply->is_spare == turn->is_on_spare &&
                reply->is_spare == json_get_is(usage->fields, "model", SPARE_MODEL),
            "fallback: ", reply->label, " is another model's than the log says");
    if (reply->is_spare) COVER(FALLBACK);
    uint64_t digest = 0;
    while ((last = last->previous) != NULL) {
        REQUIRE(!is_a(last, RECORD_REPLY_MESSAGE) || mark_in(last->entry->record.payload) != reply,
                "second effect: ", reply->label, " was journaled twice, with all of its calls");
        digest += last->digest;
    }
    REQUIRE(digest == reply->history, "the request for ", reply->label,
            " did not hold the messages of the log");
    REQUIRE(reply->asked_at >= retry_at, reply->label, " was asked for before the time to retry");
}

static void add_cost(struct turn *turn, const struct entry *entry)
{
    yyjson_val *usage = json_get(entry->fields, "usage");
    turn->cost += cost_of(usage);
    uint64_t tokens =
        json_get_number(usage, "input_tokens") + json_get_number(usage, "output_tokens");
    REQUIRE(!json_get_is(entry->fields, "model", SPARE_MODEL) ||
                cost_of(usage) == tokens * SPARE_PRICE * PER_MICRODOLLAR,
            "cost: a request is not priced as its model is: ", usage);
}

static void check_text(const struct turn *turn, struct slice escaped_text)
{
    REQUIRE(slice_equals(buffer_slice(&turn->deltas), escaped_text),
            "deltas do not add up to their message: ", escaped_text);
    struct slice text = json_string(parse(TEXT("\"", escaped_text, "\"")));
    const struct mark *reply = mark_in(text);
    if (reply == NULL) return;
    struct slice sent = reply->text;
    /* A subagent is also stopped by a cancel further up its tree. */
    if (turn_is_cancelled(turn) || turn->agent.len > 0) sent.len = MIN_OF(sent.len, text.len);
    REQUIRE(slice_equals(text, sent), "the provider did not say ", text);
}

void rules_apply_to_conversation(struct book *book, struct turn *turn, const struct entry *entry)
{
    const struct record *record = &entry->record;
    struct conversation *conversation = conversation_of(book, record->session);
    uint64_t attempt = json_get_number(entry->fields, "attempt");
    REQUIRE(attempt == 0 || turn->streaming == 0 || attempt == turn->streaming, "attempt ",
            turn->streaming, " was neither kept nor retracted");

    switch (record->kind) {
    case RECORD_TEXT_DELTA:
    case RECORD_REASONING_DELTA:
        turn->streaming = attempt;
        if (record->kind == RECORD_TEXT_DELTA) PUT(&turn->deltas, record->payload);
        break;
    case RECORD_RETRACTED:
        turn->streaming = turn->deltas.len = 0;
        break;
    case RECORD_TEXT:
        check_text(turn, record->payload);
        turn->text = entry;
        break;
    case RECORD_SWITCHED:
        turn->is_on_spare = json_get_is(entry->fields, "model", SPARE_MODEL);
        break;
    case RECORD_USAGE:
        add_cost(turn, entry);
        if (json_get(entry->notes, "ending") != NULL) end_step(turn, conversation->last, entry);
        break;
    case RECORD_USER_MESSAGE:
    case RECORD_REPLY_MESSAGE:
    case RECORD_RESULT_MESSAGE: {
        struct message *message = NEW(struct message);
        *message = (struct message){conversation->last, entry, marks_digest(record->payload)};
        conversation->last = message;
        break;
    }
    case RECORD_REWRITTEN:
        conversation->earlier = conversation->last;
        conversation->last = NULL;
        break;
    case RECORD_KEPT_MESSAGES:
        keep(conversation, entry->notes);
        break;
    case RECORD_WITHDRAWN:
        withdraw(conversation, entry->notes);
        break;
    default:
        break;
    }
}
