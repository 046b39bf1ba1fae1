#include "sim/checks/rules.h"

#include "sim/checks/coverage.h"
#include "sim/faults.h"
#include "sim/host/node.h"
#include "sim/plan.h"

bool rules_is_input(const struct turn *turn, const struct record *record)
{
    if (record->kind == RECORD_QUEUED || record->kind == RECORD_APPROVAL_RESOLVED ||
        record->kind == RECORD_CLAIMED || record->kind == RECORD_DUE ||
        record->kind == RECORD_CALL_ANSWERED) {
        return true;
    }
    if (session_is_agent(record->session)) return false;
    return record->kind == RECORD_CANCEL_REQUESTED || record->kind == RECORD_STEER_QUEUED ||
           (record->kind == RECORD_RESULT && turn != NULL && turn->runnings == 0);
}

static void check_fence(const struct book *book, const struct entry *entry)
{
    const struct entry *open = book->fold.open;
    if (entry->author == NULL) return;
    REQUIRE(open != NULL && open->author == entry->author, "fence: ", entry->author->name,
            " wrote ", record_name(entry->record.kind), " after another instance's open");
}

static void order_turns(struct fold *fold)
{
    fold->head = fold->later = NULL;
    for (struct turn *turn = fold->turns; turn != NULL; turn = turn->next) {
        if (turn->result != NULL || turn->root != turn) continue;
        if (turn->at == 0 && (fold->head == NULL || turn->place < fold->head->place))
            fold->head = turn;
        if (turn->at != 0 && (fold->later == NULL || turn->at <= fold->later->at))
            fold->later = turn;
    }
}

static void apply_due(struct book *book, struct turn *turn, const struct entry *entry)
{
    REQUIRE(turn == book->fold.later, "time: ", turn->id, " joins the queue twice, or out of turn");
    REQUIRE(entry->record.time + world.set_back >= turn->at, "time: ", turn->id, " is due early");
    turn->at = 0;
    turn->place = entry->record.seq;
    order_turns(&book->fold);
}

static void add_turn(struct book *book, const struct entry *entry, struct slice agent)
{
    struct turn *turn = NEW(struct turn);
    *turn = (struct turn){book->fold.turns,
                          turn,
                          entry->record.request_id,
                          agent,
                          entry,
                          .deltas = buffer_in(&world.arena),
                          .owner = json_get_string(entry->notes, "owner"),
                          .at = json_get_number(entry->fields, "at")};
    if (turn->at == 0) turn->place = entry->record.seq;
    if (json_get(entry->fields, "retry_of") != NULL) rules_check_retry(book, turn);
    if (agent.len > 0) turn->root = book_turn(book, turn->id, NO_SLICE);
    REQUIRE(turn->root != NULL && turn->root->result == NULL, "a subagent began outside a turn");
    book->fold.turns = turn;
    order_turns(&book->fold);
}

static void apply_open(struct book *book, const struct entry *entry)
{
    struct turn *turn = book->fold.head;
    book->fold.open = entry;
    if (turn != NULL && turn->runnings > 0 && turn->parked == NULL)
        turn->worker = json_get_string(entry->notes, "worker");
}

static void apply_running(const struct book *book, struct turn *turn, const struct entry *entry)
{
    bool was_cut_short = turn->runnings > 0 && turn->parked == NULL;
    REQUIRE(json_get_true(entry->notes, "recovered") == was_cut_short, turn->id,
            " counts a recovery wrongly");
    REQUIRE(turn->root == book->fold.head, "time: ", turn->id,
            " runs, and is not first in the queue");
    if (book->fold.later != NULL && book->fold.later->queued->record.seq < turn->place)
        COVER(OVERTAKING);
    if (turn->began == NULL) {
        turn->began = entry;
        turn->digest_before = conversation_digest(book, entry->record.session);
    }
    turn->recoveries += was_cut_short;
    turn->runnings++;
    turn->running = entry;
    turn->parked = NULL;
    turn->worker = json_get_string(entry->notes, "worker");
    for (const struct turn *other = book->fold.turns; other != NULL; other = other->next) {
        REQUIRE(other->root == turn->root || other->runnings == 0 || other->result != NULL,
                turn->id, " runs while ", other->id, " is half done");
    }
}

