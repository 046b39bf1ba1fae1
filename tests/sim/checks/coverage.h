/* coverage.h: what runs must get to, besides each fault and each kind of record. A simulator that
 * has stopped reaching one of these would pass in silence. */
#ifndef CAIRN_SIM_CHECKS_COVERAGE_H
#define CAIRN_SIM_CHECKS_COVERAGE_H

#include "sim/world.h"

/* clang-format off */
#define COVERAGE(X)                                                         \
    X(REMOTE_EFFECT,  "ran a tool on a hand")                               \
    X(BLOB,           "stored a large value by reference")                  \
    X(BATCH,          "committed to two scopes in one transaction")         \
    X(FULL_SLOTS,     "had a turn wait for a slot")                         \
    X(BACKLOG,        "had more due turns than a sweep lists at once")      \
    X(EVICTION,       "released an idle session")                           \
    X(LOCK_FAILOVER,  "took a turn from a worker whose lock had ended")     \
    X(LEASE_FAILOVER, "took a turn from a worker whose lease had run out")  \
    X(RECALL,         "committed a result from an earlier instance")        \
    X(DRAIN,          "let a call finish in a drain")                       \
    X(QUIET_START,    "started with only waiting turns")                    \
    X(PACE,           "held a session back for another's 429")              \
    X(WATCH,          "published another writer's event to a watcher")      \
    X(OLD_WORK,       "migrated a turn that was running")                   \
    X(JOINT_MIGRATION, "had two living instances share a migration")        \
    X(ON_REQUEST,     "drove a session on request")                         \
    X(ALARM,          "resumed a session by the host's own timer")     \
    X(ANSWER,         "made an answer the result of a call")                \
    X(EARLY_ANSWER,   "kept an answer that came before its call suspended") \
    X(SAVING_ANSWER,  "took an answer for a call that a crash had lost")    \
    X(REFUSED_ANSWER, "turned away a second or a late answer")              \
    X(NESTED_ANSWER,  "answered a call of a cell or a subagent")            \
    X(DEADLINE,       "ended a call at its deadline")                       \
    X(EDIT,           "ran a call with an edited input")                    \
    X(LISTING,        "listed approvals on several pages")                  \
    X(OVERTAKING,     "ran a turn while an older one was for later")        \
    X(FAR_EVICTION,   "released a session that waits for a far time")       \
    X(CONTEXT,        "gave a tool its turn's context")                     \
    X(REPAIR,         "completed a turn after a repair")                    \
    X(CARRY_ON,       "retried a turn whose prompt had stayed")             \
    X(REWOUND_CALL,   "told the model of a call that was rewound")          \
    X(REWOUND_SUMMARY, "rewound past a rewrite")                            \
    X(FALLBACK,       "had a fallback answer")                              \
    X(PRUNING,        "pruned a session")
/* clang-format on */

enum coverage {
#define DECLARE_COVERAGE(point, text) COVERS_##point,
    COVERAGE(DECLARE_COVERAGE)
#undef DECLARE_COVERAGE
        COVERAGE_COUNT
};

#define COVERED(point) (UINT64_C(1) << COVERS_##point)
#define COVER(point) (world.covered |= COVERED(point))

#endif
