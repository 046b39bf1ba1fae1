/* approval.h: showing a call that waits, and asking about it. `call` is {call_id, tool, input}. */
#ifndef CAIRN_CLI_APPROVAL_APPROVAL_H
#define CAIRN_CLI_APPROVAL_APPROVAL_H

#include "cli/program.h"

enum asked { ASKED_ANSWERED, ASKED_CANCEL, ASKED_NOBODY };

/* Gets one of `calls` an answer from --yes, a rule or the person at the terminal, and records it.
 */
enum asked approval_ask(struct program *program, yyjson_val *calls);

/* Says what waits, and how to answer later. */
void approval_explain(struct program *program, yyjson_val *calls);

/* False if the call was not waiting. */
bool approval_record(struct program *program, struct slice call_id, bool approved,
                     struct slice reason);

#endif
