/* retry.h: carrying on a turn that failed or was cancelled. */
#ifndef CAIRN_CLI_RETRY_H
#define CAIRN_CLI_RETRY_H

#include "cli/program.h"

/* The view of the session's last turn that has not been undone, or NULL. */
yyjson_val *last_turn(struct program *program);

/* Retries that turn, and gives its exit status. Returns why there is nothing to retry, or nothing.
 * The session must be open. */
struct slice retry_run(struct program *program, int *status);

/* If a turn has just failed, with `status`, tells the person to use `command`, or without one
 * `cairn retry`. Returns `status`. */
int retry_suggest(struct program *program, int status, struct slice command);

#endif