static void apply_retrying(struct turn *turn, const struct entry *entry)
{
    const struct mark *refusal = mark_in(json_get_string(entry->fields, "error"));
    turn->retry_at = json_get_number(entry->fields, "retry_at");
    turn->retries += !slice_contains(json_get_string(entry->fields, "error"), SHORTAGE);
    REQUIRE(plan_has(WITH_PATIENCE) || turn->retries < ATTEMPTS, turn->id,
            " retries past limits.attempts");
    /* Another model may be back sooner. */
    REQUIRE(refusal == NULL || plan_has(WITH_FALLBACKS) ||
                turn->retry_at + world.set_back >= refusal->not_before,
            "a retry is planned before its Retry-After");
}

static void apply_steer(const struct book *book, struct turn *turn, const struct entry *entry)
{
    uint64_t queued = 0;
    uint64_t ended = 0;
    struct slice id = json_get_string(entry->fields, "id");
    for (const struct entry *other = book->entries; other != entry; other = other->next) {
        if (!slice_equals(json_get_string(other->fields, "id"), id)) continue;
        ++*(other->record.kind == RECORD_STEER_QUEUED ? &queued : &ended);
    }
    bool is_new = entry->record.kind == RECORD_STEER_QUEUED;
    REQUIRE(ended == 0 && queued == !is_new, "steer ", id, " was not queued once and ended once");
    turn->open_steers = is_new ? turn->open_steers + 1 : turn->open_steers - 1;
}

static bool has_large_image(const struct turn *turn)
{
    return slice_contains(turn->queued->record.payload, LARGE_IMAGE);
}

/* Faults of the process or the disk may delay a turn, and must not fail it. */
static bool failure_has_cause(const struct turn *turn, struct slice kind, struct slice error)
{
    if (slice_contains(error, SHORTAGE)) return false;
    if (slice_contains(error, "limits.repairs")) return turn->repairs == REPAIRS;
    if (slice_contains(error, "longer than limits.tool_ms"))
        return struck(FAULT_TOOL_HANGS) > 0 || plan.has_stood_still;
    if (slice_contains(error, "limits.recoveries")) return turn->runnings > RECOVERIES + 1;
    if (slice_contains(error, "limits.image_bytes")) return has_large_image(turn);
    if (slice_contains(error, "limits.steps")) return turn->steps >= TIGHT_STEPS;
    if (slice_contains(error, "value_limit")) return plan_has(WITH_VALUE_LIMIT);
    if (slice_contains(error, "keep being cut")) return turn->steps > 3;
    if (slice_contains(error, "limits.repeats")) return turn->steps >= 8;
    if (slice_contains(error, " attempts)") && plan_has(WITH_PATIENCE)) {
        /* Only a first contact gives up on an outage, and never on a server that says it is busy.
         */
        bool is_outage = slice_is(kind, "unreachable") || slice_is(kind, "transient");
        return !slice_is(kind, "rate") && !slice_contains(error, "overloaded") &&
               (!is_outage || turn->steps == 0 ||
                plan_has(WITH_UPGRADES | WITH_COPIES | WITH_MIGRATION));
    }
    if (slice_contains(error, " attempts)")) return turn->retries == ATTEMPTS - 1;
    if (slice_contains(error, "imported without"))
        return json_get_true(turn->root->queued->notes, "had_context");
    if (slice_is(kind, "context")) return plan_has(WITH_SMALL_WINDOW);
    /* A 400 whose body is cut short cannot be told from a refusal. */
    if (slice_is(kind, "invalid") && plan_has(WITH_SMALL_WINDOW | WITH_HABITS) &&
        struck(FAULT_MODEL_CUT) + struck(FAULT_MODEL_STALL) + struck(FAULT_SUSPENSION) > 0) {
        return true;
    }
    return struck(FAULT_MODEL_REFUSES) > 0 &&
           (slice_is(kind, "invalid") || slice_is(kind, "quota") || slice_is(kind, "policy"));
}

