/* copy.h: filling a new scope with commits, for `import` and `fork`.
 *
 * Commits are written anew, which rebuilds the index (I1), and all in one transaction, so the copy
 * is whole or absent. Their events keep their `seq` and are not published. */
#ifndef CAIRN_COMMANDS_COPY_H
#define CAIRN_COMMANDS_COPY_H

#include "commands/command.h"

struct copying {
    struct command command;
    bool renames; /* Each session gets a new `session_id`. */
    struct draft draft;
    struct arena arena; /* For one commit. */
    uint64_t scope_id;
    uint64_t position;
    struct slice session_id; /* Of the latest root. */
    struct slice failure;    /* What the host said of the write. */
};

/* Refuses the command and returns false unless its scope is empty. */
bool copy_begin(struct copying *copying);

void copy_commit(struct copying *copying, const struct commit *commit);

/* False once the copy has grown too large, which copy_finish then says. */
bool copy_has_room(const struct copying *copying);

/* Writes it, and replies. */
void copy_finish(struct copying *copying);

#endif
