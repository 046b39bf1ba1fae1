/* state.h: the unfinished work of a scope, as a fold over its records.
 *
 * F1. state_apply is the only thing that changes it, and it is given committed records only. Live
 *     work and replay therefore cannot disagree, and there is never anything to roll back.
 * F2. The fold may begin at any commit up to the oldest unfinished turn: records of a turn it does
 *     not know are passed over.
 * invariants.h has the rest, and checks them. Nothing here points at live work.
 *
 *   turn:  for later --due--> queued --running--> running --result--> gone
 *
 *   call:              .---------tool.held---------.
 *                      v                           |
 *        tool.call --> READY --tool.started--> STARTED --tool.suspended--> SUSPENDED
 *                       | ^
 *    approval.requested v | approved
 *                      ASKING --denied--> DENIED          tool.result ends it in any state
 */
#ifndef CAIRN_STATE_STATE_H
#define CAIRN_STATE_STATE_H

#include "journal/records/attempts.h"
#include "journal/records/calls.h"
#include "journal/records/conversations.h"
#include "journal/records/turns.h"
#include "state/repeats.h"

enum call_state { CALL_ASKING, CALL_READY, CALL_STARTED, CALL_SUSPENDED, CALL_DENIED };

/* A tool call that has no result yet. */
struct call {
    struct call *next;
    struct arena arena;
    struct slice id; /* cairn's own `call_id`. */
    struct slice tool;
    struct slice input;   /* The model's, unless it `is_edited`. */
    struct slice checked; /* The input as the host's check left it, once something rests on that. */
    struct slice parent;  /* The `call_id` of the cell that made it, if any. */
    uint64_t number;      /* Its place among that cell's calls, from 1. */
    bool for_hand;        /* The cell's hand runs it, and not the host. */
    struct slice runtime_id; /* Of that hand, when the call last started, */
    uint64_t deadline;       /* and when to give it up, on the wall clock. */
    /* The notes of the message that will answer it. Empty if the model did not make the call. */
    struct slice answers;
    enum call_state state;
    bool approved;
    struct slice approved_by; /* As the answer gave it. */
    bool is_edited;           /* Whoever approved it gave another input. */
    /* Until that edit has passed its checks: the three members as they were before it. */
    struct {
        struct slice input, checked;
        bool is_edited;
    } unedited;
    struct slice edit_error; /* While ASKING: why the last edit was refused, if it was. */
    bool replay_safe;        /* As declared when it started. */
    uint64_t started_at;     /* A position. */
    uint64_t made_at;    /* Likewise. The calls of one reply, or one step of a cell, share it. */
    uint64_t time;       /* When it was made. */
    struct slice denial; /* The reason, not escaped. */
    uint64_t answer_by;  /* While SUSPENDED: when to give up, on the wall clock, or 0. */
    struct slice answer; /* JSON, once it has come. That may be before the call is suspended. */
    bool answer_failed;
};

/* A step also describes the calls that it is staging as a struct call, which is in no turn. */
static inline bool call_is_committed(const struct call *call)
{
    return call->made_at != 0;
}

/* Its `tool.call`. */
struct record call_record(struct arena *arena, const struct call *call);

/* What the model is told of a call that `is_edited`, escaped. */
struct slice call_describe_edit(struct arena *arena, const struct call *call);

/* What is shown for approval, and what runs. */
static inline struct slice call_final_input(const struct call *call)
{
    return call->checked.len > 0 ? call->checked : call->input;
}

/* Whether only a person or the outside world can move it on. */
static inline bool call_awaits_answer(const struct call *call)
{
    return call->state == CALL_ASKING || (call->state == CALL_SUSPENDED && call->answer.len == 0);
}

/* Input that a running turn has yet to take. */
struct steer {
    struct steer *next;
    struct slice id;
    struct slice prompt;
};

/* The failed requests since a turn's last reply. Times are on the wall clock, or 0. */
struct turn_retry {
    uint64_t failures;
    uint64_t excused; /* Those of them that were an outage, and cost no attempt. */
    uint64_t outage_began;
    uint64_t at;         /* When to try again, */
    uint64_t chosen_at;  /* and when that was decided. */
    struct slice fields; /* Of the `retrying` that it is waiting out. */
};

/* What the model's replies in a turn have come to. */
struct turn_replies {
    uint64_t count;  /* Summaries too. This is what `limits.steps` bounds. */
    uint64_t cut;    /* How many in a row were cut in the middle of a call. */
    uint64_t paused; /* How many in a row only asked to be continued. */
    uint64_t inputs; /* Prompts and steers since the last one. */
    bool answered;   /* There has been one that is no summary. */
    bool was_cut;    /* The last one was cut, and the model has not been told. */
    bool concluded;  /* The last one was final, but more input was still to come. */
};

/* Where the cells of a root turn's tree run. */
struct turn_placement {
    bool is_settled;         /* A cell has begun, */
    struct slice hand;       /* on this hand. Empty if it has no name. */
    bool on_executor;        /* And not on a hand or the local engine. */
    struct hand_tool *tools; /* Those that have been called on that machine. */
};

