/* question.h: something that a turn asks the host's own code, and waits for.
 *
 * Asking has no effect, so nothing is journaled before the answer, and a crash asks again. */
#ifndef CAIRN_TURN_QUESTION_H
#define CAIRN_TURN_QUESTION_H

#include "turn/driver.h"

struct turn_run;

/* Start one as all zero. */
struct question {
    struct host_wait wait;
    uint64_t number;   /* Tells one question of a run from the next. 0 before the first. */
    uint64_t deadline; /* Monotonic. */
    bool failed;
    struct buffer answer; /* Valid text: the host's string, or why it failed. */
};

/* Sends the request `op` with the turn's `members`, unless question `number` has been asked. Gives
 * NULL until there is an answer. */
const struct question *question_ask(struct turn_run *run, uint64_t number, const char *op,
                                    struct slice members);

void question_free(struct question *question, struct bridge *bridge);

#endif
