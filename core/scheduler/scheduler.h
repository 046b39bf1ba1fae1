/* scheduler.h: which sessions run here and now. docs/scheduler.md has the rules that it keeps.
 *
 *   a command, sweep.c or a timer --wakes--> take_up.c --> slots.c --> opening.c --> turn/driver.h
 *                                              |   `--> worker.c: does its driver still live?
 *                                              `--> ownership.c: is it ours?
 *
 * Each scope in memory has a scope_queue, which is one task. changes.c notices what other writers
 * do to those, and eviction.c frees them. Until scheduler_serve, it only orders commands, and
 * drives the one scope that `open` names when it is told to. On Postgres, fleet.c and home.c share
 * the work with other machines. */
#ifndef CAIRN_SCHEDULER_SCHEDULER_H
#define CAIRN_SCHEDULER_SCHEDULER_H

#include "scheduler/changes.h"
#include "scheduler/eviction.h"
#include "scheduler/fleet.h"
#include "scheduler/scope_queue.h"
#include "scheduler/sweep.h"
#include "scheduler/worker.h"

/* docs/bridge.md describes each, under `serve`. The slices last as long as the instance. */
struct serving {
    struct slice owner;
    struct slice former_owner;
    uint64_t concurrency;
    uint64_t active_bytes;
    uint64_t idle_ms; /* UINT64_MAX for ever. */
    uint64_t idle_bytes;
    uint64_t lease_ms;
    uint64_t least_coalesce_ms; /* 0 if the config sets `event_coalesce_ms`, which then holds. */
    enum liveness liveness;
    bool drives;
    bool has_timers;
    bool only_submitted;
    bool on_request;
    bool host_keeps_results;
};

struct scheduler {
    struct bridge *bridge;
    struct store *store;
    struct config config;
    struct paces pace;
    bool is_serving;
    struct serving serving;

    struct hash_table by_name;
    struct list all;
    size_t commanded_count; /* Queues that have a command. */
    size_t busy_count;      /* Those, and those that are active. */
    struct list active;     /* Those that are not resting, in the order that they woke. */
    uint64_t activations;   /* How many have ever woken. */

    struct list line; /* Those that wait for a slot. */
    uint64_t slots_taken;
    uint64_t active_bytes;       /* Of the conversations that have a slot. */
    struct scope_queue *suspect; /* SL2 of slots.h */

    struct worker worker;
    struct sweep sweep;
    struct changes changes;
    struct eviction eviction;
    struct fleet fleet;

    bool is_draining;
    uint64_t drain_until;
};

void scheduler_init(struct scheduler *scheduler, struct store *store);
void scheduler_free(struct scheduler *scheduler);

/* From now on it drives whatever its owner is sent. `config` has been read. */
void scheduler_serve(struct scheduler *scheduler, const struct serving *serving);

/* The store is ready for the commands that waited, or with a `fault` they fail. */
void scheduler_note_store(struct scheduler *scheduler, const struct fault *fault);

/* Starts nothing new, and gives each session up once its running work has ended or `drain_ms` have
 * passed. */
void scheduler_drain(struct scheduler *scheduler, uint64_t drain_ms);

/* Whether a drain is over, and no lease is held. */
bool scheduler_has_drained(struct scheduler *scheduler);

/* Every session that is awake reads its log before it does anything else. */
void scheduler_reread_active(struct scheduler *scheduler);

/* Ends the links to hands, and with them any `attach` that is under way. */
void scheduler_drop_links(struct scheduler *scheduler);

/* Tells the host of a failure that no command is there to receive. `scope` may be empty. */
void scheduler_report(struct scheduler *scheduler, struct slice scope, const struct fault *fault,
                      bool is_final);

#endif
