/* turn.h: running the turns of the open session. */
#ifndef CAIRN_CLI_TURN_H
#define CAIRN_CLI_TURN_H

#include "cli/program.h"

#define EXIT_CANCELLED (EXIT_SIGNAL + SIGINT)

/* Of the turn that `view` shows. */
struct slice request_id_of(yyjson_val *view);

/* Queues `{<input>}`, such as `"prompt": ...`, and finishes every turn up to it. Like
 * turns_finish, it empties `scratch` and returns the exit status that the last turn deserves. */
int turn_run(struct program *program, struct slice input);

/* The same for a turn that has just been queued, by its view. */
int turn_finish(struct program *program, yyjson_val *view);

/* Finishes every unfinished turn. */
int turns_finish(struct program *program);

/* Asks that every unfinished turn end, and returns how many there were. Needs no open session. */
size_t turns_cancel(struct program *program);

/* Records the end of the first turn, if it is cancelled. The session must be open. */
void turn_end_cancelled(struct program *program);

/* Shows the first unfinished turn so far in `mode`, so that the display knows its open calls.
 * False if there is none. Empties `scratch`. */
bool turn_recall(struct program *program, enum display_mode mode);

#endif
