/* pace.h: the pace that an instance's sessions share once a model has said "too many".
 *
 * All of them wait out the delay that it names, and then go one at a time with a gap between. The
 * gap doubles with each further refusal, and shrinks with each answer until it is gone. */
#ifndef CAIRN_TURN_PACE_H
#define CAIRN_TURN_PACE_H

#include "bridge/bridge.h"
#include "model/config/config.h"

/* Start either as all zero. Times are monotonic. */
struct pace {
    uint64_t next_at;
    uint64_t gap_ms;
    uint32_t refusals;

    /* For failover.h, which alone reads and writes them. */
    uint32_t failures;    /* In a row. */
    const char *kind;     /* Of the last. */
    uint64_t held_until;  /* It has asked for a wait. */
    uint64_t avoid_until; /* It keeps failing, and another turn has just tried it. */
};

struct paces {
    struct pace of[1 + MOST_FALLBACKS];
};

/* One request's place in the line. */
struct pace_ticket {
    uint64_t at;
    uint32_t refusals; /* The pace's, when the place was given. */
};

/* Whether the request may go now. If not, the current task runs when it may. */
bool pace_admits(struct pace *pace, struct pace_ticket *ticket, struct bridge *bridge);

/* The request that `ticket` admitted was refused, and nothing should go before `until`. */
void pace_note_refusal(struct pace *pace, const struct pace_ticket *ticket, uint64_t until);
void pace_note_answer(struct pace *pace);

#endif
