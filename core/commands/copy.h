/* copy.h: filling a new scope with commits, for `import` and `fork`.
 *
 * Commits are written anew, which rebuilds the index (I1). Their events keep their `seq` and are
 * not published.
 *
 * CP1. They go into a hidden scope, in transactions of bounded size. The last gives it its name, so
 *      the copy is whole or absent. One that fails or is left unfinished is purged (store/purge.h).
 */
#ifndef CAIRN_COMMANDS_COPY_H
#define CAIRN_COMMANDS_COPY_H

#include "commands/command.h"

struct copying {
    struct command command;
    bool renames; /* Each session gets a new `session_id`. */
    /* Called whenever there is room. It copies commits, and then calls one of the last three below.
     */
    void (*fill)(struct copying *copying);

    uint64_t scope_id; /* Of the hidden scope. */
    uint64_t position;
    uint64_t last_context;

    struct draft draft;
    struct arena arena; /* For one commit. */
    struct fault failure;
    bool is_last; /* The transaction that is out gives the name. */
};

/* Refuses the command unless its scope is empty. Makes the hidden one, unless `scope_id` is set. */
void copy_begin(struct copying *copying);

void copy_commit(struct copying *copying, const struct commit *commit);

bool copy_has_room(const struct copying *copying);

/* Writes what has been copied. */
void copy_flush(struct copying *copying, bool synced);

/* Writes the rest, and replies. */
void copy_finish(struct copying *copying);

/* Gives the copy up, and refuses the command. */
void copy_fail(struct copying *copying, const struct fault *fault);

#endif
