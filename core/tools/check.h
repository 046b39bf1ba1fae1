/* check.h: asks whoever has a tool about a call, before a person is asked or the call starts.
 *
 *   ON_HAND --> ON_HOST --> DONE      either of the first two may be left out
 *
 * Each may refuse the input, complete it, or say that it needs approval. A check has no effect, so
 * none is journaled until something rests on it, and after a crash it is simply made again. */
#ifndef CAIRN_TOOLS_CHECK_H
#define CAIRN_TOOLS_CHECK_H

#include "tools/peer.h"
#include "turn/run.h"

enum check_phase { CHECK_ON_HAND, CHECK_ON_HOST, CHECK_DONE };

struct check {
    enum check_phase phase;
    struct arena arena;
    struct host_wait wait;
    uint64_t epoch; /* Of the link on which the hand was asked. */
    uint64_t deadline;
    bool is_for_hand;

    struct check_result result;
};

/* How the call's input fails the tool's schema, or nothing. */
struct slice check_schema(struct turn_run *run, const struct call *call, const struct tool *tool);

/* Moves the call's check on. NULL until it is done. */
const struct check_result *check_poll(struct turn_run *run, const struct call *call,
                                      const struct tool *tool);

/* Takes a hand's `checked` frame. False if it is malformed. */
bool check_receive(const struct peer *peer, yyjson_val *frame);

/* Takes NULL. */
void check_free(struct check *check, struct bridge *bridge);

#endif
