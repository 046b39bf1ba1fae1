/* repository.h: the git repository that holds a folder. */
#ifndef CAIRN_TOOLS_REPOSITORY_H
#define CAIRN_TOOLS_REPOSITORY_H

#include "tools/paths.h"

struct repository {
    const char *top;    /* The folder that has `.git`. NULL if there is no repository. */
    const char *own;    /* The git folder of this work tree, */
    const char *common; /* and the one that it shares with other work trees. */
    bool is_vouched;    /* Something other than the work tree says that those two are its own. */
};

/* `folder` holds no link. */
struct repository repository_find(struct arena *arena, struct slice folder);

/* Adds the hooks, and the files that could name other hooks or programs for git to run. They need
 * not exist, and a folder's path ends in a slash. */
void repository_add_hooks(const struct repository *repository, struct arena *arena,
                          struct path **list);

#endif
