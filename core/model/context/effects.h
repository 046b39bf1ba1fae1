/* effects.h: what the model is told of the calls in turns that leave its context.
 *
 * cairn cannot know which tools change something, so it tells of every call that started, in cells
 * and subagents too. Past a limit of size they are only counted, by tool. */
#ifndef CAIRN_MODEL_CONTEXT_EFFECTS_H
#define CAIRN_MODEL_CONTEXT_EFFECTS_H

#include "base/buffer.h"
#include "journal/record.h"

/* Start one with only `arena` set. */
struct effects {
    struct arena *arena;
    struct effect *open;    /* Calls without a result so far. */
    struct effect *counted; /* One for each tool. */
    struct slice lines;     /* Escaped. */
};

/* Takes the records of those turns in order. A large payload may have been left unread. */
void effects_apply(struct effects *effects, struct arena *scratch, const struct record *record);

/* The message, escaped, or nothing if no call started. `undone` names any exceptions to "nothing
 * has been undone". */
struct slice effects_describe(const struct effects *effects, struct slice undone);

#endif
