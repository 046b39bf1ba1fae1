#include "tools/repository.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/encoding.h"

enum { CONFIG_BYTES = 1 << 20, INCLUDE_DEPTH = 3, MODULE_DEPTH = 16 };

/* Empty if it cannot be read. */
static struct slice load(struct arena *arena, struct slice path)
{
    struct buffer bytes = buffer_in(arena);
    int fd = open(c_string(arena, path), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return NO_SLICE;
    read_all(fd, CONFIG_BYTES, &bytes);
    close(fd);
    return trim_space(without_mark(buffer_slice(&bytes)));
}

/* Where the file `name` in `folder` points, after `prefix`. NULL if it does not. */
static const char *follow(struct arena *arena, const char *folder, const char *name,
                          const char *prefix)
{
    struct slice text = load(arena, JOIN(arena, folder, "/", name));
    if (text.len == 0 || !slice_starts_with(text, prefix)) return NULL;
    return path_resolve_from(arena, folder, slice_from(text, strlen(prefix)));
}

/* A checkout, or a command, can make `.git` point at any repository. A real work tree is named by
 * its git folder in return, and a submodule's git folder is in a repository above it. */
static void follow_link(struct arena *arena, struct repository *repository, const char *entry)
{
    const char *own = follow(arena, repository->top, ".git", "gitdir: ");
    if (own == NULL) return;
    const char *common = follow(arena, own, "commondir", "");
    const char *back = follow(arena, own, "gitdir", "");
    const char *modules = strstr(own, "/.git/modules/");
    repository->own = own;
    repository->common = common != NULL ? common : own;
    if (common != NULL) {
        repository->is_vouched =
            back != NULL && strcmp(back, entry) == 0 &&
            path_is_inside(own, c_string(arena, JOIN(arena, common, "/worktrees")));
    } else {
        repository->is_vouched =
            modules != NULL && strncmp(own, repository->top, (size_t)(modules - own) + 1) == 0;
    }
}

struct repository repository_find(struct arena *arena, struct slice folder)
{
    struct slice top = folder;
    while (top.len > 0 && !path_exists(arena, JOIN(arena, top, "/.git"))) top = path_parent(top);
    if (top.len == 0) return (struct repository){0};

    const char *entry = c_string(arena, JOIN(arena, top, "/.git"));
    struct repository repository = {c_string(arena, top)};
    struct stat status;
    if (lstat(entry, &status) == 0 && S_ISDIR(status.st_mode)) {
        repository = (struct repository){repository.top, entry, entry, true};
    } else if (path_exists(arena, JOIN(arena, entry, "/"))) {
        repository.own = repository.common = path_resolve(arena, slice_of(entry));
    } else {
        follow_link(arena, &repository, entry);
    }
    return repository;
}

/* A path in git's configuration, which may be quoted or have a comment after it. */
static struct slice value_path(struct arena *arena, struct slice base, struct slice value)
{
    bool is_quoted = slice_starts_with(value, "\"");
    value = slice_from(value, is_quoted);
    value = slice_split(&value, is_quoted ? '"' : '#');
    if (!is_quoted) value = trim_space(slice_split(&value, ';'));
    value = path_expand_home(arena, value);
    return value.len == 0 || value.ptr[0] == '/' ? value : JOIN(arena, base, "/", value);
}

/* A hook may be a link to a script elsewhere. Those in husky's folder `_` run the ones above it. */
static void add_hooks(struct arena *arena, struct slice folder, struct path **list)
{
    folder = slice_without(slice_without(folder, "/"), "/_");
    paths_add(list, arena, JOIN(arena, folder, "/"));
    DIR *entries = opendir(c_string(arena, folder));
    if (entries == NULL) return;
    for (struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        if (entry->d_type == DT_LNK)
            paths_add(list, arena, JOIN(arena, folder, "/", (const char *)entry->d_name));
    }
    closedir(entries);
}

/* Adds a file of configuration, those that it includes, and each `core.hooksPath` in them. */
static void add_config(struct arena *arena, const char *top, struct slice path, unsigned depth,
                       struct path **list)
{
    paths_add(list, arena, path);
    struct slice folder = path_parent(path);
    bool includes = false;
    for (struct slice rest = load(arena, path); rest.len > 0;) {
        struct slice line = trim_space(slice_split(&rest, '\n'));
        if (slice_starts_with(line, "[")) {
            struct slice section = slice_split(&line, ']');
            includes =
                equals_in_any_case((struct slice){section.ptr, MIN_OF(section.len, 8)}, "[include");
        }
        struct slice key = trim_space(slice_split(&line, '='));
        bool names_hooks = equals_in_any_case(key, "hookspath");
        if (!names_hooks && !(includes && equals_in_any_case(key, "path"))) continue;
        struct slice named =
            value_path(arena, names_hooks ? slice_of(top) : folder, trim_space(line));
        if (named.len > 0 && names_hooks) {
            add_hooks(arena, named, list);
        } else if (named.len > 0 && depth < INCLUDE_DEPTH) {
            add_config(arena, top, named, depth + 1, list);
        }
    }
}

/* `folder` is the git folder of a submodule, or holds such folders. */
static void add_modules(struct arena *arena, struct slice folder, unsigned depth,
                        struct path **list)
{
    struct stat config;
    if (stat(c_string(arena, JOIN(arena, folder, "/config")), &config) == 0 &&
        S_ISREG(config.st_mode)) {
        add_hooks(arena, JOIN(arena, folder, "/hooks"), list);
        paths_add(list, arena, JOIN(arena, folder, "/config"));
        folder = JOIN(arena, folder, "/modules");
    }
    DIR *entries = depth < MODULE_DEPTH ? opendir(c_string(arena, folder)) : NULL;
    if (entries == NULL) return;
    for (struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        if (entry->d_type != DT_LNK && !slice_is_among(slice_of(entry->d_name), ". .."))
            add_modules(arena, JOIN(arena, folder, "/", (const char *)entry->d_name), depth + 1,
                        list);
    }
    closedir(entries);
}

void repository_add_hooks(const struct repository *repository, struct arena *arena,
                          struct path **list)
{
    const char *top = repository->top;
    const char *home = environment_variable("HOME");
    if (repository->own == NULL) return;
    struct slice entry = JOIN(arena, top, "/.git");
    /* A `.git` that is a folder stays writable, and one that is a link is pinned on the way. */
    bool is_folder = path_exists(arena, JOIN(arena, entry, "/"));
    paths_add(list, arena, is_folder ? JOIN(arena, entry, "/config") : entry);
    paths_add(list, arena, JOIN(arena, repository->own, "/commondir"));
    add_hooks(arena, JOIN(arena, repository->common, "/hooks"), list);
    add_config(arena, top, JOIN(arena, repository->common, "/config"), 0, list);
    add_config(arena, top, JOIN(arena, repository->own, "/config.worktree"), 0, list);
    if (home != NULL) add_config(arena, top, JOIN(arena, home, "/.gitconfig"), 0, list);
    if (home != NULL) add_config(arena, top, JOIN(arena, home, "/.config/git/config"), 0, list);
    add_modules(arena, JOIN(arena, repository->common, "/modules"), 0, list);
}
