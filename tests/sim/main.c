/* The simulator's command line. docs/testing.md describes it.
 *
 * Runs take place in child processes, so that whatever ends one, a violation, a sanitizer or a loop
 * without end, the parent can name it and show its last steps. */
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/checks/coverage.h"
#include "sim/checks/ledger.h"
#include "sim/run.h"

enum {
    DEFAULT_SEEDS = 1500,
    DEFAULT_ENDINGS = 500,
    SHOWN_STEPS = 60,
    SECONDS_FOR_A_RUN = 60,
    EXIT_USAGE = 2
};

static const char usage[] =
    "usage: sim                             the main sweeps, 500 endings and 1500 seeds\n"
    "       sim seeds COUNT [FIRST]\n"
    "       sim faults COUNT [FIRST]        seeds until so many faults have struck\n"
    "       sim endings COUNT [FIRST]       seeds, with a crash after each last decision\n"
    "       sim sweep [SCENARIO [FAULT]]\n"
    "       sim trace SEED [ENDING]\n"
    "       sim trace SCENARIO FAULT POINT\n";

/* Recording a stack for each allocation, and holding on to freed memory for longer than a run
 * lasts, would take a third of the time. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "malloc_context_size=0:quarantine_size_mb=8:allocator_release_to_os_interval_ms=-1";
}

/* What a child is doing, in memory that its parent shares. */
struct progress {
    struct run run;
    uint64_t steps;
};

struct job {
    bool sweeps;
    const struct scenario *scenario; /* NULL for all. */
    uint64_t swept;                  /* A bit for each fault, or 0 for a scenario's main ones. */
    uint64_t first_seed, seeds, faults;
    uint64_t endings; /* Seeds. */
    pid_t worker;
    struct progress *progress;
};

static struct progress *progress;

static struct progress *share_progress(void)
{
    void *shared =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) exit(EXIT_FAILURE);
    return shared;
}

static uint64_t simulate(struct run run, uint64_t trace_from)
{
    alarm(SECONDS_FOR_A_RUN);
    progress->run = run;
    return run_simulation(&run, trace_from, &progress->steps);
}

/* A run that crashes after a decision needs the one that did not. */
static void repeat(struct run run, uint64_t trace_from)
{
    if (run.tests_endings && run.point > 0) {
        simulate((struct run){run.seed, .tests_endings = true}, UINT64_MAX);
    }
    simulate(run, trace_from);
}

static bool run_endings(const struct job *job)
{
    uint64_t total = 0;
    for (uint64_t seed = job->first_seed; seed < job->first_seed + job->endings; seed++) {
        struct run run = {seed, .tests_endings = true};
        uint64_t decisions = simulate(run, UINT64_MAX);
        for (run.point = 1; run.point <= decisions; run.point++) simulate(run, UINT64_MAX);
        total += decisions;
    }
    printf("%" PRIu64 " seeds, %" PRIu64 " crashes after a last decision\n", job->endings, total);
    return total > 0;
}

/* The shorter run of the first two that show what the scenario is about. */
static uint64_t seed_of(const struct scenario *scenario)
{
    uint64_t first = 0;
    uint64_t first_steps = 0;
    for (uint64_t seed = 1; seed < DEFAULT_SEEDS; seed++) {
        simulate((struct run){seed, scenario}, UINT64_MAX);
        if ((scenario->kinds & ~kinds_written) + (scenario->covers & ~world.covered) != 0) continue;
        if (first != 0) return world.steps < first_steps ? seed : first;
        first = seed;
        first_steps = world.steps;
    }
    printf("no seed suits the scenario %s\n", scenario->name);
    exit(EXIT_FAILURE);
}

/* Each sweep ends with the first run that has no such point left. */
static void sweep(const struct job *job, const struct scenario *scenario)
{
    uint64_t seed = seed_of(scenario);
    uint64_t points = 0;
    uint64_t swept = job->swept != 0 ? job->swept : scenario->main_faults;
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
        for (uint64_t point = 1; swept >> fault & 1; point++, points++) {
            simulate((struct run){seed, scenario, fault, point}, UINT64_MAX);
            if (struck(fault) == 0) break;
        }
    }
    printf("sweep of %s: %" PRIu64 " points\n", scenario->name, points);
}

static bool reached_everything(const uint64_t *faults, uint64_t kinds, const uint64_t *covered)
{
    static const char *const points[] = {
#define LIST_COVERAGE(point, text) text,
        COVERAGE(LIST_COVERAGE)
#undef LIST_COVERAGE
    };
    static const enum record_kind all[] = {
#define LIST_KIND(kind, name, field, traits) RECORD_##kind,
        RECORD_KINDS(LIST_KIND)
#undef LIST_KIND
    };
    bool reached = true;
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
        printf("%9" PRIu64 " %-16s%s", faults[fault], fault_name(fault),
               fault % 3 == 2 || fault + 1 == FAULT_COUNT ? "\n" : "");
        reached &= faults[fault] > 0;
    }
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (kinds >> all[i] & 1) continue;
        printf("no run wrote %s\n", record_name(all[i]));
        reached = false;
    }
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        printf("%9" PRIu64 " runs %s\n", covered[i], points[i]);
        reached &= covered[i] > 0;
    }
    return reached;
}

