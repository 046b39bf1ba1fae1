/* lane.h: who uses a scope next.
 *
 * V1. The commands for one scope start in the order they came, so each sees the writes before it.
 * V2. They take turns with the driver, so neither starves the other.
 * V3. Only the driven scope and the one used last stay in memory when they are idle.
 * V4. A poll visits every lane, so there are only so many. Further commands queue for one.
 * V5. A command that makes or removes a whole scope works apart from its log, and may name two. So
 * it starts once all commands before it have their replies, and later ones wait for its own. */
#ifndef CAIRN_COMMANDS_LANE_H
#define CAIRN_COMMANDS_LANE_H

#include "commands/command.h"

struct lane {
    struct lane *next;
    struct scope *scope;
    struct command_list waiting;
    struct command_list started;
    struct command_list retired;
    bool drivers_turn;
};

/* The lane of the scope with that name. Commands with no scope share the one with none. */
struct lane *lane_for(cairn *instance, struct slice name);

void lane_enqueue(struct command *command);

/* The command has had its reply. */
void lane_retire(struct command *command);

/* Starts and steps all that can go on. */
void lanes_poll(cairn *instance);

/* Refuses the commands that wait for the database to be ready. */
void lanes_fail_waiting(cairn *instance, const struct fault *fault);

void lanes_free(cairn *instance);

#endif
