#include "tools/paths.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void paths_add(struct path **list, struct arena *arena, struct slice text)
{
    struct path *added = ARENA_NEW(arena, struct path);
    *added = (struct path){c_string(arena, text), *list};
    *list = added;
}

bool path_exists(struct arena *arena, struct slice path)
{
    return access(c_string(arena, path), F_OK) == 0;
}

struct slice path_expand_home(struct arena *arena, struct slice path)
{
    const char *home = environment_variable("HOME");
    bool is_at_home = home != NULL && (slice_is(path, "~") || slice_starts_with(path, "~/"));
    return is_at_home ? JOIN(arena, home, slice_from(path, 1)) : path;
}

struct slice path_parent(struct slice path)
{
    return (struct slice){path.ptr, (size_t)(find_last(path, '/') - path.ptr)};
}

const char *path_resolve(struct arena *arena, struct slice path)
{
    char real[PATH_MAX];
    char *existing = c_string(arena, path);
    while (realpath(existing[0] != '\0' ? existing : "/", real) == NULL) {
        struct stat link;
        if (errno != ENOENT) return NULL;
        if (lstat(existing, &link) == 0) {
            errno = ENOENT; /* A link to nothing, which may lead anywhere. */
            return NULL;
        }
        *strrchr(existing, '/') = '\0';
    }

    struct buffer out = buffer_in(arena);
    PUT(&out, strcmp(real, "/") == 0 ? "" : real);
    for (struct slice rest = slice_from(path, strlen(existing)); rest.len > 0;) {
        struct slice part = slice_split(&rest, '/');
        if (slice_is(part, "..")) {
            errno = ENOENT;
            return NULL;
        }
        if (part.len > 0 && !slice_is(part, ".")) PUT(&out, "/", part);
    }
    return out.len > 0 ? c_string(arena, buffer_slice(&out)) : "/";
}

bool path_is_inside(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    if (strncmp(path, folder, length) != 0) return false;
    return length == 1 || path[length] == '/' || path[length] == '\0';
}

bool path_is_inside_any(const char *path, const struct path *folders)
{
    while (folders != NULL && !path_is_inside(path, folders->text)) folders = folders->next;
    return folders != NULL;
}

const char *path_resolve_from(struct arena *arena, const char *folder, struct slice path)
{
    return path_resolve(arena,
                        slice_starts_with(path, "/") ? path : JOIN(arena, folder, "/", path));
}