static bool run_seeds(const struct job *job)
{
    uint64_t faults[FAULT_COUNT] = {0};
    uint64_t seeds = 0;
    uint64_t steps = 0;
    uint64_t total = 0;
    uint64_t kinds = 0;
    uint64_t covered[COVERAGE_COUNT] = {0};
    for (; seeds < job->seeds || total < job->faults; seeds++) {
        simulate((struct run){job->first_seed + seeds}, UINT64_MAX);
        steps += progress->steps;
        kinds |= kinds_written;
        for (size_t i = 0; i < COVERAGE_COUNT; i++) covered[i] += world.covered >> i & 1;
        for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
            faults[fault] += struck(fault);
            total += struck(fault);
        }
    }
    printf("%" PRIu64 " seeds, %" PRIu64 " steps, %" PRIu64 " faults\n", seeds, steps, total);
    return seeds < DEFAULT_SEEDS || reached_everything(faults, kinds, covered);
}

static void start(struct job *job)
{
    progress = job->progress = share_progress();
    job->worker = fork();
    if (job->worker != 0) return;
    for (size_t i = 0; i < scenario_count && job->sweeps; i++) {
        if (job->scenario == NULL || job->scenario == &scenarios[i]) sweep(job, &scenarios[i]);
    }
    bool passed = job->seeds + job->faults == 0 || run_seeds(job);
    if (job->endings > 0) passed &= run_endings(job);
    progress->steps = 0;
    exit(passed ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool succeeds(pid_t child)
{
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool finish(const struct job *job, const char *program)
{
    if (succeeds(job->worker)) return true;
    progress = job->progress;
    if (progress->steps == 0) return false;

    struct run run = progress->run;
    pid_t tracer = fork();
    if (tracer == 0) {
        repeat(run, progress->steps - MIN_OF(progress->steps, SHOWN_STEPS));
        exit(EXIT_SUCCESS);
    }
    succeeds(tracer);
    printf("FAILED. For the whole trace: %s trace ", program);
    if (run.scenario != NULL) {
        printf("%s %s %" PRIu64 "\n", run.scenario->name, fault_name(run.fault), run.point);
    } else if (run.tests_endings) {
        printf("%" PRIu64 " %" PRIu64 "\n", run.seed, run.point);
    } else {
        printf("%" PRIu64 "\n", run.seed);
    }
    return false;
}

static _Noreturn void refuse(const char *argument)
{
    fprintf(stderr, "sim: unexpected \"%s\"\n%s", argument, usage);
    exit(EXIT_USAGE);
}

static uint64_t number_in(const char *argument)
{
    uint64_t number = 0;
    if (!slice_to_number(slice_of(argument), &number)) refuse(argument);
    return number;
}

static const struct scenario *scenario_named(const char *name)
{
    for (size_t i = 0; i < scenario_count; i++) {
        if (strcmp(scenarios[i].name, name) == 0) return &scenarios[i];
    }
    refuse(name);
}

static enum fault fault_named(const char *name)
{
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
        if (strcmp(fault_name(fault), name) == 0) return fault;
    }
    refuse(name);
}

static void trace(int count, char **words)
{
    progress = share_progress();
    if (count < 3) {
        uint64_t ending = count == 2 ? number_in(words[1]) : 0;
        repeat((struct run){number_in(words[0]), .point = ending, .tests_endings = count == 2}, 0);
        return;
    }
    struct run run = {0, scenario_named(words[0]), fault_named(words[1]), number_in(words[2])};
    run.seed = seed_of(run.scenario);
    simulate(run, 0);
}

static struct job read_job(int count, char **words)
{
    struct job job = {.swept = UINT64_MAX, .first_seed = 1};
    uint64_t *counted = strcmp(words[0], "seeds") == 0     ? &job.seeds
                        : strcmp(words[0], "faults") == 0  ? &job.faults
                        : strcmp(words[0], "endings") == 0 ? &job.endings
                                                           : NULL;
    if (strcmp(words[0], "sweep") == 0 && count <= 3) {
        job.sweeps = true;
        if (count > 1) job.scenario = scenario_named(words[1]);
        if (count > 2) job.swept = UINT64_C(1) << fault_named(words[2]);
    } else if (counted != NULL && (count == 2 || count == 3)) {
        *counted = number_in(words[1]);
        if (count == 3) job.first_seed = number_in(words[2]);
    } else {
        refuse(words[0]);
    }
    return job;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    if (argc >= 3 && argc <= 5 && strcmp(argv[1], "trace") == 0) {
        trace(argc - 2, argv + 2);
        return EXIT_SUCCESS;
    }

    struct job jobs[] = {{.sweeps = true},
                         {.first_seed = 1, .seeds = DEFAULT_SEEDS, .endings = DEFAULT_ENDINGS}};
    size_t count = argc > 1 ? 1 : COUNT_OF(jobs);
    if (argc > 1) jobs[0] = read_job(argc - 1, argv + 1);
    for (size_t i = 0; i < count; i++) start(&jobs[i]);
    bool passed = true;
    for (size_t i = 0; i < count; i++) passed &= finish(&jobs[i], argv[0]);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
