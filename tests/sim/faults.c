#include "sim/faults.h"

#include "sim/host/disk.h"
#include "sim/host/owners.h"
#include "sim/host/replicas.h"
#include "sim/host/workers.h"
#include "sim/outside/users.h"
#include "sim/plan.h"

enum { MOST_FAULTS = 48, RARE = 64 };

static const struct {
    const char *name;
    uint64_t odds;
} kinds[] = {
#define DESCRIBE_FAULT(fault, name, odds) {name, odds},
    FAULTS(DESCRIBE_FAULT)
#undef DESCRIBE_FAULT
};

static struct schedule {
    uint64_t left;
    bool is_sweep;
    uint64_t begins_at;
    uint64_t tense_until;
    uint64_t odds[FAULT_COUNT];      /* 0 if it does not strike by chance. */
    uint64_t countdown[FAULT_COUNT]; /* Points until it strikes for certain, or 0. */
    uint64_t struck[FAULT_COUNT];
} schedule;

const char *fault_name(enum fault fault)
{
    return kinds[fault].name;
}

/* Mishaps of the scheduler need several strikes of a few kinds, with none of the rest between. */
static void choose_theme(void)
{
    static const struct {
        uint64_t faults;
        uint64_t most;
    } themes[] = {
        {FAULT(OUTAGE) | FAULT(NO_EXECUTOR) | FAULT(TOOL_HANGS), 5},
        {FAULT(SUSPENSION) | FAULT(TOOL_HANGS) | FAULT(MODEL_STALL) | FAULT(TAKE_OVER), 24},
        {FAULT(CRASH) | FAULT(STARVATION) | FAULT(CLOSE), 24},
        {FAULT(MODEL_RATE) | FAULT(MODEL_ERROR) | FAULT(SHORTAGE) | FAULT(CLOCK), 12},
    };
    uint64_t theme = roll(COUNT_OF(themes));
    schedule.left = between(1, themes[theme].most);
    for (size_t i = 0; i < FAULT_COUNT; i++) {
        schedule.odds[i] = themes[theme].faults >> i & 1 ? kinds[i].odds / 4 + 1 : 0;
    }
}

/* A run with every fault at once dies young. Leaving some out lets the others reach further. */
void faults_at_random(void)
{
    schedule = (struct schedule){.left = between(1, MOST_FAULTS)};
    for (size_t i = 0; i < FAULT_COUNT; i++) {
        if (one_in(2)) schedule.odds[i] = (kinds[i].odds << roll(4)) / 4 + 1;
    }
    if (plan_has(WITH_MIGRATION) && one_in(2)) schedule.begins_at = UINT64_MAX;
    if (!plan_has(WITH_SCHEDULER) || plan_has(WITH_MIGRATION)) return;
    /* Several processes that start and look for work would use them up before any tool ran. */
    schedule.begins_at = one_in(2) ? roll(100) : UINT64_MAX;
    uint64_t rarity = between(1, 6);
    for (size_t i = FAULT_CRASH; i <= FAULT_DISK_FULL; i++) schedule.odds[i] *= rarity;
    if (one_in(4)) choose_theme();
}

void faults_outside_only(void)
{
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
        bool is_outside =
            (fault >= FAULT_MODEL_ERROR && fault <= FAULT_TOOL_HANGS) || fault >= FAULT_SUBMIT;
        if (!is_outside) schedule.odds[fault] = 0;
    }
}

void faults_at_point(enum fault fault, uint64_t point)
{
    schedule = (struct schedule){.left = 1, .is_sweep = true};
    if (plan_has(WITH_MIGRATION)) schedule.begins_at = UINT64_MAX;
    schedule.countdown[fault] = point;
}

void faults_stop(void)
{
    schedule.left = 0;
}

void faults_note_call(uint64_t duration_ms)
{
    if (!plan.is_serving || schedule.is_sweep) return;
    schedule.begins_at = 0;
    if (one_in(2)) schedule.tense_until = world.now + duration_ms;
}

void faults_note_migration(bool begins)
{
    schedule.begins_at = 0;
    schedule.tense_until = begins ? UINT64_MAX : 0;
    if (!begins && schedule.is_sweep) faults_stop();
}

bool strikes(enum fault fault)
{
    if (schedule.left == 0 || world.now < schedule.begins_at) return false;
    bool is_due = schedule.countdown[fault] > 0 && --schedule.countdown[fault] == 0;
    uint64_t odds = schedule.odds[fault];
    if (world.now < schedule.tense_until && odds >= RARE) odds /= 8;
    if (!is_due && (odds == 0 || !one_in(odds))) return false;
    schedule.left--;
    schedule.struck[fault]++;
    TRACE(NULL, "!!! ", kinds[fault].name);
    return true;
}

uint64_t struck(enum fault fault)
{
    return schedule.struck[fault];
}

bool faults_kill(struct node *node)
{
    if (!node->dead && strikes(FAULT_CRASH)) node->dead = true;
    if (!node->dead && disk_has_tail() && strikes(FAULT_POWER_CUT)) nodes_lose_power();
    return node->dead;
}

/* Long enough for another process to get in first, and at times for every deadline to pass. */
static void suspend(struct node *node)
{
    node->wakes_at = world.now + between(20, one_in(4) ? 3 * PATIENCE_MS : 150);
    plan.has_stood_still = true;
    TRACE(node, "is suspended for ", node->wakes_at - world.now, " ms");
    /* What is left of a backoff may begin only when it wakes. */
    node_excuse(node,
                node->wakes_at - world.now + MAX_OF(node->excused_until, world.now) - world.now);
}

/* A lease lasts so much longer, and every look meanwhile is a step, so it is not by hours. */
static void set_clock_back(void)
{
    uint64_t lost_ms = between(1000, 3000);
    workers_doubt_all();
    world.set_back += lost_ms;
    TRACE(NULL, "the wall clock loses ", lost_ms, " ms");
}

static struct book *any_book(void)
{
    struct book *chosen = NULL;
    uint64_t choices = 0;
    for (struct book *book = books; book != NULL; book = book->next) {
        if (book->fold.head != NULL && one_in(++choices)) chosen = book;
    }
    return chosen;
}

void faults_disturb(struct node *node)
{
    if (schedule.left == 0 || faults_kill(node) || node->closing) return;
    if (strikes(FAULT_SUSPENSION)) suspend(node);
    if (strikes(FAULT_CLOSE)) later(0, node, node_close, node);
    if (node->replica != NULL && strikes(FAULT_CLOCK)) set_clock_back();
    struct book *book = node->replica != NULL ? any_book() : node->book;
    if (book == NULL || book->removed) return;

    bool has_rival = !plan_has(WITH_NO_SHARING) && strikes(FAULT_SECOND_OWNER);
    if (has_rival && node->replica != NULL) replicas_add_spare(node->replica);
    if (has_rival && node->replica == NULL) owners_add(book);
    if ((has_rival || users_intrude(book)) && !one_in(3)) suspend(node);
}
