#include "host/sqlite/lock_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "host/digest.h"

/* Node loses its lock by reading the file, but still has it open. The file's time is its id. */
static bool is_held_without_lock(int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0) return false;
    time_t holder = file.st_mtime;
    return holder > 0 && holder <= INT_MAX && holder != getpid() &&
           os_has_open((pid_t)holder, os_file_id_of(fd), false);
}

static bool set_path(char path[PATH_MAX], const char *database, struct slice name)
{
    char digest[SHORT_SHA256_CHARS + 1];
    digest_short_sha256(name, NO_SLICE, digest);
    return snprintf(path, PATH_MAX, "%s-locks/%s", database, digest) < PATH_MAX;
}

static int try_lock(int fd, const char *path, short type)
{
    if (!lock_range(fd, type, SQLITE_LOCKS_AT, SQLITE_LOCKS_BYTES)) return errno;
    /* The last holder may have deleted the file as it let go. */
    bool is_in_place = is_same_file(os_file_id_of(fd), os_file_id_at(path));
    return is_in_place && !is_held_without_lock(fd) ? 0 : EAGAIN;
}

int lock_file_take(struct lock_file *lock, struct arena *scratch, const char *database,
                   struct slice name)
{
    enum { FLAGS = O_RDWR | O_CREAT | O_CLOEXEC };
    lock_file_release(lock);
    if (!set_path(lock->path, database, name)) return ENAMETOOLONG;
    int fd = open(lock->path, FLAGS, 0600);
    if (fd < 0 && errno == ENOENT && make_parents(scratch, lock->path, 0700))
        fd = open(lock->path, FLAGS, 0600);
    if (fd < 0) return errno;
    int error = try_lock(fd, lock->path, F_WRLCK);
    /* A plain descriptor would pass to a forked child, which would outlive the holder with it. */
    if (error == 0 && !os_hold(&lock->hold, fd)) error = errno;
    lock->is_held = error == 0;
    lock->file = os_file_id_of(fd);
    close(fd);
    return error;
}

/* The lock is a shared one, so that two who only ask do not take each other for the holder. */
bool lock_file_is_held(const char *database, struct slice name)
{
    char path[PATH_MAX];
    if (!set_path(path, database, name)) return true;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return errno != ENOENT;
    bool is_held = try_lock(fd, path, F_RDLCK) != 0 && access(path, F_OK) == 0;
    if (!is_held) unlink(path);
    close(fd);
    return is_held;
}

/* The file goes while it is still held, so whoever gets its lock next sees that it has gone. */
void lock_file_release(struct lock_file *lock)
{
    if (!lock->is_held) return;
    if (is_same_file(lock->file, os_file_id_at(lock->path))) unlink(lock->path);
    os_release(&lock->hold);
    lock->is_held = false;
}
