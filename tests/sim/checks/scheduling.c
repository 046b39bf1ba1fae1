#include "sim/checks/scheduling.h"

#include "sim/checks/coverage.h"
#include "sim/host/disk.h"
#include "sim/host/replicas.h"
#include "sim/host/workers.h"
#include "sim/plan.h"

/* From asking about a worker to the commit that follows. */
enum { RACE_MS = 150 };

uint64_t scheduling_count_turns(const struct node *node)
{
    uint64_t count = 0;
    for (const struct book *book = books; book != NULL; book = book->next) {
        count += !book->removed && book_driver(book) == node;
    }
    return count;
}

static void check_worker_has_ended(const struct book *book, const struct node *taker)
{
    const struct turn *turn = book_unfinished_turn(book);
    const struct worker *worker = turn != NULL ? workers_find(turn->worker) : NULL;
    if (worker == NULL || worker->node == taker) return;
    bool had_lapsed = worker->lapsed_until != 0 && (world.now <= worker->lapsed_until + RACE_MS ||
                                                    world.now <= taker->excused_until + RACE_MS);
    REQUIRE(!worker_holds(worker) || had_lapsed, "liveness: ", taker->name, " takes ", turn->id,
            " from ", worker->node->name, ", whose lock or lease holds");
    REQUIRE(!replica_looks_for_work(taker->replica) || !disk_outage_is_all_that_held_up(taker) ||
                !disk_outage_is_all_that_held_up(worker->node) || book_driver(book) != worker->node,
            "liveness: ", taker->name, " takes ", turn->id, " from ", worker->node->name,
            ", which could not renew its lease in an outage that both have seen");
    if (plan.liveness == BY_LOCK) COVER(LOCK_FAILOVER);
    if (plan.liveness == BY_LEASE) COVER(LEASE_FAILOVER);
}

static void check_owner(const struct node *node, const struct turn *turn)
{
    REQUIRE(node->replica->drives, node->name, " drives, though it was told not to");
    REQUIRE(turn != NULL && replica_drives_for(node->replica, turn->owner),
            "ownership: ", node->name, " takes up a turn that is not ", node->replica->owner, "'s");
}

static void check_open(const struct book *book, const struct node *node)
{
    const struct turn *turn = book_unfinished_turn(book);
    if (turn == NULL && node->replica->drives) return; /* It shares the commit of a prompt. */
    check_owner(node, turn);
    REQUIRE(!turn_waits_for_person(turn), node->name, " opens for ", turn->id, ", which waits");
    check_worker_has_ended(book, node);
    /* It keeps its slot until it has noticed. */
    if (book_driver(book) != NULL) node_excuse(book_driver(book), 2 * LOOK_MS + RACE_MS);
}

static bool is_unnamed(struct slice owner)
{
    return slice_starts_with(owner, "#");
}

static void check_claim(const struct book *book, const struct entry *entry)
{
    const struct node *node = entry->author;
    const struct turn *turn = book_turn(book, entry->record.request_id, NO_SLICE);
    const struct presence *presence = &node->books[book->number];
    REQUIRE((node->replica->drives || (turn != NULL && turn->owner.len == 0)) &&
                slice_equals(json_get_string(entry->notes, "owner"), node->replica->owner),
            node->name, " claims a turn for an owner that it does not drive for");
    REQUIRE(turn != NULL && (turn->owner.len == 0 || presence->may_take_over ||
                             (presence->was_commanded && is_unnamed(turn->owner) &&
                              is_unnamed(node->replica->owner))),
            "ownership: ", node->name, " takes ", entry->record.request_id, " over unasked");
    check_worker_has_ended(book, node);
}

static void check_running(const struct book *book, const struct entry *entry)
{
    const struct node *node = entry->author;
    const struct turn *turn = book_unfinished_turn(book);
    /* Its `open` has made it the worker, and a claim since then has yet to fence it. */
    const struct worker *holder = workers_find(turn->worker);
    if (holder == NULL || holder->node != node || holder->lapsed_until == 0)
        check_owner(node, turn);
    REQUIRE(slice_equals(turn->id, entry->record.request_id), entry->record.request_id,
            " runs before ", turn->id);
    REQUIRE(scheduling_count_turns(node) < node->replica->concurrency, node->name,
            " runs more turns than `concurrency`");
    const struct worker *worker = workers_find(json_get_string(entry->notes, "worker"));
    REQUIRE(plan.liveness == ALONE || (worker != NULL && worker->node == node), node->name,
            " runs ", turn->id, " with no lock or lease of its own");
}

static void note_retry(struct node *node, const struct entry *entry)
{
    const struct mark *refusal = mark_in(json_get_string(entry->fields, "error"));
    if (refusal == NULL || refusal->not_before == refusal->asked_at || refusal->is_spare) return;
    node->paced_until = MAX_OF(node->paced_until, refusal->asked_at - EPOCH_MS + WAIT_MS);
    if (scheduling_count_turns(node) > 1) COVER(PACE);
}

void scheduling_check_record(const struct book *book, const struct entry *entry)
{
    struct node *node = entry->author;
    if (node == NULL || node->replica == NULL) return;
    enum record_kind kind = entry->record.kind;
    if (kind == RECORD_OPEN) check_open(book, node);
    if (kind == RECORD_CLAIMED) check_claim(book, entry);
    if (kind == RECORD_RUNNING) check_running(book, entry);
    if (kind == RECORD_RETRYING) note_retry(node, entry);
    if (kind == RECORD_CALL_RESULT && node->closing) COVER(DRAIN);
    REQUIRE(kind != RECORD_QUEUED ||
                slice_equals(json_get_string(entry->notes, "owner"), node->replica->owner),
            "a turn is queued for another owner than the one that it was sent to");
}

void scheduling_check_write(const struct request *request)
{
    const struct node *node = request->node;
    if (json_get_is(request->json, "operation", "purge"))
        return; /* Of a copy that was cut short. */
    REQUIRE(node->replica == NULL || node->has_cause_to_write, node->name,
            " writes, though it has had no command and no turn could go on: ", request->body);
}

void scheduling_check_start(const struct request *request)
{
    const struct node *node = request->node;
    bool is_call = json_get_is(request->json, "op", "tool_call");
    if (node->replica != NULL && node->replica->is_on_request) {
        REQUIRE(node->books[request->book->number].resumes > 0, node->name, " drives unasked");
        COVER(ON_REQUEST);
    }
    /* A request that a socket could not take has begun already. */
    if (node->replica == NULL || (!is_call && plan_has(WITH_SOCKET))) return;
    REQUIRE(!node->closing, "drain: ", node->name, " starts something new: ", request->json);
    REQUIRE(is_call || json_get(request->json, "fallback") != NULL ||
                world.now >= node->paced_until,
            "pace: ", node->name, " asks the model within another session's Retry-After");
}

void scheduling_check_drain(const struct node *node)
{
    bool had_time = world.now < node->drains_until;
    if (node->replica == NULL || (!had_time && disk_has_failed())) return;
    for (const struct book *book = books; book != NULL; book = book->next) {
        if (book->removed) continue;
        REQUIRE(book_driver(book) != node, "drain: ", node->name, " has not given ", book->name,
                " up, so the next driver counts a recovery");
        for (const struct effect *effect = book->effects; effect != NULL; effect = effect->next) {
            const struct call *call = book_call(book, effect->call_id);
            REQUIRE(!had_time || effect->node != node || effect->request == NULL ||
                        call->result != NULL || call->suspended != NULL ||
                        has_rival_since(effect->after, node),
                    "drain: ", node->name, " had time, and left ", call->id, " with no result");
        }
    }
}
