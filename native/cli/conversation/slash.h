/* slash.h: the commands of the conversation. */
#ifndef CAIRN_CLI_CONVERSATION_SLASH_H
#define CAIRN_CLI_CONVERSATION_SLASH_H

#include "cli/program.h"

struct conversation {
    struct program *program;
    int status; /* Of the last turn. */
    bool has_ended;
    struct buffer own_commands; /* Parts for the next prompt, each after a comma. */
    struct slice doubted_model; /* The last /model that the service did not list. */
};

/* Whether slash_run would take `line`, if only to say that there is no such command. */
bool slash_is_command(struct arena *scratch, struct slice line);

/* Carries `line` out if it is a command, or else gives false. */
bool slash_run(struct conversation *conversation, struct slice line);

/* switching.c */
void switch_to_current_tools(struct program *program);
void slash_model(struct conversation *conversation, struct slice argument);
void slash_new(struct conversation *conversation, struct slice argument);

/* undo.c */
void slash_undo(struct conversation *conversation, struct slice argument);

/* usage.c */
void slash_usage(struct conversation *conversation, struct slice argument);

/* own_command.c */
void slash_own_command(struct conversation *conversation, struct slice command);

/* Runs it and shows its output. Gives what the model would be told, in `scratch`. */
struct slice own_command_run(struct program *program, struct slice command);

#endif
