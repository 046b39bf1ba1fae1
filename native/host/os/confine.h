/* confine.h: the kernel's limits on where a command, and all that it starts, may write. */
#ifndef CAIRN_HOST_OS_CONFINE_H
#define CAIRN_HOST_OS_CONFINE_H

#include "host/os/os.h"

enum { MOST_WRITABLE_PLACES = 256 };

enum os_access {
    OS_WRITABLE,  /* With all that is under it. */
    OS_PINNED,    /* It cannot be renamed, replaced or removed. */
    OS_READ_ONLY, /* Nor can anything under it change. */
};

struct os_place {
    const char *path; /* Absolute. It exists, and only its last part may be a link. */
    enum os_access access;
};

/* Makes `command` able to write only to the writable places, and to devices such as /dev/null.
 * The writable places come first, and a folder comes before what it holds. */
void os_confine(struct os_command *command, struct arena *arena, const struct os_place *places,
                size_t count);

/* Why this system cannot do that, or nothing. */
struct slice os_check_confinement(struct arena *arena);

/* For os_start on Linux, in the child. Returns what it failed at and sets errno, or gives NULL. */
const char *os_enter_confinement(const struct os_confinement *confinement);

#endif