/* An unfinished turn: a submitted one, or a subagent's, which lasts no longer than its root. */
struct turn {
    struct turn *next;
    struct arena arena;
    struct turn *root;   /* Itself, unless it is a subagent's. */
    struct agent *agent; /* NULL for a root. */
    struct slice request_id;
    struct slice conversation; /* Its key. Empty while a root is queued. */

    /* As it was queued. */
    struct slice prompt;   /* JSON. Empty if the turn only compacts the context. */
    struct slice metadata; /* JSON. */
    struct slice named_hand;
    struct slice owner;    /* Who submitted it or took it over, if they said. */
    struct slice settings; /* Its own model settings, as JSON, or empty. */
    struct slice context;  /* JSON, or empty. Only the host may be given it. */
    struct slice output;   /* The JSON Schema of its answer, or empty. */
    uint64_t at;           /* When it will join the queue, on the wall clock. 0 once it has. */
    bool was_begun;        /* It retries a turn that had done some work, */
    bool carries_on;       /* and whose prompt is the last in the context. */
    bool lacks_context;    /* It had one where it was exported. */
    uint64_t first_seq;
    bool imported;
    bool claimed; /* Its owner is not who submitted it. */

    struct slice traceparent; /* Of a root: its submitter's span, */
    struct slice span;        /* and its own, in the same form, once it is traced. */
    uint64_t span_began;      /* When that was, or when a subagent's turn was queued. */
    uint64_t active_at;       /* Of a root: the time of its tree's last record, up to a `parked`. */

    uint64_t running_at; /* The position of its latest `running`; 0 while it is queued. */
    struct slice worker; /* Of a root: who drives it, if they said, until it is parked. */
    bool cancel_requested;
    struct failing_record failing; /* Has a `kind` once the turn is bound to fail. */
    struct turn_wait parked;       /* Of a root: why its last drive ended, until the next begins. */
    bool woken;                    /* Something has arrived since it was parked. */
    uint64_t recoveries; /* Of a root: crashes since anything in its tree made progress. */

    bool is_instructed;        /* Of a root: the host has given it instructions of its own, */
    struct slice instructions; /* and these are they, escaped. */
    struct slice last_text;    /* With an `output`: of the last reply, escaped. */
    uint64_t repairs;          /* How many such texts have been rejected. */
    struct slice
        edits; /* Escaped: the edits to its cells' calls that the model has yet to hear of. */

    uint64_t attempt; /* The highest that has been recorded. */
    bool streaming;   /* That attempt has deltas, and neither a reply nor a retraction. */
    struct switched_record *switched; /* The latest, without its cause, or NULL. */
    struct turn_retry retry;
    struct turn_replies replies;
    struct usage usage; /* Of a root: of its whole tree. */
    struct repeats repeats;
    uint64_t open_agent_turns; /* Of a root: the unfinished turns of its subagents. */
    uint64_t spawned;          /* Of a root: subagents begun in its tree. */

    struct turn_placement placement; /* Of a root. */
    uint64_t cells_begun;

    struct cell *cells; /* Newest first. */
    struct call *calls;
    struct steer *steers;
};

/* A subagent that has not been closed. */
struct agent {
    struct agent *next;
    struct arena arena;
    struct slice key;
    struct agent_origin origin;
    struct turn *turn;    /* NULL while it is idle. */
    struct buffer report; /* How its last turn ended, as JSON, until its root turn ends. */
    bool unreported;      /* Its parent has not been told of `report`. */
};

/* Idle subagents past this many are forgotten, oldest first. */
enum { REMEMBERED_AGENTS = 256 };

struct state {
    struct arena *scratch;
    struct turn *turns;    /* In the order that they were submitted, or became due. */
    struct turn *running;  /* The root that has been taken up, if any. */
    struct agent *agents;  /* Oldest first. */
    uint64_t opened_at;    /* The position of the latest `open` that has been seen. */
    const char *violation; /* The first invariant that a record broke, in words, or NULL. */
};

void state_apply(struct state *state, const struct record *record);
void state_clear(struct state *state);

/* The key `conversation` matters only if it is a subagent's. */
struct turn *state_find_turn(const struct state *state, struct slice request_id,
                             struct slice conversation);

/* The root turn that has been taken up, if any. There is at most one. */
struct turn *state_running_turn(const struct state *state);

/* That one, or else the first in the queue. */
struct turn *state_next_turn(const struct state *state);

/* The oldest turn that is not for later, if any. */
struct turn *state_first_in_queue(const struct state *state);

/* The soonest of the turns that are for later, if any. */
struct turn *state_next_later_turn(const struct state *state);

/* Whether it would take an input and do nothing with it. */
bool state_is_ending(const struct state *state, const struct turn *turn);

/* Whether it, or a turn above it, has been asked to stop. */
bool state_is_cancelled(const struct state *state, const struct turn *turn);

struct call *turn_find_call(const struct turn *turn, struct slice call_id);

/* The turn that has that call open, or NULL. */
struct turn *state_find_caller(const struct state *state, struct slice call_id);

/* What a request to the host says of the turn: members that each follow a comma. */
struct slice turn_describe(struct arena *arena, const struct turn *turn);

#endif
