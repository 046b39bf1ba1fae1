/* file.h: files inside a workspace. Each function returns why it fails, or nothing. */
#ifndef CAIRN_TOOLS_FILE_H
#define CAIRN_TOOLS_FILE_H

#include <sys/stat.h>

#include "tools/workspace.h"

#define NOT_TEXT " is not text: it is binary, or UTF-16 that is damaged or has no byte order mark"

enum { LARGEST_FILE_BYTES = 32 << 20 };

struct file {
    struct slice name; /* As the model gave it. */
    const char *path;  /* Absolute, with no link or `..` in it. */
    bool exists;
    struct stat status;
};

/* Refuses a name that leads out of the workspace, or to anything but a regular file. */
struct slice file_find(const struct workspace *workspace, struct arena *arena, struct slice name,
                       struct file *out);

/* The first `limit` bytes. */
struct slice file_load(const struct file *file, struct arena *arena, size_t limit,
                       struct slice *out);

/* Whether its status is still what file_find saw. */
bool file_is_as_found(const struct file *file);

/* Why file_replace would be denied. */
struct slice file_check_access(const struct file *file, struct arena *arena);

/* After a crash the file is wholly old or wholly new. Its mode, owner and extended attributes stay.
 * Refuses a file that has changed since it was found. */
struct slice file_replace(const struct file *file, struct arena *arena, struct slice bytes);

/* Also removes the empty folders above it, up to the one in the first `kept_length` bytes of its
 * path. Refuses a file that has changed since it was found. */
struct slice file_remove(const struct file *file, struct arena *arena, size_t kept_length);

/* Names the file and `errno`. */
struct slice file_error(const struct file *file, struct arena *arena);

#endif
