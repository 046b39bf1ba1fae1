/* confinement.h: what a call may change if no person has approved that very call.
 *
 * CF1. Its command can write only in the folders of writable.h.
 * CF2. Even there, neither it nor a file tool can change the guarded paths: cairn's own files, and
 *      the repository's hooks. Nor can it move them away, or a folder or link that leads to them.
 */
#ifndef CAIRN_TOOLS_CONFINEMENT_H
#define CAIRN_TOOLS_CONFINEMENT_H

#include "host/os/os.h"
#include "tools/paths.h"
#include "tools/tool.h"

/* Who approved a call that no person looked at. */
#define APPROVED_BY_RULE "rule"

/* The tool by which the model asks a person. */
#define UNCONFINED_TOOL "bash_unconfined"

/* The owner sets the two lists. */
struct confinement {
    struct path *granted;   /* Further writable folders. */
    struct path *own_files; /* A folder's path ends in a slash. */
    bool is_checked;
    struct slice fault;
};

/* Why this system cannot confine a command, and what to do about it. Or nothing. */
struct slice confinement_fault(struct workspace *workspace);

bool call_is_confined(const struct tool_call *call);

/* Returns why it cannot confine the command, or nothing. */
struct slice confinement_apply(const struct tool_call *call, struct os_command *command);

/* Whether CF2 keeps the call from the file at `path`, which holds no link. */
bool confinement_guards(const struct tool_call *call, const char *path);

/* Call after a confined command. Gives a note if it had to undo something. */
struct slice confinement_repair(const struct workspace *workspace, struct arena *scratch);

#endif
