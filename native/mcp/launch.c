#include "mcp/launch.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/secrets.h"

/* Whether `text` holds the path of `folder`, or of something in it. */
static bool mentions(const char *text, const char *folder)
{
    for (const char *at = text; folder != NULL && (at = strstr(at, folder)) != NULL; at++) {
        if (strchr("/:; \"'", at[strlen(folder)]) != NULL) return true;
    }
    return false;
}

/* NULL for a workspace that holds the user's home, which is no checkout. */
static const char *checkout_of(const struct mcp_home *home)
{
    char real[PATH_MAX];
    const char *path = environment_variable("HOME");
    bool holds_home =
        path != NULL && realpath(path, real) != NULL && mentions(real, home->workspace->root);
    return holds_home || strcmp(home->workspace->root, "/") == 0 ? NULL : home->workspace->root;
}

/* `npm run` and an active virtual environment put folders of the checkout first. */
static struct slice trusted_path(struct arena *arena, const char *checkout)
{
    struct buffer kept = buffer_in(arena);
    const char *path = environment_variable("PATH");
    for (struct slice rest = slice_of(path != NULL ? path : "/usr/bin:/bin"); rest.len > 0;) {
        char real[PATH_MAX];
        const char *folder = c_string(arena, slice_split(&rest, ':'));
        if (folder[0] == '/' && !mentions(folder, checkout) && realpath(folder, real) != NULL &&
            !mentions(real, checkout)) {
            PUT(&kept, kept.len > 0 ? ":" : "", folder);
        }
    }
    return buffer_slice(&kept);
}

/* The value that `variables` give to the name with which `variable` begins, or NULL. */
static const char *find_variable(char **variables, const char *variable)
{
    size_t length = strcspn(variable, "=") + 1;
    for (; *variables != NULL; variables++) {
        if (strncmp(*variables, variable, length) == 0) return *variables + length;
    }
    return NULL;
}

static size_t count_of(char **list)
{
    size_t count = 0;
    while (list[count] != NULL) count++;
    return count;
}

/* The first that has a name wins. */
static char **make_environment(const struct mcp_server *server, struct arena *arena)
{
    const char *checkout = checkout_of(server->home);
    char **given = server->settings.variables;
    char **inherited = secrets_clean_environment(server->home->workspace->secrets, arena);
    char **all = ARENA_ARRAY(arena, char *, count_of(given) + count_of(inherited) + 2);
    size_t count = 0;
    while (*given != NULL) all[count++] = *given++;
    if (find_variable(all, "PATH=") == NULL)
        all[count++] = c_string(arena, JOIN(arena, "PATH=", trusted_path(arena, checkout)));
    for (; *inherited != NULL; inherited++) {
        if (!mentions(*inherited, checkout) && find_variable(all, *inherited) == NULL)
            all[count++] = *inherited;
    }
    return all;
}

bool mcp_prepare_launch(const struct mcp_server *server, struct arena *arena,
                        struct os_command *command)
{
    char **given = server->settings.arguments;
    command->folder = server->settings.folder;
    command->environment = make_environment(server, arena);
    command->arguments = ARENA_ARRAY(arena, char *, count_of(given) + 1);
    memcpy((void *)command->arguments, (void *)given, count_of(given) * sizeof *given);
    if (strchr(given[0], '/') != NULL) return true;

    for (struct slice rest = slice_of(find_variable(command->environment, "PATH="));
         rest.len > 0;) {
        char *path = c_string(arena, JOIN(arena, slice_split(&rest, ':'), "/", given[0]));
        struct stat status;
        command->arguments[0] = path;
        if (path[0] == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            access(path, X_OK) == 0) {
            return true;
        }
    }
    return false;
}
