#include "tools/paths.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

void paths_add(struct path **list, struct arena *arena, struct slice text)
{
    struct path *added = ARENA_NEW(arena, struct path);
    *added = (struct path){c_string(arena, text), *list};
    *list = added;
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

struct path *path_trail(struct arena *arena, struct slice path)
{
    struct path *trail = NULL;
    struct path **end = &trail;
    struct slice reached = slice_of("");
    for (unsigned links = 0; path.len > 0 && links < MOST_LINKS;) {
        struct slice part = slice_split(&path, '/');
        if (slice_is(part, "..") && reached.len > 0) reached = path_parent(reached);
        if (part.len == 0 || slice_is_among(part, ". ..")) continue;
        struct slice entry = JOIN(arena, reached, "/", part);
        char target[PATH_MAX];
        ssize_t length = readlink(c_string(arena, entry), target, sizeof target);
        if (length < 0 && errno != EINVAL) break;
        paths_add(end, arena, entry);
        (*end)->is_link = length >= 0;
        end = &(*end)->next;
        if (length < 0) {
            reached = entry;
            continue;
        }
        links++;
        if (target[0] == '/') reached.len = 0;
        struct slice followed = {target, (size_t)length};
        path = JOIN(arena, followed, "/", path);
    }
    return trail;
}
