/* fleet.h: sharing work among the workers of one Postgres, and hearing what the others do.
 *
 * FL1. A worker reserves a due turn before it loads it, and no more turns than it has room for. So
 *      workers seldom race for one. A reservation soon ends by itself, and the fence still decides.
 * FL2. A commit that makes a turn due reserves it if its writer has room. If not, all are told.
 * FL3. Notices only hasten things. Each worker also looks, seldom while it hears them, and looks at
 *      everything when it may have missed one. */
#ifndef CAIRN_SCHEDULER_FLEET_H
#define CAIRN_SCHEDULER_FLEET_H

#include "scheduler/scope_queue.h"

struct fleet {
    size_t promised; /* Sessions that are reserved, and have yet to ask for a slot. */
    bool is_listening;
    uint64_t busy_at; /* When a session here last was. */
};

/* How many more turns this worker could start now. */
size_t fleet_room(const struct scheduler *scheduler);

uint64_t fleet_reserve_ms(const struct scheduler *scheduler);

/* FL2: the `reserve_ms` of a queue's attendant. */
uint64_t fleet_attend(struct scope_attendant *attendant);

/* Counts the session against the room until it asks for a slot or rests. */
void fleet_promise(struct scope_queue *queue);

/* Call whenever its task has run. */
void fleet_review(struct scope_queue *queue);

/* The time between looks for due turns, and between looks for changes to the sessions in memory. */
uint64_t fleet_sweep_ms(const struct scheduler *scheduler);
uint64_t fleet_changes_ms(const struct scheduler *scheduler);

/* `notice` is as PQ4 of store/postgres.h says. Words that it does not know are passed over. */
void fleet_hear(struct scheduler *scheduler, struct slice notice);

void fleet_note_listening(struct scheduler *scheduler, bool is_listening);

#endif
