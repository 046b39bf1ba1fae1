/* run.h: a turn while it is being driven. `struct turn` is what the log says of it, and survives a
 * crash. `struct turn_run` is what this instance is doing about it, and need not.
 *
 *                      .------- a failure to try again, a summary, or more input -------.
 *                      v                                                                |
 *   STARTING ----> PREPARING --request--> REQUESTING --+-- a reply without calls -------+--> result
 *                      ^                               | a reply with calls
 *                      `--- every call answered -- CALLING
 *
 *   after a crash or a wait       STARTING --> RETRACTING, if a reply was cut off --> where it was
 *   from any phase, and back      LOADING, BLOCKED
 *   from any phase, for good      FAILING --> ENDING --> result;  a cancel --> ENDING --> result
 *
 * RN1. The phase is worked out for each step from the turn and the run, and is never stored. A step
 *      whose commit is lost therefore leaves no phase to undo (D2). */
#ifndef CAIRN_TURN_RUN_H
#define CAIRN_TURN_RUN_H

#include "model/context/omission.h"
#include "model/provider/lookup.h"
#include "turn/driver.h"
#include "turn/question.h"

/* If several apply, the first one is the turn's phase. */
enum turn_phase {
    TURN_STARTING,   /* This driver has yet to write its `running`. */
    TURN_RETRACTING, /* The log has deltas of a request that is no longer out. */
    TURN_ENDING,     /* It is cancelled or bound to fail, and its work is being wound down. */
    TURN_FAILING, /* It has passed a limit or has bad settings, and the log does not say so yet. */
    TURN_BLOCKED, /* Its tools need something that this instance lacks. */
    TURN_LOADING, /* Its conversation is being read. A read under way goes before all else. */
    TURN_REQUESTING, /* A model request is out, or its outcome has yet to be committed. */
    TURN_CALLING,    /* A call that the model made is open. */
    TURN_PREPARING,  /* It waits out a retry, takes input, fits the context and sends a request. */
};

/* What a finished request means for the run, once its records are committed. */
enum verdict {
    VERDICT_NONE,
    VERDICT_ANSWERED,
    VERDICT_SUMMARISED,
    VERDICT_ABORTED,
    VERDICT_RETRY,
    VERDICT_SWITCH,     /* Another model is asked. */
    VERDICT_ADAPTED,    /* The next request will leave out what was refused. */
    VERDICT_SHRINK,     /* It was too large. */
    VERDICT_SET_ASIDE,  /* Something in the history may be to blame. */
    VERDICT_NO_SUMMARY, /* Trim instead. */
    VERDICT_FAIL,
};

/* How much of a reply's text and reasoning. */
struct progress {
    size_t text;
    size_t reasoning;
};

/* One model request. */
struct attempt {
    struct exchange *exchange; /* NULL between requests. */
    struct request request;
    struct prefix prefix;
    uint64_t number;
    uint64_t input_tokens; /* A high guess. */
    bool is_short_of_room; /* The window, and no setting, decided its output limit. */
    bool is_nudged;        /* It ends in a note that asks for an answer. */
    bool has_span;         /* That has yet to end. */
    bool has_settings;     /* The context has its `request.settings`. */
    bool for_summary;
    bool is_minimal;                  /* No request could be smaller. */
    struct rewrite_plan rewrite_plan; /* for_summary: what stays after the summary. */

    /* What was sent in place of the conversation's context, if anything. A rewrite that loses
     * history is only a trial: it is journaled with the reply, so a request that fails anyway costs
     * none.
     */
    struct context trial_context;
    struct rewritten_record rewritten; /* Has a `reason` if that is a rewrite. */

    struct progress committed;
    struct progress staged;
    uint64_t next_flush_at;

    /* Once it has ended. */
    bool is_reviewed;
    bool is_cut;                   /* By the output limit or the window. */
    bool was_adapted;              /* The profile has learned from its failure. */
    const struct failure *failure; /* NULL if the reply can be used. */
    struct facts lessons;          /* What will be in the database with its reply. */
    enum verdict verdict;          /* Of the staged records. */
};

/* What has gone wrong since the last reply. */
struct request_failures {
    unsigned overflows;
    struct bulk ceiling;
    const struct omission *omission; /* The last one tried for a refused history. */
    uint64_t refused_tokens;         /* The size of the request that first needed one. */
    unsigned output_halvings;
    unsigned empty_replies;
    bool summarised;
    bool summary_failed;
};

struct turn_run {
    struct pointer_entry by_turn;
    struct driver *driver;
    const struct tool_ops *tools;
    const struct turn *turn;
    struct conversation *conversation;
    struct arena *scratch;
    const struct limits *limits;
    struct arena arena;
    const struct config *model;     /* The driver's config or one of its fallbacks, */
    struct profile *profile;        /* and what has been learned of that. */
    bool refuses_temperature;       /* A fallback has. */
    struct model_settings settings; /* The config's, under those of its root turn. */
    struct tool *allowed;           /* Those that `settings.tools` leaves, or NULL. */
    size_t allowed_count;
    struct prefix prefix; /* Of the request that is being made. */
    struct question question;
    struct lookup lookup;
    struct pace_ticket ticket;
    uint64_t retry_at;       /* The turn's, when it was last seen, */
    uint64_t retry_deadline; /* and that time on the monotonic clock. */

    struct attempt attempt;
    struct request_failures request_failures;
    struct buffer cause; /* The message of the last failure that was worked round. */
    struct slice settings_error;
};

struct turn_run *run_new(struct driver *driver, const struct turn *turn);

/* Aborts its work. Takes NULL. */
void run_free(struct turn_run *run);

void run_step(struct turn_run *run);

/* What it staged in its last step is in the log. */
void run_committed(struct turn_run *run);

/* Stages `record` as part of this turn, and of its conversation unless the record names another. */
void run_stage(struct turn_run *run, struct record record);

/* Stages a message to the model from cairn itself. `note` is escaped. */
void run_stage_note(struct turn_run *run, struct slice note);

/* Stages the decision that the turn fails, so that a crash cannot undo it. */
void run_fail(struct turn_run *run, const char *kind, struct slice cause);

static inline bool run_has_staged(const struct turn_run *run)
{
    return scope_has_staged(run->driver->scope);
}

static inline struct pace *run_pace(const struct turn_run *run)
{
    return &run->driver->orders.pace->of[run->model->fallback];
}

/* Whether the attempt's failure may concern only this user's account. */
static inline bool run_fails_alone(const struct turn_run *run)
{
    enum failure_kind kind = run->attempt.failure->kind;
    return run->model->keys_by_context && run->turn->root->context.len > 0 &&
           (kind == FAILURE_RATE || kind == FAILURE_QUOTA);
}

/* Whether a final reply would leave something unanswered. */
bool run_expects_input(const struct turn_run *run);

#endif
