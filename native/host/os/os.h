/* os.h: what Linux and macOS do differently. No other code asks which system it is on.
 *
 * OS1. A command leads a new session and process group. It has no descriptor but its three
 *      streams, and no signal blocked or ignored.
 * OS2. If this process dies before it has reaped a command, even of SIGKILL, the group is killed.
 * OS3. The signal handlers and the children of the program around this one are left alone. On
 *      Linux it does not meet ours either. On macOS it may reap one, whose status is then lost. */
#ifndef CAIRN_HOST_OS_OS_H
#define CAIRN_HOST_OS_OS_H

#include <poll.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/arena.h"

/* Opens a folder that need not be readable, for openat and the like. */
#ifdef __APPLE__
#define OS_SEARCH_ONLY O_SEARCH
#else
#define OS_SEARCH_ONLY O_PATH
#endif

/* `environ`, which a shared library on macOS cannot name. */
char **os_environment(void);

/* The usable size of a block from malloc. Takes NULL. */
size_t os_block_size(void *block);

/* As poll, for POLLIN and POLLOUT, and also on terminals. */
int os_poll(struct pollfd *watched, size_t count, int milliseconds);

/* Zero if there is no such file. */
struct file_id {
    uint64_t device;
    uint64_t inode;
};

struct file_id os_file_id_at(const char *path);
struct file_id os_file_id_of(int fd);

/* False if either is missing. */
static inline bool is_same_file(struct file_id one, struct file_id other)
{
    return one.inode != 0 && one.inode == other.inode && one.device == other.device;
}

/* Whether `process` has the file open, or `unknown` if the system does not say. */
enum { THIS_PROCESS = -1 };
bool os_has_open(pid_t process, struct file_id file, bool unknown);

/* When a file's bytes last changed, and when anything about it did. */
struct timespec os_modified_at(struct stat status);
struct timespec os_changed_at(struct stat status);

/* Replaces nothing. Sets errno on failure, to ENOTSUP if the file system has no such rename. */
bool os_rename_exclusively(const char *from, const char *to);

/* Gives `fd` those extended attributes of `path` that it can, and the access control list. */
void os_copy_attributes(const char *path, int fd, struct arena *scratch);

/* Keeps an open file description, and so its locks, after its descriptor is closed. No other
 * program inherits it. On macOS a forked child does, until it runs one. */
struct os_hold {
    void *mapping;
    pid_t process; /* That has the mapping. */
    int fd;
};

/* Sets errno on failure. */
bool os_hold(struct os_hold *hold, int fd);
void os_release(struct os_hold *hold);

struct os_command {
    char **arguments; /* Ends with NULL. The first is looked for on this process's PATH. */
    const char *folder;
    char **environment;
    int input; /* -1 for none. */
    int output;
    int errors;
    const struct os_confinement *confinement; /* See confine.h. */
};

struct os_child {
    pid_t pid;       /* It leads the group, and ends when and as the command does. */
    int lifeline[2]; /* A pipe that closes when this process dies (OS2), */
    pid_t watchdog;  /* and on macOS the process that waits for that. */
};

/* Returns 0 or an errno. On macOS a program that is not found exits with 127 instead. */
int os_start(const struct os_command *command, struct os_child *child);

/* A new descriptor that becomes readable as the child ends, or -1 if there is none. */
int os_watch_exit(const struct os_child *child);

/* Does not reap it, so that no other group can take its number yet. */
bool os_has_ended(const struct os_child *child);

/* Call once it has ended. Gives its status as waitpid does, or -1 if that is lost (OS3). */
int os_reap(struct os_child *child);

#endif
