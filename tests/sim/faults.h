/* faults.h: what can go wrong, and when it does.
 *
 * Code asks `strikes(fault)` wherever that fault could happen. A seeded run answers by chance, with
 * its own choice of faults and rates. A sweep answers yes at one such point, then at the next. */
#ifndef CAIRN_SIM_FAULTS_H
#define CAIRN_SIM_FAULTS_H

#include "sim/world.h"

/* Each with its name, and the odds against it at one point in a seeded run. */
/* clang-format off */
#define FAULTS(X)                                   \
    X(CRASH,          "crash",             100)     \
    X(POWER_CUT,      "power-cut",         60)      \
    X(NO_MEMORY,      "no-memory",         600)     \
    X(SQL_FAILS,      "sql-fails",         20)      \
    X(WRITE_IN_DOUBT, "write-in-doubt",    10)      \
    X(LATE_WRITE,     "late-write",        10)      \
    X(REORDER,        "reorder",           10)      \
    X(DISK_FULL,      "disk-full",         30)      \
    X(MODEL_ERROR,    "model-error",       8)       \
    X(MODEL_RATE,     "model-rate-limit",  10)      \
    X(MODEL_CUT,      "model-cut",         25)      \
    X(MODEL_STALL,    "model-stall",       60)      \
    X(MODEL_REFUSES,  "model-refuses",     10)      \
    X(TOOL_HANGS,     "tool-hangs",        10)      \
    X(LINK_CUT,       "link-cut",          4)       \
    X(SEND_REFUSED,   "send-refused",      6)       \
    X(HAND_RESTARTS,  "hand-restarts",     5)       \
    X(LATE,           "late-answer",       5)       \
    X(SECOND_OWNER,   "second-owner",      80)      \
    X(STARVATION,     "no-memory-in-call", 6)       \
    X(OUTAGE,         "storage-outage",    300)     \
    X(SHORTAGE,       "shortage",          15)      \
    X(CLOCK,          "clock-set-back",    300)     \
    X(NO_EXECUTOR,    "prepare-fails",     10)      \
    X(DUPLICATE,      "duplicate-answer",  80)      \
    X(SUSPENSION,     "suspension",        100)     \
    X(CLOSE,          "close",             100)     \
    X(SUBMIT,         "stray-submit",      150)     \
    X(CANCEL,         "stray-cancel",      100)     \
    X(STEER,          "stray-steer",       60)      \
    X(TAKE_OVER,      "stray-take-over",   100)     \
    X(WATCH,          "stray-watch",       150)     \
    X(RESOLVE,        "stray-resolve",     10)      \
    X(REWIND,         "stray-rewind",      60)      \
    X(PRUNE,          "stray-prune",       40)      \
    X(APPROVE,        "stray-approve",     10)
/* clang-format on */

enum fault {
#define DECLARE_FAULT(fault, name, odds) FAULT_##fault,
    FAULTS(DECLARE_FAULT)
#undef DECLARE_FAULT
        FAULT_COUNT
};

#define FAULT(name) (UINT64_C(1) << FAULT_##name)

const char *fault_name(enum fault fault);

void faults_at_random(void);
void faults_outside_only(void); /* Keeps those of the model, the tools and the users. */
void faults_at_point(enum fault fault, uint64_t point); /* From 1. */
void faults_stop(void);

/* A tool call begins. Where processes serve, rare faults are likelier until its result is in. */
void faults_note_call(uint64_t duration_ms);

/* The migration is about to begin, or is over. A sweep of it has no points before or after. */
void faults_note_migration(bool begins);

bool strikes(enum fault fault);

/* How often it has struck in this run. */
uint64_t struck(enum fault fault);

/* The process may die here, alone or with the machine. Returns whether it is dead. There is such a
 * point before each callback and before each thing that a host does about one, so there is also one
 * after each. */
bool faults_kill(struct node *node);

/* Whatever may happen to a process between two things that it does. */
void faults_disturb(struct node *node);

#endif
