#include "sim/run.h"

#include "sim/checks/endings.h"
#include "sim/host/disk.h"
#include "sim/host/owners.h"
#include "sim/outside/hand.h"
#include "sim/outside/users.h"

enum { MOST_STEPS = 50000 };

const struct scenario scenarios[] = {
    {"tools", {0, CLAUDE, 2, 1}, KIND(CALL_STARTED) | KIND(TEXT_DELTA)},
    {"approvals", {WITH_APPROVALS, CHAT, 1, 1}, KIND(CALL_STARTED) | KIND(PARKED)},
    {"subagents", {WITH_SUBAGENTS, CLAUDE, 1, 1}, KIND(AGENT_REPORTED)},
    {"compaction", {WITH_SMALL_WINDOW | WITH_VALUE_LIMIT, CHAT, 1, 2}, KIND(REWRITTEN)},
    {"socket", {WITH_SOCKET | WITH_NO_SHARING, CODEX, 1, 1}, KIND(CALL_STARTED)},
    {"copies", {WITH_COPIES, CLAUDE, 1, 0}, KIND(RESULT)},
    {"cells", {WITH_LOCAL_CELLS, CODEX, 1, 1}, KIND(CALL_STARTED) | KIND(CELL_WOKE)},
    {"hand", {WITH_HAND, CHAT, 1, 1}, KIND(CALL_STARTED) | KIND(CELL_ENDED) | REMOTE_EFFECT},
};
const size_t scenario_count = COUNT_OF(scenarios);

static void run_to_rest(volatile uint64_t *steps)
{
    do {
        *steps = world.steps;
        REQUIRE(world.steps < MOST_STEPS, "the run does not come to rest");
        nodes_bury();
        owners_tend();
        users_tend();
        hands_tend();
    } while (world_step());

    for (const struct node *node = nodes; node != NULL; node = node->next) {
        REQUIRE(node->orders == NULL, node->name, " never answers command ", node->orders->id);
    }
    for (const struct book *book = books; book != NULL; book = book->next) {
        const struct turn *turn = book_unfinished_turn(book);
        REQUIRE(turn == NULL || book->removed || !book->is_in_use, turn->id, " in ", book->name,
                " is stuck");
    }
}

static void prove_health(struct book *book, volatile uint64_t *steps)
{
    struct slice id = users_submit(book, 0, false);
    run_to_rest(steps);
    REQUIRE(json_get_is(book_turn(book, id, NO_SLICE)->result->fields, "status", "completed"),
            book->name, " is bricked: its last prompt was not answered");
    users_read(book);
    run_to_rest(steps);
}

uint64_t run_simulation(const struct run *run, uint64_t trace_from, volatile uint64_t *steps)
{
    world_begin(run->seed, trace_from);
    if (run->scenario != NULL) {
        plan = run->scenario->plan;
        faults_at_point(run->fault, run->point);
    } else {
        plan = plan_at_random();
        faults_at_random();
    }
    if (run->tests_endings) faults_outside_only();
    endings_aim(run->tests_endings ? run->point : 0);
    marks_begin();
    ledger_begin();
    nodes_begin();
    disk_begin();
    users_begin();
    run_to_rest(steps);

    TRACE(NULL, "faults stop");
    faults_stop();
    plan.rounds = 0;
    plan.has_chattered = false;
    for (struct book *book = books; book != NULL; book = book->next) {
        if (book->is_in_use && !book->removed) prove_health(book, steps);
    }
    for (struct node *node = nodes; node != NULL; node = node->next) node_close(node);
    run_to_rest(steps);
    if (run->tests_endings && run->point > 0) endings_compare();
    uint64_t decisions = run->tests_endings && run->point == 0 ? endings_find() : 0;
    disk_end();
    world_end();
    return decisions;
}
