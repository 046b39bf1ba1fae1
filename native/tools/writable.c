#include "tools/writable.h"

#include <unistd.h>

#include "tools/repository.h"

/* Only what a tool downloads: the folders above these hold programs and settings of the user's. */
static const struct cache {
    const char *tool;     /* A missing cache is made if this is on PATH. */
    const char *variable; /* Names the base, */
    const char *base;     /* which is otherwise this, in the home folder. */
    const char *folders;  /* In the base, separated by spaces. */
} caches[] = {
    {"sh", "XDG_CACHE_HOME", ".cache", "."},
    {NULL, NULL, "Library", "Caches pnpm/store"},
    {"npm", "npm_config_cache", ".npm", "."},
    {"pnpm", "XDG_DATA_HOME", ".local/share", "pnpm/store"},
    {"yarn", NULL, ".yarn/berry", "cache metadata index"},
    {"bun", "BUN_INSTALL", ".bun", "install/cache"},
    {"cargo", "CARGO_HOME", ".cargo", "registry git"},
    {"go", "GOPATH", "go", "pkg"},
    {"mvn", NULL, ".m2", "repository wrapper"},
    {NULL, "GRADLE_USER_HOME", ".gradle",
     "caches wrapper daemon native notifications workers .tmp"},
    {"dotnet", NULL, ".nuget", "packages"},
    {NULL, "CCACHE_DIR", ".ccache", "."},
    {NULL, "UV_CACHE_DIR", ".cache/uv", "."},
    {NULL, "PIP_CACHE_DIR", ".cache/pip", "."},
    {NULL, "GOCACHE", ".cache/go-build", "."},
    {NULL, "GOMODCACHE", "go/pkg/mod", "."},
};

static bool is_on_path(struct arena *arena, const char *program)
{
    const char *folders = environment_variable("PATH");
    for (struct slice rest = slice_of(folders != NULL ? folders : ""); rest.len > 0;) {
        struct slice path = JOIN(arena, slice_split(&rest, ':'), "/", program);
        if (access(c_string(arena, path), X_OK) == 0) return true;
    }
    return false;
}

/* `tool` is as for a cache. */
static void add(struct path **wanted, struct arena *arena, struct slice path, const char *tool)
{
    if (!slice_starts_with(path, "/")) return;
    const char *text = c_string(arena, path);
    if (access(text, F_OK) != 0 && tool != NULL && !path_is_inside_any(text, *wanted) &&
        is_on_path(arena, tool))
        make_parents(arena, c_string(arena, JOIN(arena, path, "/")), 0700);
    if (access(text, F_OK) == 0) paths_add(wanted, arena, path);
}

static void add_cache(struct path **list, struct arena *arena, const struct cache *cache)
{
    const char *home = environment_variable("HOME");
    const char *set = cache->variable != NULL ? environment_variable(cache->variable) : NULL;
    if (set == NULL && (home == NULL || access(home, W_OK) != 0)) return;
    struct slice bases = set != NULL ? slice_of(set) : JOIN(arena, home, "/", cache->base);
    struct slice base = set != NULL ? slice_split(&bases, ':') : bases;
    for (struct slice rest = slice_of(cache->folders); rest.len > 0;)
        add(list, arena, JOIN(arena, base, "/", slice_split(&rest, ' ')), cache->tool);
}

static struct path *wanted_folders(struct arena *arena, const char *root,
                                   const struct path *granted)
{
    static const char *const temporary[] = {"/tmp", "/var/tmp", "/dev/shm"};
    const char *own_temporary = environment_variable("TMPDIR");
    struct path *wanted = NULL;
    add(&wanted, arena, slice_of(root), NULL);
    for (size_t i = 0; i < COUNT_OF(temporary); i++)
        add(&wanted, arena, slice_of(temporary[i]), NULL);
    if (own_temporary != NULL) add(&wanted, arena, slice_of(own_temporary), NULL);
    struct repository repository = repository_find(arena, slice_of(root));
    if (repository.is_vouched) add(&wanted, arena, slice_of(repository.common), NULL);
    for (; granted != NULL; granted = granted->next)
        add(&wanted, arena, slice_of(granted->text), "sh");
    for (size_t i = 0; i < COUNT_OF(caches); i++) add_cache(&wanted, arena, &caches[i]);
    return wanted;
}

/* A link in one of `suspect` may be an earlier command's, and lead anywhere. */
static struct path *resolve_all(struct arena *arena, const struct path *wanted,
                                const struct path *suspect)
{
    struct path *list = NULL;
    for (; wanted != NULL; wanted = wanted->next) {
        const char *real = path_resolve(arena, slice_of(wanted->text));
        struct path *step = suspect != NULL ? path_trail(arena, slice_of(wanted->text)) : NULL;
        while (step != NULL && !(step->is_link && path_is_inside_any(step->text, suspect)))
            step = step->next;
        if (real == NULL || step != NULL || path_is_inside_any(real, list)) continue;
        for (struct path **link = &list; *link != NULL;) {
            if (path_is_inside((*link)->text, real)) {
                *link = (*link)->next;
            } else {
                link = &(*link)->next;
            }
        }
        paths_add(&list, arena, slice_of(real));
    }
    return list;
}

struct path *writable_folders(struct arena *arena, const char *root, const struct path *granted)
{
    const struct path *wanted = wanted_folders(arena, root, granted);
    return resolve_all(arena, wanted, resolve_all(arena, wanted, NULL));
}
