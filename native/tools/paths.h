/* paths.h: absolute paths, and lists of them. */
#ifndef CAIRN_TOOLS_PATHS_H
#define CAIRN_TOOLS_PATHS_H

#include "host/system.h"

struct path {
    const char *text;
    struct path *next;
};

void paths_add(struct path **list, struct arena *arena, struct slice text);

bool path_exists(struct arena *arena, struct slice path);

/* With HOME in place of a leading `~`, as a shell would have it. */
struct slice path_expand_home(struct arena *arena, struct slice path);

/* Empty for what is in the root. */
struct slice path_parent(struct slice path);

/* Whether `path` is `folder` or under it. */
bool path_is_inside(const char *path, const char *folder);
bool path_is_inside_any(const char *path, const struct path *folders);

/* Resolves as much of `path` as exists, and appends the rest, which can then hold no link. Sets
 * errno and gives NULL on failure. */
const char *path_resolve(struct arena *arena, struct slice path);

/* The same for a `path` that may be relative to `folder`. */
const char *path_resolve_from(struct arena *arena, const char *folder, struct slice path);

#endif
