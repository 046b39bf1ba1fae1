/* submit.h: queueing a turn, which `submit` and `retry` share. */
#ifndef CAIRN_COMMANDS_SUBMIT_H
#define CAIRN_COMMANDS_SUBMIT_H

#include "commands/viewing.h"

struct submitting {
    struct viewing viewing;
    struct queued_record turn; /* In the command's arena. */
    struct opening opening;
    bool same_input; /* As the turn that already has this id. */
};

/* The command's `context`, as JSON, or nothing. */
struct slice submit_read_context(struct command *command);

struct slice submit_read_traceparent(struct command *command);

/* Refuses a name in its `tools` that the instance which will drive the turn does not have. */
void submit_check_tool_names(struct command *command);

/* The members of a struct command_kind. The first table of `lookups` is viewing_look_up's. */
void submit_decide(struct command *command, const struct tables *lookups);
void submit_committed(struct command *command);

#endif
