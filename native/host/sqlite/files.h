/* files.h: files, their identity, and locks on them. */
#ifndef CAIRN_HOST_SQLITE_FILES_H
#define CAIRN_HOST_SQLITE_FILES_H

#include <stdint.h>
#include <sys/stat.h>

#include "host/system.h"

/* The bytes of a database on which SQLite takes its locks. */
enum { SQLITE_LOCKS_AT = 0x40000000, SQLITE_LOCKS_BYTES = 512 };

/* Zero if there is no such file. */
struct file_id {
    uint64_t device;
    uint64_t inode;
};

struct file_id file_id_at(const char *path);
struct file_id file_id_of(int fd);

/* False if either is missing. */
bool is_same_file(struct file_id one, struct file_id other);

/* Whether the file is there, and this process may not change it. */
bool is_read_only(const char *path);

/* Makes an empty file, and its folders, for their owner alone. Sets errno on failure, which is
 * EEXIST if there is one already. */
bool create_private(struct arena *scratch, const char *path);

/* Sets an open file description lock, without waiting. It conflicts with SQLite's locks, but
 * unlike them it stays when the process closes another descriptor of the file. Sets errno. */
bool lock_range(int fd, short type, off_t start, off_t length);

/* Whether `process`, a number or "self", has the file open. `unknown` if /proc does not say. */
bool process_has_open(const char *process, struct file_id file, bool unknown);

#endif
