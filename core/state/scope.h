/* scope.h: one log, this instance's place in it, and the only way to append to it.
 *
 *            .--refresh--> FINDING --> READING --.
 *   IDLE ----+                            ^      +--> IDLE, and the user hears the outcome
 *            `--commit---> WRITING -------+------'
 *                                   if it fails
 *
 * A1. Commit, then act. Whoever wants to write reads `state`, stages records in a draft and
 *     changes nothing. Records reach `state`, the observer and the host only once committed.
 * A2. A write that reports failure may have landed, or may have lost a race. The log is read
 *     before anything else is done, and says which. If its position is still free it may yet land,
 *     so it is sent again, byte for byte, until that is decided. Other records in its place could
 *     lose to it, and their author would then act on both.
 * A3. A cursor never names two events. No more than UNSYNCED_SPAN positions are ever unsynced, and
 *     only while a turn is unfinished. An instance that finds one skips that many in its first
 *     commit, in case they were published and then lost. */
#ifndef CAIRN_STATE_SCOPE_H
#define CAIRN_STATE_SCOPE_H

#include "journal/log.h"
#include "state/state.h"

enum scope_phase { SCOPE_IDLE, SCOPE_FINDING, SCOPE_READING, SCOPE_WRITING, SCOPE_BACKING_OFF };

/* What became of a write that reported failure (A2). */
enum draft_fate { DRAFT_NONE, DRAFT_IN_DOUBT, DRAFT_LANDED, DRAFT_OVERTAKEN };

enum scope_outcome {
    SCOPE_FRESH,     /* The refresh is done. */
    SCOPE_COMMITTED, /* The draft is in the log and has been applied. */
    SCOPE_STALE,     /* It is not. The state is fresh: decide again. */
    SCOPE_FAILED,
};

struct scope_report {
    enum scope_outcome outcome;
    struct tables lookups;     /* SCOPE_FRESH: the rows for `put_lookups`. */
    const struct fault *fault; /* SCOPE_FAILED */
};

/* Whoever has the scope until it is idle again. */
struct scope_user {
    const char *operation;
    bool creates;  /* A refresh makes the scope if there is none. */
    bool persists; /* It waits out a failure of the database, however long. */
    /* Optional. Statements to run with a refresh, in the transaction that finds the log's end. */
    void (*put_lookups)(struct scope_user *user, struct buffer *out);
    /* The scope is idle by now, and may be used again at once. */
    void (*done)(struct scope_user *user, const struct scope_report *report);
};

/* Sees each record just before `state` does; NULL when the scope turns out to have been removed. */
struct scope_observer {
    void (*observe)(struct scope_observer *observer, const struct record *record);
};

/* Says before each commit for how long a turn that it makes due is kept from other workers. */
struct scope_attendant {
    uint64_t (*reserve_ms)(struct scope_attendant *attendant);
};

struct scope {
    struct store *store;
    struct buffer name;
    uint64_t id;               /* 0 if it has not been found. */
    uint64_t position;         /* Where the next commit goes, as far as this instance has read. */
    uint64_t last_context;     /* Of the commit before that. */
    struct row_mark last_row;  /* L5 */
    uint64_t reaches;          /* For the first scan. */
    struct buffer later_turns; /* Those that a load has yet to read, one to a line. */
    struct state state;
    struct scope_observer *observer;
    struct scope_attendant *attendant;

    enum scope_phase phase;
    struct scope_user *user;
    struct host_wait wait;

    struct scan scan;
    struct buffer lookups;
    bool loaded;        /* It has been read to the end once; what comes later is news. */
    bool was_absent;    /* A reader has waited for it to exist, so all that is in it is news. */
    bool tail_in_doubt; /* A3 */
    uint64_t unsynced;  /* At most so many positions follow its last sync. */
    uint64_t used_at;

    struct draft draft;
    size_t draft_rows;
    enum draft_fate fate;
    struct buffer error; /* What the database last said. */
    bool resends;        /* After backing off, and not another read. */
    unsigned failures;   /* In a row. */
    uint64_t retry_at;
};

struct scope *scope_new(struct store *store, struct slice name);
void scope_free(struct scope *scope);

/* What stands for a scope in a notice, and in the table of those in memory. */
static inline uint32_t scope_name_hash(struct slice name)
{
    return (uint32_t)slice_hash(name);
}

static inline bool scope_is_idle(const struct scope *scope)
{
    return scope->phase == SCOPE_IDLE;
}

/* Why the database keeps failing a user that persists, or nothing. */
struct slice scope_outage(const struct scope *scope);

/* Call whenever its task runs. */
void scope_poll(struct scope *scope);

/* These four need an idle scope, and the last two a refreshed one. */
void scope_refresh(struct scope *scope, struct scope_user *user);
void scope_forget(struct scope *scope); /* The next refresh reads it anew and publishes nothing. */
void scope_stage(struct scope *scope, const struct record *record);
void scope_commit(struct scope *scope, struct scope_user *user);

static inline bool scope_has_staged(const struct scope *scope)
{
    return scope_is_idle(scope) && scope->draft.record_count > 0;
}

/* The seq that the next staged event will have. Call only if a record is about to be staged. */
uint64_t scope_next_seq(struct scope *scope);

#endif
