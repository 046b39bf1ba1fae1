/* repeats.h: noticing that a model makes the same failing call again and again.
 *
 * A call counts once for each reply that makes it with the same input and gets the same result.
 * Any call that succeeds in a new way is progress, and the counts begin again. */
#ifndef CAIRN_STATE_REPEATS_H
#define CAIRN_STATE_REPEATS_H

#include "base/slice.h"

struct repeats {
    /* The latest distinct calls, so that a short cycle of them is seen too. */
    struct recent_call {
        uint64_t digest;
        uint32_t failures;
        uint32_t step;
    } recent[8];
    uint32_t next;
    uint32_t most; /* The highest count of failures. */
    bool is_news;  /* `most` has risen since the model was last sent a message. */
};

void repeats_note(struct repeats *repeats, uint64_t step, struct slice tool, struct slice input,
                  struct slice output, bool failed);

#endif
