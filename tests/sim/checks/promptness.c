#include "sim/checks/promptness.h"

#include "sim/checks/coverage.h"
#include "sim/checks/scheduling.h"
#include "sim/faults.h"
#include "sim/host/disk.h"
#include "sim/host/replicas.h"
#include "sim/host/workers.h"
#include "sim/plan.h"

/* For the transactions that follow a look, behind those of every other session. */
static uint64_t slack_ms(void)
{
    return 200 + 20 * plan.sessions;
}

static bool is_calm(const struct node *node)
{
    return !node->dead && !node->closing && node->excused_until < world.now;
}

/* If the clock has been set back, only a process that rested before then knows that it is time. */
static bool is_time(const struct book *book, const struct turn *turn, const struct node *node)
{
    const struct presence *presence = &node->books[book->number];
    uint64_t until = json_get_number(turn->parked->notes, "until");
    bool keeps_time = node->replica->has_timers && turn->parked == book->last &&
                      turn->parked->author == node && until < turn->parked->record.time + FAR_MS &&
                      book->fold.later == NULL && presence->rested_at >= turn->parked->landed_at &&
                      node->excused_until < turn->parked->landed_at;
    uint64_t now = keeps_time ? EPOCH_MS + world.now - presence->set_back : wall_clock();
    return until != 0 && until <= now;
}

static bool can_go_on(const struct book *book, const struct turn *turn, const struct node *node)
{
    if (turn->runnings == 0) return true;
    if (turn->parked != NULL) {
        return turn->is_woken || json_get_is(turn->parked->notes, "reason", "handover") ||
               is_time(book, turn, node);
    }
    /* One that may be what kills its process waits for others like it. */
    if (turn->recoveries + 1 >= RECOVERIES || book_driver(book) == node) return false;
    const struct worker *worker = workers_find(turn->worker);
    return plan.liveness == ALONE || (worker != NULL && !worker_holds(worker));
}

/* The first in the queue or, if that needs nothing, one whose time has come to join it. */
static const struct turn *next_turn(const struct book *book)
{
    const struct turn *turn = book_unfinished_turn(book);
    const struct turn *later = book->fold.later;
    bool is_idle = turn == NULL || turn_waits_for_person(turn);
    return is_idle && later != NULL && later->at <= wall_clock() ? later : turn;
}

static const struct node *who_should_take_up(const struct book *book)
{
    const struct turn *turn = next_turn(book);
    for (const struct node *node = nodes; node != NULL && turn != NULL; node = node->next) {
        if (!node_drives_for(node, turn->owner) || !is_calm(node)) continue;
        if (!replica_looks_for_work(node->replica) && !plan_has(WITH_NO_SHARING)) continue;
        if (!can_go_on(book, turn, node)) continue;
        uint64_t slots = node->replica->is_cramped ? 1 : node->replica->concurrency;
        if (scheduling_count_turns(node) < slots) return node;
        COVER(FULL_SLOTS);
    }
    return NULL;
}

static void check_take_up(struct book *book)
{
    const struct node *node = who_should_take_up(book);
    if (node != book->owed_by) book->owed_since = world.now;
    book->owed_by = node;
    REQUIRE(node == NULL || world.now <= book->owed_since + LOOK_MS + slack_ms(),
            "promptness: ", node->name, " has not taken up ", next_turn(book)->id, " in ",
            book->name, " after ", world.now - book->owed_since, " ms");
}

static void check_worker(const struct book *book)
{
    const struct node *node = book_driver(book);
    if (node == NULL || node->replica == NULL || node->dead || plan.liveness == ALONE) return;
    if (node->closing && world.now >= node->drains_until && disk_has_failed()) return;
    /* A renewal from before the clock was set back takes later leases for old ones. */
    if (plan.liveness == BY_LEASE && world.set_back > 0) return;
    REQUIRE(worker_holds(workers_find(book_unfinished_turn(book)->worker)) ||
                (plan.liveness == BY_LEASE && world.now <= node->excused_until + LEASE_MS),
            "liveness: ", node->name, " drives ", book->name, " and has let its lock or lease end");
}

/* A backoff lasts as long as it was meant to, whatever the wall clock does meanwhile. */
static void check_backoff(const struct book *book)
{
    const struct node *node = book_driver(book);
    const struct entry *retry = book->last;
    if (node == NULL || node->replica == NULL || retry->record.kind != RECORD_RETRYING) return;
    bool may_be_held_up = plan_has(WITH_SUBAGENTS | WITH_CELLS) || struck(FAULT_MODEL_RATE) > 0;
    if (may_be_held_up || !is_calm(node) || node->books[book->number].asked_at >= retry->landed_at)
        return;
    uint64_t retry_at = json_get_number(retry->fields, "retry_at");
    uint64_t length = retry_at - MIN_OF(retry->record.time, retry_at);
    REQUIRE(world.now <= MAX_OF(retry->landed_at, node->excused_until) + length + slack_ms(),
            "promptness: ", node->name, " has not retried in ", book->name);
}

/* The first event that it should publish and has not. */
static const struct entry *owed_event(struct node *node, const struct book *book)
{
    struct presence *presence = &node->books[book->number];
    if (world.now >= presence->watched_until || book->removed || node->closing) return NULL;
    for (;;) {
        const struct entry *entry =
            presence->watched != NULL ? presence->watched->next : book->entries;
        if (entry == NULL ||
            (record_is(entry->record.kind, IS_EVENT) && entry->record.seq > presence->published)) {
            return entry;
        }
        presence->watched = entry;
    }
}

static void check_watchers(const struct book *book)
{
    for (struct node *node = nodes; node != NULL; node = node->next) {
        const struct entry *entry = owed_event(node, book);
        REQUIRE(entry == NULL || world.now <= MAX_OF(entry->landed_at, node->excused_until) +
                                                  2 * LOOK_MS + slack_ms(),
                "promptness: ", node->name, " watches ", book->name, " and has not published seq ",
                entry->record.seq);
    }
}

void promptness_check(void)
{
    /* What a removed scope's turn does is not known, and it may have a slot. */
    bool knows_all = true;
    for (const struct book *book = books; book != NULL; book = book->next) {
        knows_all &= !book->removed;
    }
    for (struct book *book = books; book != NULL; book = book->next) {
        const struct turn *turn = book_unfinished_turn(book);
        const struct turn *later = book->fold.later;
        bool is_cause = book->removed || (turn != NULL && !turn_waits_for_person(turn)) ||
                        (later != NULL && later->at <= EPOCH_MS + world.now + LOOK_MS);
        for (struct node *node = nodes; node != NULL; node = node->next) {
            node->has_cause_to_write |= is_cause;
        }
        if (book->removed) continue;
        if (knows_all) check_take_up(book);
        check_worker(book);
        check_backoff(book);
        check_watchers(book);
    }
}

bool promptness_has_work(void)
{
    for (const struct book *book = books; book != NULL; book = book->next) {
        if (book->removed || !book->is_in_use) continue;
        const struct turn *turn = book_unfinished_turn(book);
        if ((turn != NULL && !turn_waits_for_person(turn)) || book->fold.later != NULL) return true;
        for (struct node *node = nodes; node != NULL; node = node->next) {
            if (owed_event(node, book) != NULL) return true;
        }
    }
    return false;
}
