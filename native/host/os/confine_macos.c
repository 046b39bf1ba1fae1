/* A command runs under a Seatbelt profile, in which the last rule that matches decides. */
#ifdef __APPLE__

#include <unistd.h>

#include "host/os/confine.h"
#include "host/system.h"

#define SANDBOX_EXEC "/usr/bin/sandbox-exec"

#define PROFILE                                    \
    "(version 1)(allow default)(deny file-write*)" \
    "(allow file-write* (regex #\"^/dev/(null|zero|u?random|ptmx|tty|ttys[0-9]+|fd/[0-9]+)$\"))"

static const char *const rules[] = {
    [OS_WRITABLE] = "(allow file-write* (subpath",
    [OS_PINNED] = "(deny file-write-unlink (literal",
    [OS_READ_ONLY] = "(deny file-write* (subpath",
};

/* Paths are parameters, so that none is read as part of the profile. */
void os_confine(struct os_command *command, struct arena *arena, const struct os_place *places,
                size_t count)
{
    size_t words = 1;
    while (command->arguments[words - 1] != NULL) words++;
    char **arguments = ARENA_ARRAY(arena, char *, 4 + count + words);
    char **next = arguments;
    struct buffer profile = buffer_in(arena);
    PUT(&profile, PROFILE);
    *next++ = SANDBOX_EXEC;
    for (size_t i = 0; i < count; i++) {
        PUT(&profile, rules[places[i].access], " (param \"P", i, "\")))");
        *next++ = c_string(arena, JOIN(arena, "-DP", i, "=", places[i].path));
    }
    *next++ = "-p";
    *next++ = c_string(arena, buffer_slice(&profile));
    *next++ = "--";
    for (size_t i = 0; i < words; i++) *next++ = command->arguments[i];
    command->arguments = arguments;
}

struct slice os_check_confinement(struct arena *arena)
{
    (void)arena;
    return access(SANDBOX_EXEC, X_OK) == 0 ? NO_SLICE : slice_of("it has no " SANDBOX_EXEC);
}

#endif
