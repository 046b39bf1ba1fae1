/* run.h: one simulated run, from an empty database to the last process's exit.
 *
 * Faults strike until their number is spent. All work must then finish by itself, a last prompt to
 * each scope must be answered, and every event must page back as it was published. */
#ifndef CAIRN_SIM_RUN_H
#define CAIRN_SIM_RUN_H

#include "sim/faults.h"
#include "sim/plan.h"

/* A small plan whose every fault point is tried in turn. */
struct scenario {
    const char *name;
    struct plan plan;
    uint64_t kinds;       /* Of record, which it must write when nothing goes wrong, */
    uint64_t covers;      /* and the points of checks/coverage.h that it must reach. */
    uint64_t main_faults; /* Those that are swept by default. */
};

extern const struct scenario scenarios[];
extern const size_t scenario_count;

struct run {
    uint64_t seed;
    /* If set, the run has this plan, and one fault at one point or, at point 0, none. */
    const struct scenario *scenario;
    enum fault fault;
    uint64_t point;
    bool tests_endings; /* No process fails but at decision number `point`, if that is not 0. */
};

/* Ends the process on a violation. `*steps` follows the run, and outlives a crash of it.
 * Returns the number of decisions that it found, if it was to look for them. */
uint64_t run_simulation(const struct run *run, uint64_t trace_from, volatile uint64_t *steps);

#endif