static void apply_result(struct book *book, struct turn *turn, const struct entry *entry)
{
    turn->result = entry;
    order_turns(&book->fold);
    if (turn->root == turn) {
        book->fold.result = entry;
        rules_apply_to_setup(turn, entry);
    }
    for (const struct call *call = book->fold.calls; call != NULL; call = call->next) {
        REQUIRE(call->turn != turn || call->result != NULL, "pairing: ", turn->id,
                " ended with no result for ", call->id);
    }
    for (const struct turn *other = book->fold.turns; other != NULL; other = other->next) {
        REQUIRE(other->root != turn || other->result != NULL, turn->id, " ended before ",
                other->agent);
    }
    REQUIRE(turn->open_steers == 0, turn->id, " ended with a steer neither taken nor withdrawn");
    REQUIRE(turn->streaming == 0, turn->id, " ended with deltas neither kept nor retracted");

    yyjson_val *ok = json_get(entry->fields, "ok");
    yyjson_val *usage = json_get(ok != NULL ? ok : entry->fields, "usage");
    REQUIRE(plan_has(WITH_SUBAGENTS) || (usage != NULL && !json_present(json_get(usage, "cost"))) ||
                cost_of(usage) == turn->cost,
            "cost: ", turn->id, " reports another than its requests had: ", usage);

    bool cancelled = json_get_is(entry->fields, "status", "cancelled");
    REQUIRE(cancelled || !turn_is_cancelled(turn), "a cancel of ", turn->id, " did not hold");
    REQUIRE(!cancelled || turn->cancel != NULL || turn->runnings == 0 || turn->root != turn,
            "nobody cancelled ", turn->id);
    REQUIRE(!has_large_image(turn) || !json_get_is(entry->fields, "status", "completed"),
            "outcome: ", turn->id, " was answered without its image");
    if (!json_get_is(entry->fields, "status", "failed")) return;
    REQUIRE(failure_has_cause(turn, json_get_string(entry->fields, "kind"),
                              json_get_string(entry->fields, "error")),
            turn->id, " failed without cause: ", entry->record.fields);
}

static void apply_to_turn(struct book *book, struct turn *turn, const struct entry *entry)
{
    switch (entry->record.kind) {
    case RECORD_RUNNING:
    case RECORD_AGENT_RUNNING:
        apply_running(book, turn, entry);
        break;
    case RECORD_DUE:
        apply_due(book, turn, entry);
        break;
    case RECORD_INSTRUCTED:
    case RECORD_OUTPUT_REJECTED:
        rules_apply_to_setup(turn, entry);
        break;
    case RECORD_CLAIMED:
        turn->owner = json_get_string(entry->notes, "owner");
        break;
    case RECORD_PARKED:
        turn->parked = entry;
        turn->is_woken = false;
        turn->worker = NO_SLICE;
        break;
    case RECORD_RETRYING:
        apply_retrying(turn, entry);
        break;
    case RECORD_CANCEL_REQUESTED:
        REQUIRE(turn->cancel == NULL, turn->id, " was cancelled twice");
        turn->cancel = entry;
        turn->root->is_woken = turn->root->has_stop = true;
        break;
    case RECORD_FAILING:
        turn->root->has_stop = true;
        break;
    case RECORD_STEER_QUEUED:
    case RECORD_STEER_TAKEN:
    case RECORD_STEER_WITHDRAWN:
        apply_steer(book, turn, entry);
        break;
    case RECORD_RESULT:
    case RECORD_AGENT_RESULT:
        apply_result(book, turn, entry);
        break;
    case RECORD_CALL:
    case RECORD_CALL_STARTED:
    case RECORD_CALL_HELD:
    case RECORD_CALL_PROGRESS:
    case RECORD_CALL_SUSPENDED:
    case RECORD_CALL_ANSWERED:
    case RECORD_CALL_RESULT:
    case RECORD_APPROVAL_REQUESTED:
    case RECORD_APPROVAL_RESOLVED:
        rules_apply_to_call(book, turn, entry);
        break;
    default:
        rules_apply_to_conversation(book, turn, entry);
        break;
    }
}

void rules_apply(struct book *book, const struct entry *entry)
{
    const struct record *record = &entry->record;
    struct slice agent = session_is_agent(record->session) ? record->session : NO_SLICE;
    struct turn *turn = book_turn(book, record->request_id, agent);
    if (record->kind == RECORD_REWRITTEN && json_get_is(entry->fields, "reason", "rewind"))
        rules_apply_rewind(book, entry);
    if (rules_is_rewinding(book, entry)) { /* Anyone may write it, for a turn that has ended. */
        rules_apply_to_conversation(book, turn, entry);
        return;
    }
    if (record->kind == RECORD_OPEN) apply_open(book, entry);
    if (rules_is_input(turn, record)) {
        book->news++;
    } else {
        check_fence(book, entry);
    }

    switch (record->kind) {
    case RECORD_OPEN:
        book->news++;
        break;
    case RECORD_SESSION:
    case RECORD_AGENT_REPORTED:
    case RECORD_AGENT_CLOSED:
        break;
    case RECORD_QUEUED:
    case RECORD_AGENT_QUEUED:
        REQUIRE(turn == NULL || (agent.len > 0 && turn->result != NULL), record->request_id,
                " was queued twice");
        add_turn(book, entry, agent);
        break;
    default:
        REQUIRE(turn != NULL && turn->result == NULL, record_name(record->kind), " of ",
                record->request_id, " stands outside its turn");
        apply_to_turn(book, turn, entry);
        break;
    }
}
