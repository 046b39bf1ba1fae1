/* viewing.h: a command whose reply holds a turn's view.
 *
 * An unfinished turn is in the state. A finished one is read from its first and last commits. */
#ifndef CAIRN_COMMANDS_VIEWING_H
#define CAIRN_COMMANDS_VIEWING_H

#include "commands/command.h"

struct viewing {
    struct command command;
    bool wrote; /* Its own records have landed. */
    /* Optional. Sees the prompt and hand that the turn was queued with. */
    void (*sees_input)(struct viewing *viewing, struct slice prompt, struct slice hand);

    void (*viewed)(struct viewing *viewing, struct slice view);
    uint64_t result_at;
    uint64_t first_seq;
    struct slice metadata;
};

/* For `put_lookups`: finds the row of the command's turn. */
void viewing_look_up(struct command *command, struct buffer *out);

/* The command's turn, if it is unfinished. */
struct turn *viewing_unfinished(const struct command *command);

/* Calls `viewed` with JSON, which is null if there is no such turn. `row` may be NULL. */
void viewing_start(struct viewing *viewing, const struct row *row,
                   void (*viewed)(struct viewing *viewing, struct slice view));

/* For `committed`: once its write has landed, the same decision finds nothing to do and replies. */
void viewing_decide_again(struct command *command);

#endif
