#include "tools/writable.h"

#include <unistd.h>

#include "tools/repository.h"

/* Only what a tool downloads: the folders above these hold programs and settings of the user's. */
static const struct cache {
    const char *variable; /* Names the base, */
    const char *base;     /* which is otherwise this, in the home folder. */
    const char *folders;  /* In the base, separated by spaces. */
    const char
        *signs; /* Words of a command, or files of a workspace, that will need it. NULL for any. */
} caches[] = {
    {"XDG_CACHE_HOME", ".cache", ".", NULL},
    {NULL, "Library", "Caches pnpm/store", ""},
    {"npm_config_cache", ".npm", ".", "npm npx package.json"},
    {"XDG_DATA_HOME", ".local/share", "pnpm/store", "pnpm pnpm-lock.yaml"},
    {NULL, ".yarn/berry", "cache metadata index", "yarn .yarnrc.yml"},
    {"BUN_INSTALL", ".bun", "install/cache", "bun bunx bun.lock"},
    {"CARGO_HOME", ".cargo", "registry git", "cargo Cargo.toml"},
    {"GOPATH", "go", "pkg", "go go.mod"},
    {NULL, ".m2", "repository wrapper", "mvn mvnw pom.xml"},
    {"GRADLE_USER_HOME", ".gradle", "caches wrapper daemon native notifications workers .tmp",
     "gradle gradlew"},
    {NULL, ".nuget", "packages", "dotnet"},
    {"CCACHE_DIR", ".ccache", ".", ""},
    {"UV_CACHE_DIR", ".cache/uv", ".", "uv uvx"},
    {"PIP_CACHE_DIR", ".cache/pip", ".", ""},
    {"GOCACHE", ".cache/go-build", ".", "go go.mod"},
    {"GOMODCACHE", "go/pkg/mod", ".", "go go.mod"},
};

static void add(struct path **wanted, struct arena *arena, struct slice path)
{
    if (slice_starts_with(path, "/")) paths_add(wanted, arena, path);
}

static void add_cache(struct path **wanted, struct arena *arena, const struct cache *cache)
{
    const char *home = environment_variable("HOME");
    const char *set = cache->variable != NULL ? environment_variable(cache->variable) : NULL;
    if (set == NULL && home == NULL) return;
    struct slice bases = set != NULL ? slice_of(set) : JOIN(arena, home, "/", cache->base);
    struct slice base = set != NULL ? slice_split(&bases, ':') : bases;
    for (struct slice rest = slice_of(cache->folders); rest.len > 0;)
        add(wanted, arena, JOIN(arena, base, "/", slice_split(&rest, ' '), "/"));
}

static bool is_needed(struct arena *arena, const char *signs, const char *root,
                      struct slice command)
{
    if (signs == NULL) return true;
    for (struct slice rest = slice_of(signs); rest.len > 0;) {
        struct slice sign = slice_split(&rest, ' ');
        if (slice_contains(sign, ".") && path_exists(arena, JOIN(arena, root, "/", sign)))
            return true;
    }
    for (size_t start = 0, end = 0; end <= command.len; end++) {
        if (end < command.len && is_ascii_letter(command.ptr[end])) continue;
        if (end > start && slice_is_among((struct slice){command.ptr + start, end - start}, signs))
            return true;
        start = end + 1;
    }
    return false;
}

void writable_make_caches(struct arena *arena, const char *root, struct slice command)
{
    struct path *needed = NULL;
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        if (is_needed(arena, caches[i].signs, root, command)) add_cache(&needed, arena, &caches[i]);
    }
    const char *home = environment_variable("HOME");
    for (; needed != NULL; needed = needed->next) {
        bool is_homeless =
            home != NULL && path_is_inside(needed->text, home) && access(home, F_OK) != 0;
        if (access(needed->text, F_OK) != 0 && !path_is_inside(needed->text, root) && !is_homeless)
            make_parents(arena, needed->text, 0700);
    }
}

static struct path *wanted_folders(struct arena *arena, const char *root,
                                   const struct path *granted)
{
    static const char *const temporary[] = {"/tmp", "/var/tmp", "/dev/shm"};
    const char *own_temporary = environment_variable("TMPDIR");
    struct path *wanted = NULL;
    add(&wanted, arena, slice_of(root));
    for (size_t i = 0; i < COUNT_OF(temporary); i++) add(&wanted, arena, slice_of(temporary[i]));
    if (own_temporary != NULL) add(&wanted, arena, slice_of(own_temporary));
    for (; granted != NULL; granted = granted->next) add(&wanted, arena, slice_of(granted->text));
    for (size_t i = 0; i < COUNT_OF(caches); i++) add_cache(&wanted, arena, &caches[i]);
    /* With only a part of its work tree writable, git would switch branches by halves, and the next
     * commit would revert the rest. */
    struct repository repository = repository_find(arena, slice_of(root));
    if (repository.is_vouched && path_is_inside_any(repository.top, wanted))
        add(&wanted, arena, slice_of(repository.common));
    return wanted;
}

/* A link in one of `suspect` may be an earlier command's, and lead anywhere. */
static struct path *resolve_all(struct walker *walker, const struct path *wanted,
                                const struct path *suspect)
{
    struct path *list = NULL;
    for (; wanted != NULL; wanted = wanted->next) {
        struct trail trail = trail_walk(walker, slice_of(wanted->text));
        const char *real = trail.end;
        const struct step *step = trail.steps;
        while (step != NULL && !(step->is_link && path_is_inside_any(step->path, suspect)))
            step = step->next;
        if (!trail.exists || step != NULL || path_is_inside_any(real, list)) continue;
        for (struct path **link = &list; *link != NULL;) {
            if (path_is_inside((*link)->text, real)) {
                *link = (*link)->next;
            } else {
                link = &(*link)->next;
            }
        }
        paths_add(&list, walker->arena, slice_of(real));
    }
    return list;
}

struct path *writable_folders(struct walker *walker, const char *root, const struct path *granted)
{
    const struct path *wanted = wanted_folders(walker->arena, root, granted);
    return resolve_all(walker, wanted, resolve_all(walker, wanted, NULL));
}
