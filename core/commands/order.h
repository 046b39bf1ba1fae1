/* order.h: the order of commands across scopes. Within one, scheduler/scope_queue.h keeps it.
 *
 * CO1. A command that makes or removes a whole scope works apart from its log, and may name two. So
 *      it starts once all commands before it have their replies, and later ones wait for its own.
 * CO2. `close` is answered after every command that came before it. */
#ifndef CAIRN_COMMANDS_ORDER_H
#define CAIRN_COMMANDS_ORDER_H

#include "commands/command.h"

void order_add(struct command *command);

/* For a command that has read by itself, while others could use its scope. It waits for the scope,
 * and then decides. */
void order_rejoin(struct command *command);

/* The command has taken effect, and holds up no other while it finishes. Its scope may go away. */
void order_detach(struct command *command);

/* The command has had its reply, or someone else is to give it. */
void order_retire(struct command *command);

/* Call at the end of every poll. Returns whether that has made a task ready. */
bool order_poll(cairn *instance);

void order_free(cairn *instance);

#endif
