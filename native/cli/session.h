/* session.h: choosing a session and becoming its driver. */
#ifndef CAIRN_CLI_SESSION_H
#define CAIRN_CLI_SESSION_H

#include "cli/program.h"

/* The `owner` of the turns that the program submits. */
#define PROGRAM_OWNER "cairn program"

/* Whether another agent submitted the turn. One with no owner, such as an import, is anyone's. */
bool is_foreign_turn(yyjson_val *view);

/* The same for the oldest unfinished turn of a session. */
bool session_is_foreign(struct program *program, struct slice name);

/* The newest sessions, as the `scopes` command lists them. NULL if there is no database. */
yyjson_val *session_list(struct program *program, uint64_t limit);

/* The names of those with an unfinished turn, as a JSON array, newest first. Another agent's turn
 * would go on here with the wrong tools, so its session has to be asked for by name. */
yyjson_val *session_list_unfinished(struct program *program);

/* Names a session that was left out of that list, for a command that found nothing. Or nothing. */
struct slice session_passed_over(struct program *program);

/* Makes `name`, or else the latest session, the program's. Exits if there is no such session. */
void session_find(struct program *program, const char *name);

struct slice session_new_name(struct program *program);

/* For a new turn: the session that the options name, or else a new one. */
void session_choose(struct program *program);

/* The view of the session's newest turn, or NULL. */
yyjson_val *session_latest_turn(struct program *program);

/* Exits if anything is amiss, and then has changed nothing. With `if_free`, a session that
 * another process drives is no error, and gives false. */
bool session_open(struct program *program, bool if_free);

/* Opens it with no key and no tools, which is enough to end a turn that is cancelled. False if
 * another process drives it, another host began it, or an executor has to be told. */
bool session_open_to_end(struct program *program);

/* Shows stored events after `cursor`: those of one turn, or all if `request_id` is empty. Returns
 * the new cursor. Empties `scratch`. */
uint64_t session_replay(struct program *program, struct slice request_id, uint64_t cursor);

#endif
