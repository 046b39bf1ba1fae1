/* plan.h: what a run is about, and the settings that follow from it. */
#ifndef CAIRN_SIM_PLAN_H
#define CAIRN_SIM_PLAN_H

#include "sim/world.h"

enum feature {
    WITH_APPROVALS = 1 << 0,
    WITH_SUBAGENTS = 1 << 1,
    WITH_SMALL_WINDOW = 1 << 2,
    WITH_VALUE_LIMIT = 1 << 3,
    WITH_TIGHT_LIMITS = 1 << 4,
    WITH_UPGRADES = 1 << 5, /* Each open may bring another provider, session, prompt or tools. */
    WITH_TWO_SCOPES = 1 << 6,
    WITH_COPIES = 1 << 7,
    WITH_SOCKET = 1 << 8,
    WITH_NO_SHARING = 1 << 9, /* One process at a time, which says `shared: false`. */
    WITH_PATIENCE = 1 << 10,  /* `limits.attempts` is not set. */
    WITH_HABITS = 1 << 11,    /* The server refuses optional fields, searches, and says nothing. */
    WITH_ORDER = 1 << 12,     /* One tool is serial. */
    /* Format 1 has none of these, so they wait for the migration: see plan_offers. */
    WITH_ANSWERS = 1 << 13,   /* Tools suspend, and tell of their progress. */
    WITH_EDITS = 1 << 14,     /* Of the input that is approved. */
    WITH_LATER = 1 << 15,     /* Turns for a later time. */
    WITH_CONTEXTS = 1 << 16,  /* And a turn's own instructions and tools. */
    WITH_OUTPUT = 1 << 17,    /* Turns whose answer must fit a schema. */
    WITH_REVISIONS = 1 << 18, /* `retry` and `rewind`. */
    WITH_PRUNING = 1 << 19,
    WITH_FALLBACKS = 1 << 20, /* And prices. */
    /* At most one of these. */
    WITH_LOCAL_CELLS = 1 << 21,
    WITH_EXECUTOR = 1 << 22,
    WITH_HAND = 1 << 23,
    WITH_CELLS = WITH_LOCAL_CELLS | WITH_EXECUTOR | WITH_HAND,
    /* The first reply, and the first after faults stop, have more deltas than may stay unsynced. */
    WITH_CHATTER = 1 << 24,
    WITH_SCHEDULER = 1 << 25, /* Processes `serve`. Otherwise each opens one scope. */
    WITH_MIGRATION = 1 << 26, /* host/format1.h. None serves until then. */
};

enum provider_name { CLAUDE, CHAT, CODEX, PROVIDER_COUNT };
enum liveness { BY_LOCK, BY_LEASE, ALONE };

enum {
    VALUE_LIMIT = 1024,
    ATTEMPTS = 3,
    RECOVERIES = 3,
    REPAIRS = 2,
    TIGHT_STEPS = 3,
    TIGHT_PARALLEL_CALLS = 2,
    UNSYNCED_SPAN = 1024, /* docs/format.md */
    WINDOW_BYTES = 4000,  /* Of messages, past which the provider refuses a request. */
    PATIENCE_MS = 1500,   /* For a response or a tool. */
    WAIT_MS = 1000,       /* A longer wait parks a turn. */
    LOOK_MS = 250,        /* docs/scheduler.md */
    LEASE_MS = 600,
    FAR_MS = 60000, /* A session that waits for longer may leave memory. */
    USUAL_SESSIONS = 8,
    LONGEST_BACKOFF_MS = 3300, /* Of the scheduler, after a failure. */
};

#define SPARE_MODEL "spare"
enum { SPARE_PRICE = 3 }; /* Dollars for a million tokens of any kind. */

#define FIRST_OWNER "shop"
#define SECOND_OWNER "bill \"ing\""

/* Past `image_bytes` under tight limits. */
#define LARGE_IMAGE "iVBORw0KGgoAAAANSUhEUgAA"

struct replica;

struct plan {
    unsigned features;
    enum provider_name provider;
    unsigned prompts;
    unsigned rounds; /* Replies with calls, in all. */

    /* WITH_SCHEDULER */
    unsigned sessions;
    unsigned replicas;
    enum liveness liveness;
    bool has_unnamed;   /* Two of its owners are digests, as of agents without a name. */
    unsigned linger_ms; /* For so long after a write, idle timers run with nothing to find. */

    bool has_chattered;
    bool is_serving;
    bool has_stood_still; /* Some process has. */
    bool was_old;         /* The database has been in format 1. */
};

extern struct plan plan;

static inline bool plan_has(unsigned features)
{
    return (plan.features & features) != 0;
}

static inline bool plan_offers(unsigned features)
{
    return plan_has(features) && (plan.was_old || !plan_has(WITH_MIGRATION));
}

/* How long to wait for a deadline or a time: within `wait_ms`, past it, or rarely past FAR_MS. */
uint64_t plan_choose_wait_ms(void);

/* A plain one has neither a scheduler nor a migration. */
struct plan plan_at_random(bool is_plain);

/* The commands that begin a process. */
struct slice plan_configure(bool takes_spans);
struct slice plan_open(struct slice scope);
struct slice plan_serve(const struct replica *replica, bool keeps_results);

#endif
