/* spawn.h: starting bash without touching the signals or the children of the program around it. */
#ifndef CAIRN_TOOLS_SPAWN_H
#define CAIRN_TOOLS_SPAWN_H

#include <sys/types.h>

struct spawn {
    char *command;
    const char *folder;
    char **environment;
    int output; /* Becomes stdout and stderr. */
};

/* Returns 0 or an errno. `*pid` leads a new session and process group, and ends when and as bash
 * does. Wait for it with __WALL. */
int spawn_bash(const struct spawn *spawn, pid_t *pid);

#endif
