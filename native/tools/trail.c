#include "tools/trail.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

struct walked {
    struct slice path; /* With a NUL after it. */
    bool exists;
    struct slice target; /* Of a link. */
    struct walked *next;
};

static const struct walked *look_up(struct walker *walker, struct slice path)
{
    for (const struct walked *each = walker->known; each != NULL; each = each->next) {
        if (slice_equals(each->path, path)) return each;
    }
    char target[PATH_MAX];
    const char *text = c_string(walker->arena, path);
    ssize_t length = readlink(text, target, sizeof target);
    bool exists = length >= 0 || errno == EINVAL;
    struct walked *entry = ARENA_NEW(walker->arena, struct walked);
    *entry = (struct walked){slice_of(text), exists, .next = walker->known};
    if (length > 0)
        entry->target = arena_keep(walker->arena, (struct slice){target, (size_t)length});
    return walker->known = entry;
}

struct trail trail_walk(struct walker *walker, struct slice path)
{
    struct arena *arena = walker->arena;
    struct trail trail = {0};
    struct step **last = &trail.steps;
    struct slice reached = slice_of("");
    for (unsigned links = 0; path.len > 0;) {
        struct slice part = slice_split(&path, '/');
        if (slice_is(part, "..") && reached.len > 0) reached = path_parent(reached);
        if (part.len == 0 || slice_is_among(part, ". ..")) continue;
        const struct walked *entry = look_up(walker, JOIN(arena, reached, "/", part));
        if (!entry->exists || links > MOST_LINKS) {
            trail.end = c_string(arena, JOIN(arena, entry->path, "/", path));
            return trail;
        }
        *last = ARENA_NEW(arena, struct step);
        **last = (struct step){entry->path.ptr, entry->target.len > 0};
        last = &(*last)->next;
        if (entry->target.len == 0) {
            reached = entry->path;
            continue;
        }
        links++;
        if (entry->target.ptr[0] == '/') reached.len = 0;
        path = JOIN(arena, entry->target, "/", path);
    }
    return (struct trail){trail.steps, reached.len > 0 ? c_string(arena, reached) : "/", true};
}
