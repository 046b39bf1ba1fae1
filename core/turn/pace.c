#include "turn/pace.h"

enum { FIRST_GAP_MS = 10, LONGEST_GAP_MS = 2000, ANSWERS_TO_RECOVER = 32 };

bool pace_admits(struct pace *pace, struct pace_ticket *ticket, struct bridge *bridge)
{
    if (ticket->at == 0 || ticket->refusals != pace->refusals) {
        *ticket = (struct pace_ticket){MAX_OF(bridge->now, pace->next_at), pace->refusals};
        pace->next_at = ticket->at + pace->gap_ms;
    }
    return bridge_due(bridge, ticket->at);
}

void pace_note_refusal(struct pace *pace, const struct pace_ticket *ticket, uint64_t until)
{
    /* Requests that left together are refused together, and count once. */
    if (ticket->refusals != pace->refusals) return;
    pace->refusals++;
    pace->gap_ms = MIN_OF(MAX_OF(pace->gap_ms * 2, FIRST_GAP_MS), LONGEST_GAP_MS);
    pace->next_at = until;
}

void pace_note_answer(struct pace *pace)
{
    pace->gap_ms -= (pace->gap_ms + ANSWERS_TO_RECOVER - 1) / ANSWERS_TO_RECOVER;
}
