#include "host/sqlite/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* It asks for no time. After that, Linux would give the next write a new timestamp, which costs the
 * next sync a third more. */
static struct file_id identify(int folder, const char *path)
{
    struct statx file;
    if (statx(folder, path, AT_EMPTY_PATH, STATX_INO, &file) != 0) return (struct file_id){0};
    return (struct file_id){(uint64_t)file.stx_dev_major << 32 | file.stx_dev_minor, file.stx_ino};
}

struct file_id file_id_at(const char *path)
{
    return identify(AT_FDCWD, path);
}

struct file_id file_id_of(int fd)
{
    return identify(fd, "");
}

bool is_same_file(struct file_id one, struct file_id other)
{
    return one.inode != 0 && one.inode == other.inode && one.device == other.device;
}

bool is_read_only(const char *path)
{
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 && errno != ENOENT;
}

/* An existing file is not opened, since closing it would drop the process's locks on it. */
bool create_private(struct arena *scratch, const char *path)
{
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int fd = open(path, flags, 0600);
    if (fd < 0 && errno == ENOENT && make_parents(scratch, path, 0700))
        fd = open(path, flags, 0600);
    return fd >= 0 && close(fd) == 0;
}

bool lock_range(int fd, short type, off_t start, off_t length)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

bool process_has_open(const char *process, struct file_id file, bool unknown)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/fd", process);
    DIR *folder = opendir(path);
    if (folder == NULL) return unknown;
    bool found = false;
    for (struct dirent *entry; !found && (entry = readdir(folder)) != NULL;)
        found = is_same_file(file, identify(dirfd(folder), entry->d_name));
    closedir(folder);
    return found;
}
