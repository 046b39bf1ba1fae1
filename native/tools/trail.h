/* trail.h: the folders and links that the kernel meets on its way to a path. */
#ifndef CAIRN_TOOLS_TRAIL_H
#define CAIRN_TOOLS_TRAIL_H

#include "tools/paths.h"

/* Asks the system once about each entry, since many paths begin alike. */
struct walker {
    struct arena *arena;
    struct walked *known; /* Clear it after changing anything. */
};

struct step {
    const char *path; /* Only its last part may be a link. */
    bool is_link;
    struct step *next;
};

struct trail {
    struct step *steps;
    const char *end; /* Where the path leads, */
    bool exists;     /* or would if the rest of it were made. */
};

struct trail trail_walk(struct walker *walker, struct slice path);

#endif
