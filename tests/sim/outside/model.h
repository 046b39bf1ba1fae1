/* model.h: what the simulated model says next. It calls tools until the plan's rounds are spent. */
#ifndef CAIRN_SIM_OUTSIDE_MODEL_H
#define CAIRN_SIM_OUTSIDE_MODEL_H

#include "sim/checks/marks.h"

enum { MOST_CALLS = 4 };

struct speech {
    struct mark *mark;
    struct slice thinking;
    struct slice text;
    struct spoken_call {
        const char *name; /* NULL after the last. */
        struct slice id;
        struct slice input;
    } calls[MOST_CALLS + 1];
    enum { ENDS_FINAL, ENDS_WITH_CALLS, ENDS_CUT, ENDS_REFUSED } ending;
    uint64_t input_tokens;
    bool searches; /* Codex: with a tool of its own, and cites what it found. */
    bool chatters; /* Its text comes a character at a time. */
};

/* `messages` is their JSON. If `is_typed`, the answer mostly fits OUTPUT_SCHEMA. */
struct speech model_speak(struct mark *mark, struct slice messages, bool has_tools, bool is_typed);

#endif
