#include "tools/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/os/os.h"
#include "tools/paths.h"

struct slice file_error(const struct file *file, struct arena *arena)
{
    return JOIN(arena, file->name, ": ", strerror(errno));
}

/* A file system may ignore case, and realpath corrects it only in names that exist. */
static bool starts_in_any_case(struct slice path, const char *start)
{
    return equals_in_any_case((struct slice){path.ptr, MIN_OF(path.len, strlen(start))}, start);
}

/* Even reading one of these would drop the locks that this process holds on it. */
static bool is_journal(const char *path, const char *database)
{
    if (database == NULL || !starts_in_any_case(slice_of(path), database)) return false;
    struct slice suffix = slice_of(path + strlen(database));
    return suffix.len == 0 || equals_in_any_case(suffix, "-wal") ||
           equals_in_any_case(suffix, "-shm") || equals_in_any_case(suffix, "-journal") ||
           starts_in_any_case(suffix, "-locks/");
}

struct slice file_find(const struct workspace *workspace, struct arena *arena, struct slice name,
                       struct file *out)
{
    *out = (struct file){.name = name};
    if (name.len == 0 || name.len >= PATH_MAX || memchr(name.ptr, '\0', name.len) != NULL) {
        return slice_of("path is not the name of a file");
    }
    /* Taken as they stand, these would name a folder in the workspace. */
    if (slice_starts_with(name, "~/") || slice_starts_with(name, "$HOME/") ||
        slice_starts_with(name, "${") || slice_starts_with(name, "file://")) {
        return JOIN(arena, name, " is not a plain path, and nothing in a path is expanded");
    }
    out->path = path_resolve_from(arena, workspace->root, name);
    if (out->path == NULL) return file_error(out, arena);
    if (!path_is_inside(out->path, workspace->root)) {
        return JOIN(arena, name, " is outside the workspace, ", workspace->root);
    }
    if (is_journal(out->path, workspace->database)) {
        return JOIN(arena, name, " is part of this session's journal");
    }
    out->exists = lstat(out->path, &out->status) == 0;
    bool is_folder = out->exists ? S_ISDIR(out->status.st_mode) : name.ptr[name.len - 1] == '/';
    if (is_folder) return JOIN(arena, name, " is a folder");
    if (out->exists && !S_ISREG(out->status.st_mode)) {
        return JOIN(arena, name, " is not a regular file");
    }
    return NO_SLICE;
}

struct slice file_load(const struct file *file, struct arena *arena, size_t limit,
                       struct slice *out)
{
    struct buffer bytes = buffer_in(arena);
    buffer_reserve(&bytes, MIN_OF(limit, (size_t)file->status.st_size) + READ_ALL_BYTES);
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    struct slice error =
        fd >= 0 && read_all(fd, limit, &bytes) ? NO_SLICE : file_error(file, arena);
    if (fd >= 0) close(fd);
    *out = buffer_slice(&bytes);
    return error;
}

static bool write_all(int fd, struct slice bytes)
{
    while (bytes.len > 0) {
        ssize_t count = write(fd, bytes.ptr, bytes.len);
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) bytes = slice_from(bytes, (size_t)count);
    }
    return true;
}

static bool fill(int fd, const struct file *file, struct arena *arena, struct slice bytes)
{
    if (file->exists) {
        /* Only root may give a file away. Anyone else keeps at least its group, if they can. */
        if (fchown(fd, file->status.st_uid, file->status.st_gid) != 0 &&
            fchown(fd, (uid_t)-1, file->status.st_gid) != 0 && errno != EPERM && errno != EINVAL) {
            return false;
        }
        os_copy_attributes(file->path, fd, arena);
    }
    return write_all(fd, bytes) &&
           (!file->exists || fchmod(fd, file->status.st_mode & ~S_IFMT) == 0) && sync_to_disk(fd);
}

