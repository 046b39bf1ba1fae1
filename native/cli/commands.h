/* commands.h: the commands of `cairn`. Each returns its exit status. */
#ifndef CAIRN_CLI_COMMANDS_H
#define CAIRN_CLI_COMMANDS_H

#include "cli/program.h"

/* conversation.c */
int cli_converse(struct program *program);

/* run.c */
int cli_run(struct program *program);
int cli_resume(struct program *program);
int cli_approve(struct program *program);
int cli_deny(struct program *program);
int cli_cancel(struct program *program);

/* retry.c */
int cli_retry(struct program *program);

/* manage.c */
int cli_sessions(struct program *program);
int cli_log(struct program *program);
int cli_fork(struct program *program);
int cli_export(struct program *program);
int cli_import(struct program *program);
int cli_backup(struct program *program);
int cli_remove(struct program *program);

/* hand.c */
int cli_hand(struct program *program);

#endif
