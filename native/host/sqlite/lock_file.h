/* lock_file.h: a named lock beside a database, as in docs/node.md. The system frees it when the
 * process dies. Nothing here waits. */
#ifndef CAIRN_HOST_SQLITE_LOCK_FILE_H
#define CAIRN_HOST_SQLITE_LOCK_FILE_H

#include <limits.h>

#include "host/sqlite/files.h"

/* Starts zeroed. */
struct lock_file {
    bool is_held;
    struct os_hold hold;
    struct file_id file;
    char path[PATH_MAX];
};

/* Releases the last one first. Gives 0, EAGAIN if another holds it, or some other errno. */
int lock_file_take(struct lock_file *lock, struct arena *scratch, const char *database,
                   struct slice name);
void lock_file_release(struct lock_file *lock);

/* True also if that cannot be found out. Deletes the file of a holder that has died. */
bool lock_file_is_held(const char *database, struct slice name);

#endif