/* The journal is about to say that the file is written, so its name must last too. */
static void sync_folder(int folder)
{
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return;
    sync_to_disk(fd);
    close(fd);
}

/* Opens the folder that holds `path`, which it `makes` if need be. It follows no link, since a
 * confined command that runs in the background could have put one there since the file was found.
 */
static int open_folder(struct slice path, struct arena *arena, bool makes)
{
    int flags = OS_SEARCH_ONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int folder = open("/", flags);
    for (struct slice rest = slice_from(path_parent(path), 1); folder >= 0 && rest.len > 0;) {
        const char *name = c_string(arena, slice_split(&rest, '/'));
        int next = openat(folder, name, flags);
        if (next < 0 && errno == ENOENT && makes &&
            (mkdirat(folder, name, 0777) == 0 || errno == EEXIST))
            next = openat(folder, name, flags);
        close(folder);
        folder = next;
    }
    return folder;
}

struct slice file_check_access(const struct file *file, struct arena *arena)
{
    /* A rename would replace a read-only file without complaint. */
    if (file->exists && access(file->path, W_OK) != 0) return file_error(file, arena);
    char *folder = c_string(arena, slice_of(file->path));
    do {
        *strrchr(folder, '/') = '\0';
        if (access(folder[0] != '\0' ? folder : "/", W_OK) == 0) return NO_SLICE;
    } while (errno == ENOENT);
    return file_error(file, arena);
}

bool file_is_as_found(const struct file *file)
{
    struct stat now;
    const struct stat *found = &file->status;
    if (lstat(file->path, &now) != 0) return !file->exists;
    return file->exists && now.st_ino == found->st_ino && now.st_size == found->st_size &&
           os_changed_at(now).tv_sec == os_changed_at(*found).tv_sec &&
           os_changed_at(now).tv_nsec == os_changed_at(*found).tv_nsec;
}

struct slice file_replace(const struct file *file, struct arena *arena, struct slice bytes)
{
    int folder = open_folder(slice_of(file->path), arena, true);
    if (folder < 0) return file_error(file, arena);

    uint64_t nonce = 0;
    random_bytes(&nonce, sizeof nonce);
    char *draft = c_string(arena, JOIN(arena, ".cairn-", nonce));
    int fd =
        openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->exists ? 0600 : 0666);
    struct slice error =
        fd >= 0 && fill(fd, file, arena, bytes) ? NO_SLICE : file_error(file, arena);
    /* A sync can take long enough for someone to save the file. */
    if (error.len == 0 && !file_is_as_found(file))
        error =
            JOIN(arena, "nothing was written: ", file->name, " has just changed. Read it again");
    if (error.len == 0 && renameat(folder, draft, folder, strrchr(file->path, '/') + 1) != 0)
        error = file_error(file, arena);
    if (error.len == 0) sync_folder(folder);
    if (error.len > 0 && fd >= 0) unlinkat(folder, draft, 0);
    if (fd >= 0) close(fd);
    close(folder);
    return error;
}

/* What is not there counts as removed. Sets errno on failure. */
static bool remove_name(struct slice path, struct arena *arena, int flags)
{
    int folder = open_folder(path, arena, false);
    if (folder < 0) return errno == ENOENT;
    const char *name = strrchr(c_string(arena, path), '/') + 1;
    int error = unlinkat(folder, name, flags) == 0 ? 0 : errno;
    if (error == 0) sync_folder(folder);
    close(folder);
    errno = error;
    return error == 0 || error == ENOENT;
}

struct slice file_remove(const struct file *file, struct arena *arena, size_t kept_length)
{
    struct slice path = slice_of(file->path);
    if (!file_is_as_found(file)) return JOIN(arena, file->name, " has just changed");
    if (file->exists && !remove_name(path, arena, 0)) return file_error(file, arena);
    do {
        path = path_parent(path);
    } while (path.len > MAX_OF(kept_length, 1) && remove_name(path, arena, AT_REMOVEDIR));
    return NO_SLICE;
}
