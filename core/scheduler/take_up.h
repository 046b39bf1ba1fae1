/* take_up.h: how a session goes from resting to being driven, and back.
 *
 *   RESTING --woken--> DECIDING --> DRIVING --its turn has ended or waits--> DECIDING --> RESTING
 *
 * Deciding reads the log, and then does the first of these that applies. It keeps no place among
 * them: after each wait it starts from the top, so it always acts on what the log says now.
 *
 *   a turn for later is due        commit `due`
 *   only turns not asked for       rest
 *   no turn, or another owner's    rest
 *   a living worker drives it      rest
 *   its hand is at another worker  rest
 *   it is being taken over         commit `claimed`
 *   it waits                       rest, perhaps until a time
 *   no slot is free                wait in line
 *   the driver is not open         have the host prepare, and commit `open`
 *   otherwise                      drive
 *
 * TU1. The lease is in the log: `running` names the worker, and `parked` or `result` ends its hold.
 *      Asking whether a worker lives only decides when to try. What makes it safe is the fence. */
#ifndef CAIRN_SCHEDULER_TAKE_UP_H
#define CAIRN_SCHEDULER_TAKE_UP_H

#include "scheduler/opening.h"
#include "scheduler/worker.h"

struct scope_queue;

/* Why a session is looked at. Each bit lets it go further than the one before. */
enum wake {
    WAKE_DUE = 1,       /* By the index, a timer or another writer. */
    WAKE_ASKED = 2,     /* By `resume`, or a hand that came or went. */
    WAKE_COMMANDED = 4, /* A command has just read its log. */
    WAKE_TAKE_OVER = 8,
};

enum take_up_phase { TAKE_UP_RESTING, TAKE_UP_DECIDING, TAKE_UP_DRIVING };

struct take_up {
    enum take_up_phase phase;
    unsigned wakes;
    uint64_t activation;     /* The scheduler's count when it last woke. */
    struct buffer waiters;   /* Of uint32_t: the commands to answer when it rests. */
    uint64_t submitted_from; /* The seq of the first turn that this instance queued, or 0. */
    uint64_t through;        /* Turns that were queued after this seq are not driven. */

    /* While DECIDING. */
    bool is_fresh;
    bool is_found; /* By a sweep, which waits until it has a slot or rests. */
    bool has_slot;
    uint64_t counted_bytes; /* Its part of the scheduler's `active_bytes`. */
    bool is_prepared;
    bool has_executor; /* The host has made one for it. */
    bool has_driven;
    struct probe probe;
    struct host_wait preparing;
    struct scope_user user;
    struct opening opening;

    /* While RESTING. */
    uint64_t wake_at;  /* Monotonic, or 0. */
    uint64_t wake_for; /* The time on the wall clock that this stands for. */
    unsigned failures; /* In a row, and of one kind: */
    bool failed_in_storage;
    /* While a living worker is in the way of a takeover: the `first_seq` of its last turn, or 0. */
    uint64_t takes_over_through;
    bool has_given_up; /* Until it is asked again. */
    bool has_turn;

    /* Set by `open`: only `drive` moves it on, and this gives that command its reply. */
    void (*manual_end)(struct scope_queue *queue, const struct record *result);
    uint32_t manual_command;
};

void take_up_init(struct scope_queue *queue);
void take_up_free(struct scope_queue *queue);

/* Has the session looked at. Does nothing unless the scheduler drives, or adopts its turn (OW2). */
void take_up_wake(struct scope_queue *queue, unsigned wakes);

/* The same, and replies to `command` when it next rests. */
void take_up_resume(struct scope_queue *queue, unsigned wakes, uint32_t command);

/* Runs one turn of a session that `open` has opened. */
void take_up_drive(struct scope_queue *queue, struct slice next);

/* Whether a turn that is queued now would be driven here next, by a driver that has yet to open.
 * Its commit may then hold the `open` too, which saves a read and a write. */
bool take_up_would_open(struct scope_queue *queue);

/* What another writer did has been read. */
void take_up_note_change(struct scope_queue *queue);

/* Tells the driver who it is, and whether to drain. Call before anything else that may step it. */
void take_up_give_orders(struct scope_queue *queue);

/* Takes one step. The scope is idle. */
void take_up_step(struct scope_queue *queue);

/* It could not be driven: reports that, and rests until it is worth trying again. */
void take_up_fail(struct scope_queue *queue, const struct fault *fault);

#endif
