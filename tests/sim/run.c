#include "sim/run.h"

#include "sim/checks/coverage.h"
#include "sim/checks/endings.h"
#include "sim/checks/promptness.h"
#include "sim/checks/work_index.h"
#include "sim/host/disk.h"
#include "sim/host/format1.h"
#include "sim/host/owners.h"
#include "sim/host/replicas.h"
#include "sim/host/timers.h"
#include "sim/host/tracer.h"
#include "sim/host/workers.h"
#include "sim/outside/hand.h"
#include "sim/outside/revisers.h"
#include "sim/outside/users.h"

enum { MOST_STEPS = 200000 }; /* An outage of a minute takes tens of thousands. */

/* The faults through SECOND_OWNER. A failed allocation ends an instance in one way wherever it is,
 * and has a third of all points, so most scenarios leave it to `sim sweep` and the seeds. */
#define ONE_SCOPE ((FAULT(SECOND_OWNER) * 2 - 1) & ~FAULT(NO_MEMORY))
#define LOST_WORKER (FAULT(CRASH) | FAULT(POWER_CUT) | FAULT(SUSPENSION) | FAULT(CLOSE))
#define LOST_STORAGE (FAULT(WRITE_IN_DOUBT) | FAULT(LATE_WRITE) | FAULT(OUTAGE))

/* clang-format off */
const struct scenario scenarios[] = {
    {"tools", {0, CLAUDE, 2, 1}, KIND(CALL_STARTED) | KIND(TEXT_DELTA), 0,
     ONE_SCOPE | FAULT(NO_MEMORY)},
    {"approvals", {WITH_APPROVALS, CHAT, 1, 1}, KIND(CALL_STARTED) | KIND(PARKED), 0, ONE_SCOPE},
    {"subagents", {WITH_SUBAGENTS, CLAUDE, 1, 1}, KIND(AGENT_REPORTED), 0, ONE_SCOPE},
    {"compaction", {WITH_SMALL_WINDOW | WITH_VALUE_LIMIT, CHAT, 1, 2}, KIND(REWRITTEN), 0,
     ONE_SCOPE},
    {"socket", {WITH_SOCKET | WITH_NO_SHARING, CODEX, 1, 1}, KIND(CALL_STARTED), 0, ONE_SCOPE},
    {"copies", {WITH_COPIES, CLAUDE, 1, 0}, KIND(RESULT), 0, ONE_SCOPE},
    {"cells", {WITH_LOCAL_CELLS, CODEX, 1, 1}, KIND(CALL_STARTED) | KIND(CELL_WOKE), 0, ONE_SCOPE},
    {"hand", {WITH_HAND, CHAT, 1, 1}, KIND(CALL_STARTED) | KIND(CELL_ENDED),
     COVERED(REMOTE_EFFECT), ONE_SCOPE},
    {"answers", {WITH_ANSWERS | WITH_CONTEXTS, CHAT, 1, 1}, KIND(CALL_PROGRESS) | KIND(INSTRUCTED),
     COVERED(ANSWER), FAULT(CRASH) | FAULT(POWER_CUT) | FAULT(RESOLVE)},
    {"rewinds", {WITH_REVISIONS, CLAUDE, 1, 1}, KIND(REWRITTEN), COVERED(REWOUND_CALL),
     FAULT(POWER_CUT) | FAULT(WRITE_IN_DOUBT) | FAULT(LATE_WRITE)},
    {"locks", {WITH_SCHEDULER | WITH_APPROVALS, CHAT, 2, 1, 2, 2, BY_LOCK},
     KIND(CALL_STARTED) | KIND(PARKED), 0, LOST_WORKER | FAULT(SHORTAGE)},
    {"leases", {WITH_SCHEDULER, CHAT, 2, 1, 2, 2, BY_LEASE}, KIND(CALL_STARTED), COVERED(BATCH),
     FAULT(CRASH) | FAULT(OUTAGE) | FAULT(CLOCK)},
    {"alone", {WITH_SCHEDULER | WITH_NO_SHARING, CHAT, 3, 1, 3, 1, ALONE}, KIND(CALL_STARTED),
     COVERED(BATCH) | COVERED(FULL_SLOTS), FAULT(NO_MEMORY) | FAULT(STARVATION) | LOST_STORAGE},
    {"migration", {WITH_SCHEDULER | WITH_MIGRATION, CHAT, 3, 2, 2, 2, BY_LOCK}, KIND(CALL_STARTED),
     COVERED(OLD_WORK) | COVERED(JOINT_MIGRATION), UINT64_MAX},
};
/* clang-format on */
const size_t scenario_count = COUNT_OF(scenarios);

static void run_to_rest(volatile uint64_t *steps)
{
    do {
        *steps = world.steps;
        REQUIRE(world.steps < MOST_STEPS, "the run does not come to rest");
        nodes_bury();
        if (plan.is_serving) {
            replicas_tend();
            timers_tend();
            promptness_check();
        } else {
            owners_tend();
        }
        users_tend();
        hands_tend();
    } while (world_step());

    for (const struct node *node = nodes; node != NULL; node = node->next) {
        REQUIRE(node->orders == NULL, node->name, " never answers command ", node->orders->id);
    }
    for (const struct book *book = books; book != NULL; book = book->next) {
        const struct turn *turn = book_any_turn(book);
        REQUIRE(turn == NULL || book->removed || !book->is_in_use, turn->id, " in ", book->name,
                " is stuck");
        if (disk_is_current()) work_index_check(book);
    }
}

static void prove_health(volatile uint64_t *steps)
{
    struct slice ids[MOST_BOOKS] = {0};
    for (struct book *book = books; book != NULL; book = book->next) {
        if (book->is_in_use && !book->removed) ids[book->number] = users_submit(book, 0, false);
    }
    run_to_rest(steps);
    for (struct book *book = books; book != NULL; book = book->next) {
        if (ids[book->number].len == 0) continue;
        const struct turn *turn = book_turn(book, ids[book->number], NO_SLICE);
        REQUIRE(json_get_is(turn->result->fields, "status", "completed"), book->name,
                " is bricked: its last prompt was not answered");
        users_read(book);
    }
    run_to_rest(steps);
}

uint64_t run_simulation(const struct run *run, uint64_t trace_from, volatile uint64_t *steps)
{
    world_begin(run->seed, trace_from);
    if (run->scenario != NULL) {
        plan = run->scenario->plan;
        faults_at_point(run->fault, run->point);
    } else {
        /* Where sessions share a process, what it has heard does not show what decided a turn. */
        plan = plan_at_random(run->tests_endings);
        faults_at_random();
    }
    if (run->tests_endings) faults_outside_only();
    endings_aim(run->tests_endings ? run->point : 0);
    marks_begin();
    ledger_begin();
    nodes_begin();
    disk_begin();
    workers_begin();
    tracer_begin();
    replicas_begin();
    plan.is_serving = plan_has(WITH_SCHEDULER) && !plan_has(WITH_MIGRATION);
    if (plan_has(WITH_MIGRATION)) format1_begin();
    users_begin();
    run_to_rest(steps);

    TRACE(NULL, "faults stop");
    faults_stop();
    plan.rounds = 0;
    revisers_stop();
    plan.has_chattered = false;
    prove_health(steps);
    replicas_stop();
    for (struct node *node = nodes; node != NULL; node = node->next) node_close(node);
    run_to_rest(steps);
    if (run->tests_endings && run->point > 0) endings_compare();
    uint64_t decisions = run->tests_endings && run->point == 0 ? endings_find() : 0;
    disk_end();
    world_end();
    return decisions;
}
